"""The functions that a formula may call."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from formulaic import transforms

from eesp._core.columns.cells import as_text
from eesp.files.spellings import level_named


def _on_finite(transform: Callable[..., Any]) -> Callable[..., Any]:
    """One row that has no logarithm must not spoil the mean of all the others."""

    def apply(values: Any, *arguments: Any, **options: Any) -> Any:
        result = np.array(values, dtype=float)
        is_finite = np.isfinite(result)
        result[~is_finite] = np.nan
        if transform is transforms.poly:  # which passes over NaN by itself
            return transform(result, *arguments, **options)
        result[is_finite] = transform(result[is_finite], *arguments, **options)
        return result

    return apply


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    """numpy would take a second argument for where to put the result."""
    return lambda x: function(x * 1.0)


def _factor(values: Any, base: Any = None) -> Any:
    """formulaic's ``C``, with the base level in any spelling that the file may have for it."""
    if base is None:
        return transforms.C(values)
    levels = {as_text(level): level for level in pd.Categorical(values).categories}
    name = level_named(as_text(base), list(levels))
    if name is None:
        raise ValueError(f"there is no level {base!r} among {', '.join(list(levels)[:20])}.")
    return transforms.C(values, transforms.ContrastsRegistry.treatment(levels[name]))


_UNARY = ("log2", "log10", "exp", "sqrt", "abs", "sin", "cos")
CONTEXT = {
    **{name: _unary(getattr(np, name)) for name in _UNARY},
    **{name: _on_finite(getattr(transforms, name)) for name in ("poly", "scale", "center")},
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "C": _factor,
    "contr": SimpleNamespace(treatment=lambda base=None: base),
}
NAMES = {"I", "contr.treatment", *CONTEXT} - {"contr"}
ALIASES = {"factor": "C", "ln": "log"}
