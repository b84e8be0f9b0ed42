"""k-nearest-neighbour joins for SQLite: load the extension, and make its vectors."""

from __future__ import annotations

import sqlite3
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

__all__ = ["Connection", "ElementType", "load", "path", "vector"]

ElementType = Literal["f32", "f64", "f16", "bf16", "i8", "u8", "bit"]

_SUFFIX = {"darwin": "dylib", "win32": "dll"}.get(sys.platform, "so")
_CANNOT_LOAD = (
    f"This Python ({sys.executable}) was built without SQLite extension loading."
    " Use one that has it, such as Debian's, Homebrew's or conda-forge's; rebuild it"
    " with --enable-loadable-sqlite-extensions (for pyenv, in PYTHON_CONFIGURE_OPTS);"
    " or `pip install apsw` and pass an apsw.Connection."
)


class Connection(Protocol):
    """A connection of sqlite3, or of a module like it, such as apsw."""

    def enable_load_extension(self, enable: bool, /) -> None: ...
    def load_extension(self, name: str, /) -> None: ...


def path() -> str:
    """The file of the loadable extension."""
    return str(Path(__file__).resolve().parent / "lib" / f"knnjoin.{_SUFFIX}")


def load(connection: Connection) -> None:
    """Add knnjoin to a connection, leaving extension loading on or off as it was."""
    if not hasattr(connection, "load_extension"):
        if isinstance(connection, sqlite3.Connection):
            raise sqlite3.NotSupportedError(_CANNOT_LOAD)
        found = type(connection).__name__
        raise TypeError(f"expected a sqlite3 or apsw connection, not {found}")
    try:
        connection.load_extension(path())
        return
    except Exception as error:  # each module has exception classes of its own
        if "not authorized" not in str(error):
            raise
    connection.enable_load_extension(True)
    try:
        connection.load_extension(path())
    finally:
        connection.enable_load_extension(False)


def vector(values: ArrayLike, type: ElementType = "f32") -> bytes:
    """The BLOB of a one-dimensional array, converted to `type`. Needs NumPy.

    Floats are rounded as by knn_vector(). A value that the type cannot hold is a
    ValueError.
    """
    from ._elements import encode

    return encode(values, type)
