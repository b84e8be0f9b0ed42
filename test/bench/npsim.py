"""NPsim: its speed, Li et al.'s experiments, and its accuracy on labelled data."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from benchlib import ours
from benchlib.database import connect
from benchlib.datasets import Dataset, load
from benchlib.joins import Join, workload
from benchlib.parts import run_parts
from benchlib.report import print_table
from benchlib.timing import best_time
from exact import faiss_seconds
from numpy.typing import NDArray
from sklearn import datasets
from sklearn.neighbors import KDTree

Array = NDArray[Any]

NPSIM = "metric=npsim"
HUES = ("R", "YR", "Y", "GY", "G", "BG", "B", "PB", "P", "RP")
CHIP = "5BG 3/2"
PAPER = {
    "Table 2": ("2.5BG 3/2", "10BG 3/2", "5BG 3/1", "7.5BG 3/1", "10G 3/2", "2.5B 3/2"),
    "Table 3": ("10BG 3/2", "2.5BG 3/2", "7.5BG 3/4", "10G 3/2", "5B 3/4", "5G 3/4"),
    "Table 4": (
        "10BG 3/2",
        "2.5BG 3/2",
        "2.5B 3/2",
        "7.5BG 4/6",
        "10G 3/2",
        "7.5G 3/2",
    ),
}
PAPER_VALUES = {
    "Table 2": (0.024980, 0.010148, 0.008820, 0.005566, 0.005182, 0.004556),
    "Table 3": (0.003174, 0.004617, 0.007143, 0.015501, 0.694696, 0.813152),
    "Table 4": (0.056338, 0.067950, 0.076647, 0.084513, 0.124502, 0.140089),
}


def neighbours(vectors: Array, k: int, options: str) -> tuple[Array, Array]:
    """The ids and distances of a self-join, a line for each row."""
    with closing(connect(":memory:")) as db:
        db.execute("CREATE TABLE s(id INTEGER PRIMARY KEY, v BLOB)")
        rows = enumerate(row.tobytes() for row in vectors.astype(np.float32))
        db.executemany("INSERT INTO s VALUES (?, ?)", rows)
        sql = "SELECT s_id, distance FROM knn_join('s', 's', ?, ?)"
        found = np.array(db.execute(sql, (k, options)).fetchall()).reshape(-1, k, 2)
    return found[:, :, 0].astype(int), found[:, :, 1]


def speed_row(
    join: Join, seconds: float, peer: str, theirs: float
) -> dict[str, object]:
    return {
        "join": join.label,
        "seconds": seconds,
        "peer": peer,
        "its seconds": theirs,
        "times faster": theirs / seconds,
    }


def small_speed() -> None:
    join = Join(load("munsell"), metric="npsim")
    timer = partial(best_time, runs=30)
    seconds = ours.time_join(join, timer=timer).seconds
    tree = timer(partial(KDTree, join.data.s.astype(float)))
    row = speed_row(join, seconds, "building scikit-learn's KD-tree", tree)
    print_table("Speed on a small table", [row])


def large_speed() -> None:
    rows = []
    for name in ("uniform-256", "fashion"):
        join = Join(workload(name).data, metric="npsim")
        seconds = ours.time_join(join).seconds
        peer, theirs = min(faiss_seconds(name, "").items(), key=lambda pair: pair[1])
        rows.append(speed_row(join, seconds, f"L2 join by {peer}", theirs))
    print_table("Speed on large tables", rows)


def notation(label: str) -> tuple[float, float, float]:
    """Hue on a circle of 100 (NaN for a grey), value and chroma."""
    ((step, family, value, chroma),) = re.findall(r"([\d.]*)(\w+) (.+)/(.*)", label)
    hue = 10 * HUES.index(family) + float(step) if step else np.nan
    return hue, float(value), float(chroma or 0)


def munsell_distance(a: Array, b: Array) -> Array:
    """The paper's equation 3, the short way round the hues. A grey has every hue."""
    gaps = np.nan_to_num(abs(a - b))
    gaps[..., 0] = np.minimum(gaps[..., 0], 100 - gaps[..., 0])
    total: Array = gaps.sum(axis=-1)
    return total


def chips(name: str) -> tuple[Dataset, list[str], Array]:
    data = load(name)
    assert data.s_labels is not None
    labels = [str(label) for label in data.s_labels]
    return data, labels, np.array([notation(label) for label in labels])


def tables() -> None:
    data, labels, _ = chips("munsell")
    row = labels.index(CHIP)

    def cell(label: str, value: float) -> str:
        gap = munsell_distance(np.array(notation(CHIP)), np.array(notation(label)))
        return f"{label}: {value:.4f} ({gap:g})"

    columns = {}
    for title, options, printed in (
        ("NPsim", NPSIM, ["Table 2"]),
        ("L2", "metric=l2", ["Table 3", "Table 4"]),
    ):
        ids, distances = neighbours(data.s, 6, options)
        values = 1 - distances[row] if options == NPSIM else distances[row]
        columns[title] = list(map(cell, [labels[i] for i in ids[row]], values))
        for table in printed:
            columns[table] = list(map(cell, PAPER[table], PAPER_VALUES[table]))
    rows = [
        {"rank": i + 1, **{title: cells[i] for title, cells in columns.items()}}
        for i in range(6)
    ]
    print_table(f"The nearest to {CHIP}, with Munsell distances in brackets", rows)


def colours() -> None:
    data, _, places = chips("munsell")
    rows = []
    for options in ("metric=l2", "metric=l1", NPSIM, *coarser(64, 16, 4)):
        ids, _ = neighbours(data.s, 6, options)
        gaps = munsell_distance(places[:, None], places[ids])
        rows.append(
            {"options": options, "nearest": gaps[:, 0].mean(), "nearest 6": gaps.mean()}
        )
    print_table("Mean Munsell distance to a chip's neighbours", rows)


def coarser(*counts: int) -> list[str]:
    return [f"{NPSIM} intervals={count}" for count in counts]


def contrast() -> None:
    def spread(values: Array) -> float:
        return float(np.mean(np.ptp(values, axis=1) / values.mean(axis=1)))

    rows = []
    for d in (10, 30, 50, 100, 150, 200, 250, 300, 350, 400):
        vectors = np.random.default_rng(d).standard_normal((1000, d))
        l1, l2, npsim = (
            neighbours(vectors, 999, f"metric={metric}")[1]
            for metric in ("l1", "l2", "npsim")
        )
        values = {"L1": l1, "L2": l2, "NPsim": 1 - npsim, "1 - NPsim": npsim}
        rows.append({"d": d, **{name: spread(v) for name, v in values.items()}})
    print_table("Relative contrast, (max - min) / mean, on 1,000 Gaussian rows", rows)


def labelled() -> Iterator[tuple[str, Array, Array]]:
    digits, digit = datasets.load_digits(return_X_y=True)
    yield "digits", digits, digit
    random = np.random.default_rng(1)
    wild = random.uniform(-1000, 1000, digits.shape)
    spoilt = np.where(random.random(digits.shape) < 0.05, wild, digits)
    yield "digits, 5% of values wild", spoilt, digit
    wine, cancer = datasets.load_wine(), datasets.load_breast_cancer()
    yield "wine", wine.data, wine.target
    yield "breast cancer", cancer.data, cancer.target
    fashion = load("fashion").subset(10_000)
    assert fashion.s_labels is not None
    yield "Fashion-MNIST", fashion.s, fashion.s_labels


def accuracy() -> None:
    def share_right(vectors: Array, labels: Array, options: str) -> str:
        ids, _ = neighbours(vectors, 5, options)
        votes = [np.bincount(line).argmax() for line in labels[ids]]
        return f"{np.mean(votes == labels):.1%}"

    rows = []
    for name, vectors, labels in labelled():
        standard = vectors / np.maximum(vectors.std(axis=0), 1e-9)
        row = {
            "data": f"{name}, {len(vectors):,} x {vectors.shape[1]}",
            "L2": share_right(vectors, labels, "metric=l2"),
            "L2, standardised": share_right(standard, labels, "metric=l2"),
            "L1": share_right(vectors, labels, "metric=l1"),
            "NPsim": share_right(vectors, labels, NPSIM),
            "NPsim, intervals=4": share_right(vectors, labels, *coarser(4)),
        }
        rows.append(row)
    print_table("Leave-one-out accuracy of a vote among 5 neighbours", rows)


PARTS = {
    part.__name__: part
    for part in (small_speed, large_speed, tables, colours, contrast, accuracy)
}


if __name__ == "__main__":
    run_parts(__doc__, PARTS)
