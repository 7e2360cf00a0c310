"""Arrays that a kernel may use without counting references to them.

numba counts a reference, atomically, each time that an array or a slice of one is passed on. In a
search that does little else with each slice, the counting takes most of the time.
"""

from typing import Any, TypeVar

from numba import types
from numba.core import cgutils

from eesp._core.jit import instruction

Value = TypeVar("Value")


def _without_owner(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = cgutils.create_struct_proxy(kind)(context, builder, value=value)
        return builder.insert_value(value, array.meminfo.type(None), 0)
    if isinstance(kind, types.BaseTuple):
        for place, member_kind in enumerate(kind.types):  # type: ignore[attr-defined]
            member = builder.extract_value(value, place)
            member = _without_owner(context, builder, member_kind, member)
            value = builder.insert_value(value, member, place)
    return value


def _borrow(typing_context: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _without_owner(context, builder, kind, arguments[0])

    return kind(kind), generate


@instruction(_borrow)
def borrowed(value: Value) -> Value:
    """The same array, or named tuple of arrays and numbers, with no owner.

    It is only for the arguments of a kernel that Python calls, which keeps them alive meanwhile.
    """
    return value
