"""What workers run: join two shards, merge their lists, write a result shard.

Lists travel as one array of records, sorted by `row` (the position in R's shard) and
then by rank. No task changes anything that another reads, so Dask may rerun any.
"""

import os
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._request import Request
from ._shards import Id, Shard, attached

Lists = NDArray[Any]

JOIN = "SELECT 0, r_id, s_id, distance FROM knn_join(?, ?, ?, ?, ?)"
ROWS_PER_INSERT = 200


def run_starts(values: NDArray[Any]) -> NDArray[np.intp]:
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return np.flatnonzero(changes)


def read_lists(rows: sqlite3.Cursor, r_ids: list[Id], id_type: type) -> Lists:
    fields = [("r_id", id_type), ("s_id", id_type), ("distance", np.float64)]
    lists = np.fromiter(rows, [("row", np.int64), *fields])
    position = {id: i for i, id in enumerate(r_ids)}
    starts = run_starts(lists["r_id"])
    positions = [position[id] for id in lists["r_id"][starts].tolist()]
    lists["row"] = np.repeat(positions, np.diff(starts, append=len(lists)))
    return lists


def join_pair(r: Shard, s: Shard, request: Request, id_type: type) -> Lists:
    # Under one name for one file, the extension can tell a self-join.
    schema = "r" if r.file == s.file else "s"
    with attached(**{"r": r, schema: s}) as db:
        r_sql = r.query(db, "r", *request.group_columns)
        s_sql = s.query(db, schema, *request.group_columns)
        rows = db.execute(JOIN, request.arguments(r_sql, s_sql))
        return read_lists(rows, r.ids(db, "r"), id_type)


def join_both_ways(
    a: Shard, b: Shard, request: Request, id_type: type
) -> tuple[Lists, Lists]:
    """As a self-join of their union, which scores each pair of rows once for both."""
    with attached(r=a, s=b) as db:
        a_sql, b_sql = a.query(db, "r", "0 AS knn_shard"), b.query(db, "s", "1")
        union = f"{a_sql} UNION ALL {b_sql}"
        arguments = request.arguments(union, union, group_by="knn_shard", group="other")
        a_ids = a.ids(db, "r")
        lists = read_lists(db.execute(JOIN, arguments), a_ids + b.ids(db, "s"), id_type)
    of_a, of_b = np.split(lists, [np.searchsorted(lists["row"], len(a_ids))])
    of_b["row"] -= len(a_ids)
    return of_a.copy(), of_b.copy()


def ranks_of(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    starts = run_starts(rows)
    return (
        np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows))) + 1
    )


def merge(request: Request, *parts: Lists) -> Lists:
    """The parts are in S's order, which a stable sort keeps among ties."""
    lists = np.concatenate(parts)
    if request.twins_first:
        lists = lists[np.argsort(lists["r_id"] != lists["s_id"], kind="stable")]
    # Complex numbers sort by both parts in one pass, which only merges sorted runs.
    order = np.argsort(lists["row"] + 1j * lists["distance"], kind="stable")
    if request.k is not None:
        order = order[ranks_of(lists["row"][order]) <= min(request.k, len(lists))]
    return lists[order]


def insert(db: sqlite3.Connection, lists: Lists) -> None:
    columns = lists["r_id"], lists["s_id"], ranks_of(lists["row"]), lists["distance"]
    for first in range(0, len(lists), ROWS_PER_INSERT):
        count = min(ROWS_PER_INSERT, len(lists) - first)
        values: list[object] = [None] * (count * len(columns))
        for i, column in enumerate(columns):
            values[i :: len(columns)] = column[first : first + count].tolist()
        marks = ", ".join(["(?, ?, ?, ?)"] * count)
        db.execute(f"INSERT INTO neighbours VALUES {marks}", values)


def write(file: Path, lists: Lists) -> None:
    """The file appears only once it is complete."""
    partial = file.with_suffix(f".{uuid.uuid4().hex}.partial")
    with closing(sqlite3.connect(partial)) as db, db:
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("CREATE TABLE neighbours(r_id, s_id, rank INTEGER, distance REAL)")
        insert(db, lists)
    os.replace(partial, file)
