"""What a formula's reader would take for arithmetic and its parser would not, and its functions.

Outside ``I()`` the operators combine terms: x*x is x, and 1/x and log(x)^2 lose their point. Each
such use is an error that shows how to write it.
"""

import ast
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from formulaic import Formula, transforms


def _on_finite(transform: Callable[..., Any]) -> Callable[..., Any]:
    """One row that has no logarithm must not spoil the mean of all the others."""

    def apply(values: Any, *arguments: Any, **options: Any) -> Any:
        result = np.array(values, dtype=float)
        result[~(finite := np.isfinite(result))] = np.nan
        if transform is transforms.poly:
            return transform(result, *arguments, **options)
        result[finite] = transform(result[finite], *arguments, **options)
        return result

    return apply


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    """numpy would take a second argument for where to put the result."""
    return lambda x: function(x * 1.0)


FUNCTIONS = {
    **{
        name: _unary(getattr(np, name))
        for name in ("log2", "log10", "exp", "sqrt", "abs", "sin", "cos")
    },
    **{name: _on_finite(getattr(transforms, name)) for name in ("poly", "scale", "center")},
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
}


def _is_logical(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_logical(node.left) and _is_logical(node.right)
    return isinstance(node, ast.Compare) or (
        isinstance(node, ast.UnaryOp) and _is_logical(node.operand)
    )


def _outside_calls(text: str) -> tuple[str, Callable[[str], str]]:
    """The text with a name in place of each call, and how to put them back."""
    calls: list[str] = []
    while start := re.search(r"\w\(", text):
        depth, end = 0, len(text)
        for place in range(start.start() + 1, len(text)):
            depth += (text[place] == "(") - (text[place] == ")")
            if not depth:
                end = place + 1
                break
        first = re.search(r"\w+$", text[: start.start() + 1]).start()  # type: ignore[union-attr]
        call = text[first:end].replace(" ", "")
        calls += [call] * (call not in calls)
        text = f"{text[:first]}_c{calls.index(call)}_{text[end:]}"
    return text, lambda part: re.sub(r"_c(\d+)_", lambda match: calls[int(match[1])], part)


def _terms(text: str) -> list[str]:
    return [str(term) for term in Formula(f"y ~ {text}").rhs]  # type: ignore[attr-defined]


def check_terms(left: str, right: str) -> str:
    """The right-hand side as the sum of the terms that remain, which may use fewer columns."""
    bare, restore = _outside_calls(right)
    for product in re.split(r"[+-](?![^(]*\))", re.sub(r"\s", "", bare)):
        interactions = re.sub(
            r"(\((?:[^()]*_[vc]\d+_[^()]*\+[^()]*_[vc]\d+_[^()]*)\))\*\*\d", r"\1", product
        )
        names = re.findall(r"_[vc]\d+_", product)
        has_number = product not in ("0", "1") and re.search(r"(?<!\w)\.?\d", interactions)
        is_repeated = "(" not in product and len(set(names)) < len(names)
        if has_number or is_repeated or re.search(r"/|\*\*", interactions):
            shown = restore(product).replace("**", "^").replace(":", "*")
            raise ValueError(f"In a formula, arithmetic goes inside I(): write I({shown}).")
    terms = _terms(bare)
    for removal in re.finditer(r"-\s*(_[vc]\d+_)(?!\s*[:*])", bare):
        if removal[1] not in _terms(
            bare[: removal.start()].replace("(", " ").replace(")", " ") or "1"
        ):
            raise ValueError(
                f"A minus removes a term, and {restore(removal[1])} is not there. "
                "For a difference, write I(a - b)."
            )
    for factor in {left.strip(), *(restore(name) for name in re.findall(r"_c\d+_", bare))}:
        for node in ast.walk(ast.parse(factor)):
            if (
                isinstance(node, ast.BinOp)
                and isinstance(node.op, ast.Add | ast.Sub)
                and _is_logical(node)
            ):
                raise ValueError(
                    "To add two conditions, make one a number: I(1*(a > 0) + (b > 0))."
                )
    return restore(" + ".join(terms if "1" in terms else ["0", *terms]))
