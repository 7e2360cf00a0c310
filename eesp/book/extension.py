"""A Sphinx extension that keeps the pages off the network."""

from typing import Any


def _drop_thebe(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    # jupyter-book always loads sphinx-thebe, whose scripts fail without a Binder address.
    for kind in ("script_files", "css_files"):
        context[kind] = [
            asset
            for asset in context.get(kind, ())
            if "thebe" not in f"{asset.filename} {asset.attributes}".lower()
        ]


def setup(app: Any) -> dict[str, bool]:
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": True}
