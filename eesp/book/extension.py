"""A Sphinx extension that keeps the pages off the network, and gives search hits their text."""

from typing import Any

from sphinx import addnodes
from sphinx.transforms import SphinxTransform


class _AimIndexEntries(SphinxTransform):
    """Point each index entry at the first id of its element.

    The later ids become empty spans, for which a search hit would have no text to show.
    """

    default_priority = 800  # after ids reach their elements, and before the index is collected

    def apply(self, **options: Any) -> None:
        for node in self.document.findall(addnodes.index):
            for k, (kind, text, target, *rest) in enumerate(node["entries"]):
                if element := self.document.ids.get(target):  # the reference's entries have none
                    node["entries"][k] = (kind, text, element["ids"][0], *rest)


def _drop_thebe(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    # jupyter-book always loads sphinx-thebe, whose scripts fail without a Binder address.
    for kind in ("script_files", "css_files"):
        context[kind] = [
            asset
            for asset in context.get(kind, ())
            if "thebe" not in f"{asset.filename} {asset.attributes}".lower()
        ]


def setup(app: Any) -> dict[str, bool]:
    app.add_transform(_AimIndexEntries)
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": True}
