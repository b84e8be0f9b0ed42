"""Run SQL with the extension. No NumPy here: it would count as peak memory."""

import re
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw

from . import child
from .paths import EXTENSION


def connect(path: Path | str, extension: Path | str = EXTENSION) -> apsw.Connection:
    """A new connection. APSW, since many Pythons' sqlite3 cannot load extensions."""
    db = apsw.Connection(str(path))
    db.enable_load_extension(True)
    db.load_extension(str(extension))
    return db


def query(path: Path | str, sql: str) -> list[Any]:
    """All rows of `sql`, on a new connection."""
    with closing(connect(path)) as db:
        return list(db.execute(sql))


def query_with_peak(path: str, sql: str) -> tuple[list[Any], int]:
    """The rows, and the most bytes that this process has had resident."""
    rows = query(path, sql)
    # getrusage would report the parent's peak if that is higher.
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return rows, int(kib) * 1024


def query_in_child(path: Path, sql: str) -> tuple[list[Any], int]:
    """The rows (no BLOBs), and the peak memory of a whole process that got them."""
    rows, peak = child.call(f"{__name__}.query_with_peak", str(path), sql)
    return rows, peak
