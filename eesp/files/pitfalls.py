"""What a formula's reader would take for arithmetic, and its parser would not.

Outside ``I()`` the operators combine terms: x*x is x, and 1/x and log(x)^2 lose their point. Each
such use is an error that shows how to write it. All text here has stand-ins for its columns.
"""

import ast
import itertools
import re

from formulaic import Formula

_NAME = r"_[vc]\d+_"  # the stand-in for a column, or for a call
# (a + b + c)^2 is the one proper use of a power: it gives all the interactions.
_POWER_OF_SUM = re.compile(rf"(\([^()]*{_NAME}[^()]*\+[^()]*{_NAME}[^()]*\))\*\*\d")


def _hide_calls(text: str) -> tuple[str, list[str]]:
    """The text with ``_c0_``, ``_c1_`` and so on in place of its calls; and those calls."""
    calls: list[str] = []
    while opening := re.search(r"\w+\(", text):
        steps = ({"(": 1, ")": -1}.get(letter, 0) for letter in text[opening.end() :])
        depths = list(itertools.accumulate(steps, initial=1))
        end = opening.end() + depths.index(0) if 0 in depths else len(text)
        call = text[opening.start() : end].replace(" ", "")
        if call not in calls:
            calls.append(call)
        text = f"{text[: opening.start()]}_c{calls.index(call)}_{text[end:]}"
    return text, calls


def _show_calls(text: str, calls: list[str]) -> str:
    return re.sub(r"_c(\d+)_", lambda found: calls[int(found[1])], text)


def _terms(text: str) -> list[str]:
    """The terms that formulaic finds on a right-hand side."""
    return [str(term) for term in Formula(f"y ~ {text}").rhs]  # type: ignore[attr-defined]


def _refuse_arithmetic(bare: str, calls: list[str]) -> None:
    """Refuse a number, a quotient or a power among the terms, and a product such as x*x."""
    for product in re.split(r"[+-](?![^(]*\))", re.sub(r"\s", "", bare)):
        rest = _POWER_OF_SUM.sub(r"\1", product)
        names = re.findall(_NAME, product)
        has_number = product not in ("0", "1") and re.search(r"(?<!\w)\.?\d", rest)
        is_repeated = "(" not in product and len(set(names)) < len(names)
        if has_number or is_repeated or "/" in rest or "**" in rest:
            shown = _show_calls(product, calls).replace("**", "^").replace(":", "*")
            raise ValueError(f"In a formula, arithmetic goes inside I(): write I({shown}).")


def _refuse_differences(bare: str, calls: list[str]) -> None:
    """Refuse a minus that removes nothing."""
    for removal in re.finditer(rf"-\s*({_NAME})(?!\s*[:*])", bare):
        before = re.sub(r"[()]", " ", bare[: removal.start()])
        if removal[1] not in _terms(before or "1"):
            raise ValueError(
                f"A minus removes a term, and {_show_calls(removal[1], calls)} is not there. "
                "For a difference, write I(a - b)."
            )


def _is_condition(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_condition(node.left) and _is_condition(node.right)
    if isinstance(node, ast.UnaryOp):
        return _is_condition(node.operand)
    return isinstance(node, ast.Compare)


def _refuse_sums_of_conditions(expression: str) -> None:
    """To numpy, True + True is True."""
    for node in ast.walk(ast.parse(expression)):
        is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
        if is_sum and _is_condition(node):
            raise ValueError("To add two conditions, make one a number: I(1*(a > 0) + (b > 0)).")


def checked_terms(left: str, right: str) -> str:
    """The right-hand side as the sum of the terms that remain, which may use fewer columns."""
    bare, calls = _hide_calls(right)
    _refuse_arithmetic(bare, calls)
    terms = _terms(bare)
    _refuse_differences(bare, calls)
    for expression in (left.strip(), *calls):
        _refuse_sums_of_conditions(expression)
    return _show_calls(" + ".join(terms if "1" in terms else ["0", *terms]), calls)
