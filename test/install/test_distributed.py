"""knnjoin.distributed on worker processes, against knn_join on one table."""

import os
import signal
import sqlite3
from contextlib import closing

import knnjoin
import numpy as np
import pytest
from dask.distributed import Client, WorkerPlugin
from knnjoin.distributed import Shards, join

SCHEMA = "CREATE TABLE {}(id INTEGER PRIMARY KEY, v BLOB, g)"


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        yield client


def tied_rows(count, seed=1, id=int, type="f32", dimensions=4):
    """Few distinct vectors, so most distances tie; some are NULL and some zero."""
    random = np.random.default_rng(seed)
    vectors = random.integers(0 if type == "bit" else -1, 2, (count, dimensions))
    return [
        (
            id(i),
            knnjoin.vector(v, type) if i % 17 else None,
            "abAB"[i % 4] if i % 5 else None,
        )
        for i, v in enumerate(vectors)
    ]


def fill(file, table, rows, schema=SCHEMA):
    with closing(sqlite3.connect(file)) as db, db:
        db.executescript(schema.format(table))
        db.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)


def shard(folder, table, rows, cuts, schema=SCHEMA, name=None):
    """The rows go to shards, and also to the one table of whole.db."""
    fill(folder / "whole.db", table, rows, schema)
    bounds = list(zip([0, *cuts], [*cuts, len(rows)], strict=True))
    files = [folder / f"{name or table} #{i}?.db" for i in range(len(bounds))]
    for file, (first, end) in zip(files, bounds, strict=True):
        fill(file, table, rows[first:end], schema)
    return Shards(files, table, "v")


def rows_of(files):
    rows = []
    with closing(sqlite3.connect(":memory:")) as db:
        for file in files:
            db.execute("ATTACH ? AS result", (str(file),))
            rows += db.execute(
                "SELECT r_id, s_id, rank, distance FROM result.neighbours"
            )
            db.execute("DETACH result")
    return rows


def check(client, folder, r, s, k, **options):
    files = join(client, r, s, k, folder / "out", **options)
    assert sorted((folder / "out").iterdir()) == files
    sources = [f"{side.parts[0].table}.v" for side in (r, s)]
    text = " ".join(f"{name}={value}" for name, value in options.items())
    with closing(sqlite3.connect(folder / "whole.db")) as db:
        knnjoin.load(db)
        sql = "SELECT * FROM knn_join(?, ?, ?, ?)"
        expected = db.execute(sql, (*sources, k, text)).fetchall()
    assert rows_of(files) == expected
    assert expected or k == 0


OPTIONS = [
    (7, {}),
    (7, {"self": 1}),
    (7, {"self": False, "metric": "cosine"}),
    (7, {"metric": "dot", "self": True}),
    (7, {"metric": "l1", "min_distance": 1.5}),
    (None, {"radius": 1}),
    (2**62, {}),
    (0, {}),
    (7, {"group_by": "g"}),
    (7, {"group_by": "g", "group": "other", "self": 1}),
    (7, {"memory": "64KB"}),
]


@pytest.mark.parametrize(("k", "options"), OPTIONS, ids=str)
def test_self_join(client, tmp_path, k, options):
    t = shard(tmp_path, "t", tied_rows(300), [3, 120, 120])
    check(client, tmp_path, t, t, k, **options)


@pytest.mark.parametrize(("k", "options"), OPTIONS, ids=str)
def test_two_tables_with_the_same_ids(client, tmp_path, k, options):
    r = shard(tmp_path, "r", tied_rows(100, seed=2), [60])
    s = shard(tmp_path, "s", tied_rows(300), [40, 170])
    check(client, tmp_path, r, s, k, **options)


def test_more_shards_than_one_merge_takes(client, tmp_path):
    t = shard(tmp_path, "t", tied_rows(200), range(20, 200, 20))
    check(client, tmp_path, t, t, 30, self=1)


@pytest.mark.parametrize(
    ("schema", "rows", "options"),
    [
        ("(id TEXT PRIMARY KEY, v, g)", {"id": lambda i: f"{i * 7 % 200}'"}, {}),
        (
            "(id, v, g)",
            {"id": lambda i: [-i, i + 0.5, str(i), bytes([i])][i % 4]},
            {"self": 1},
        ),
        ("(id, v, g); CREATE INDEX i ON t(v, id)", {"id": lambda i: i * 7 % 200}, {}),
        ("(id PRIMARY KEY, v, g) WITHOUT ROWID; CREATE INDEX i ON t(v)", {}, {}),
        ("(id, v F16_BLOB(4), g)", {"type": "f16"}, {}),
        ("(id, v, g)", {"type": "bit", "dimensions": 16}, {"metric": "hamming"}),
        ("(id, v, g COLLATE NOCASE)", {}, {"group_by": "g"}),
    ],
)
def test_kinds_of_table(client, tmp_path, schema, rows, options):
    t = shard(
        tmp_path, "t", tied_rows(200, **rows), [70, 140], "CREATE TABLE t" + schema
    )
    check(client, tmp_path, t, t, 7, **options)


def test_a_view_of_s_is_kept_from_its_own_rows(client, tmp_path):
    schema = SCHEMA + "; CREATE VIEW odd AS SELECT id, v FROM t WHERE id % 2"
    t = shard(tmp_path, "t", tied_rows(200), [70, 140], schema)
    odd = Shards([part.file for part in t.parts], "odd", "v")
    with pytest.raises(ValueError, match="self=1 cannot be sharded"):
        join(client, odd, t, 7, tmp_path / "out", self=1)
    check(client, tmp_path, odd, t, 7)


class KillOnce(WorkerPlugin):
    """Kills the first worker to start a third join, with the two results that it holds."""

    def __init__(self, marker):
        self.marker, self.joins = marker, 0

    def transition(self, key, start, finish, **details):
        self.joins += finish == "executing" and str(key).startswith("join_")
        if self.joins == 3 and not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_worker_is_killed_midway(client, tmp_path):
    t = shard(tmp_path, "t", tied_rows(6000, dimensions=40), range(1000, 6000, 1000))
    before = set(client.run(os.getpid).values())
    client.register_plugin(KillOnce(tmp_path / "killed"), name="kill")
    check(client, tmp_path, t, t, 10)
    client.wait_for_workers(2, timeout=120)
    client.unregister_worker_plugin("kill")
    assert before - set(client.run(os.getpid).values())


def test_progress(client, tmp_path, capsys):
    t = shard(tmp_path, "t", tied_rows(100), [50])
    join(client, t, t, 1, tmp_path / "quiet")
    assert capsys.readouterr().out == ""
    join(client, t, t, 1, tmp_path / "shown", progress=True)
    assert "% Completed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Metric": "NPsim"}, "its grid is cut from all of S"),
        ({"strategy": "approx"}, "strategy approx cannot be sharded"),
        ({"metric": "l2 metric=npsim"}, "metric must be one of"),
        ({"colour": "red"}, "option 'colour' is unknown"),
        ({"group_by": "h"}, "no such column: t.h"),
    ],
)
def test_refused_options(client, tmp_path, options, message):
    t = shard(tmp_path, "t", tied_rows(20), [10])
    with pytest.raises((ValueError, sqlite3.Error), match=message):
        join(client, t, t, 1, tmp_path / "out", **options)


def test_refused_shards(client, tmp_path):
    def refused(message, *names):
        t = Shards([tmp_path / name for name in names], "t", "v")
        with pytest.raises((ValueError, sqlite3.Error), match=message):
            join(client, t, t, 1, tmp_path / "out")

    one = knnjoin.vector([1])
    fill(tmp_path / "a", "t", [(1, one, 0), (2, one, 0)])
    fill(tmp_path / "b", "t", [(2, one, 0)])
    fill(tmp_path / "c", "t", [(3, one * 2, 0)])
    refused("id 2 is in both .*/a and .*/b", "a", "b")
    refused("is in both", "a", "a")
    refused("/absent: unable to open", "a", "absent")
    assert not (tmp_path / "absent").exists()
    refused("/a and .*/c: .*id 3: found 8 bytes, expected 4", "a", "c")


def test_results_are_not_overwritten(client, tmp_path):
    t = shard(tmp_path, "t", tied_rows(20), [10])
    join(client, t, t, 1, tmp_path / "out")
    with pytest.raises(FileExistsError, match="already holds results"):
        join(client, t, t, 2, tmp_path / "out")
