"""Where the chapters and the data are, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
SOURCES = _PACKAGE / "_sources" if (_PACKAGE / "_sources").is_dir() else _PACKAGE.parent
DATA = SOURCES / "data"
