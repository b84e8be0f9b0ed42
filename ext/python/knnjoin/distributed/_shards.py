"""Shard files: naming them, reading them, and checking that they make one table."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .. import load

Id = int | float | str | bytes


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Shard:
    file: Path
    table: str
    id: str
    vector: str

    def query(self, db: sqlite3.Connection, schema: str, *more: str) -> str:
        """SQL for the ids and vectors, in the order in which knn_join reads a table."""
        key = db.execute(
            """SELECT i.name FROM pragma_table_list(:table) AS t,
                                  pragma_index_list(:table, :schema) AS i
               WHERE t.schema = :schema AND t.wr AND i.origin = 'pk'""",
            {"table": self.table, "schema": schema},
        ).fetchone()
        order = f"INDEXED BY {quote(key[0])}" if key else "NOT INDEXED"
        columns = ", ".join([f"t.{quote(self.id)}", f"t.{quote(self.vector)}", *more])
        return f"SELECT {columns} FROM {schema}.{quote(self.table)} AS t {order}"

    def ids(self, db: sqlite3.Connection, schema: str) -> list[Id]:
        sql = f"WITH t(id, v) AS ({self.query(db, schema)}) SELECT id FROM t"
        return [id for (id,) in db.execute(sql)]


class Shards:
    """One table or view, whose rows are those of `files` in turn."""

    def __init__(
        self,
        files: Iterable[str | os.PathLike[str]],
        table: str,
        vector: str,
        id: str = "id",
    ) -> None:
        if isinstance(files, (str, os.PathLike)):
            raise TypeError(f"files must be a list of paths, such as [{str(files)!r}]")
        self.parts = [Shard(Path(file).resolve(), table, id, vector) for file in files]
        if not self.parts:
            raise ValueError(f"no files were given for {table}")


@contextmanager
def attached(**shards: Shard) -> Iterator[sqlite3.Connection]:
    """A connection with each shard read-only under its name. Errors name the files."""
    with closing(sqlite3.connect(":memory:", uri=True)) as db:
        load(db)
        try:
            for schema, shard in shards.items():
                db.execute("ATTACH ? AS ?", (f"{shard.file.as_uri()}?mode=ro", schema))
            db.execute("BEGIN")
            yield db
        except sqlite3.Error as error:
            files = dict.fromkeys(str(shard.file) for shard in shards.values())
            raise type(error)(f"{' and '.join(files)}: {error}") from None


@dataclass(frozen=True)
class Survey:
    """What planning needs to know about a shard."""

    rows: int
    id_range: tuple[int, int] | None  # None unless the ids are all integers
    vector_type: str  # as declared

    def may_share_ids(self, other: "Survey") -> bool:
        if self.id_range and other.id_range:
            lows, highs = zip(self.id_range, other.id_range, strict=True)
            return max(lows) <= min(highs)
        return self.rows > 0 and other.rows > 0


def survey(shard: Shard) -> Survey:
    with attached(r=shard) as db:
        rows, integers, low, high = db.execute(
            f"""WITH t(id, v) AS ({shard.query(db, "r")})
                SELECT count(*), min(typeof(id) = 'integer'), min(id), max(id) FROM t"""
        ).fetchone()
        (declared,) = db.execute(
            """SELECT ifnull(max(upper(type)), '') FROM pragma_table_xinfo(?, 'r')
               WHERE name = ? COLLATE NOCASE""",
            (shard.table, shard.vector),
        ).fetchone()
    return Survey(rows, (low, high) if integers else None, declared)


def refuse_shared_ids(a: Shard, b: Shard) -> None:
    with attached(r=a, s=b) as db:
        shared = set(a.ids(db, "r")).intersection(b.ids(db, "s")) - {None}
    if shared:
        raise ValueError(
            f"id {shared.pop()!r} is in both {a.file} and {b.file};"
            " ids must be unique across a table's shards"
        )
