"""From a CSV, TSV or spreadsheet file to a table."""

from eesp.files import delimited, header, unpacking
from eesp.files.table import Table

_WORKBOOKS = (unpacking.ZIP, b"\xd0\xcf\x11\xe0")  # the first bytes of an .xlsx or .ods, and .xls


def read(
    path: str,
    mentioned: str = "",
    sheet: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> Table:
    """``path`` may be "-", for standard input. Names in ``mentioned`` help to find the header."""
    hints = header.Hints(mentioned, header_row)
    raw = unpacking.contents(path)
    if raw.startswith(_WORKBOOKS):
        from eesp.files import workbook  # its libraries take time to load

        return workbook.read(raw, hints, sheet)
    raw = unpacking.as_utf8(raw, encoding)
    return delimited.read(raw, hints)
