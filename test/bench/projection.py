"""Ma et al.'s experiments, and what the projection strategies cost by default."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from benchlib import ours
from benchlib.arguments import parse
from benchlib.database import query
from benchlib.datasets import MissingDataError, load
from benchlib.joins import Join, workload
from benchlib.report import Panel, note, plot, print_table
from benchlib.timing import best_time, timed
from benchlib.truth import SAMPLED_ROWS, Ids, Reals, Truth, truth
from peers import aknn

SETS = ("uniform", "fashion", "fashion-queries", "glove", "wordnet")
STRATEGIES = ("equal_width", "dst")
SIZES = (10_000, 20_000, 30_000, 40_000, 50_000)
DIMENSIONS = (128, 256, 512, 1024)
NEIGHBOURS = (10, 20, 30, 40, 50)
PARTITIONS = (8, 16, 32, 64)
BNLJ_ROWS = 512
MOST_TURNS = 10
TURNS_SECONDS = 5

Row = dict[str, object]


@dataclass(frozen=True)
class Result:
    seconds: float
    precisions: Reals | None = None  # of each sampled row; None for an exact method
    estimate: float | None = None
    pairs: int | None = None

    @property
    def percent(self) -> float | None:
        return None if self.precisions is None else 100 * float(self.precisions.mean())


Results = Mapping[str, Result]
Sweep = Mapping[int, Results]


def precisions(true: Truth, ids: Ids) -> Reals:
    lines = zip(true.rows[:, None], true.nearest[:, None], ids[:, None], strict=True)
    return np.array([Truth(true.join, *line).recall(found) for *line, found in lines])


def run_ours(join: Join, strategy: str, options: str = "") -> Result:
    return judge(join, ours.time_join(join, strategy, options), options)


def judge(join: Join, timing: ours.Timing, options: str = "") -> Result:
    strategy = timing.stats["strategy"]
    result = Result(timing.seconds, None, timing.stats["recall"], timing.stats["pairs"])
    if strategy == "exact":
        return result
    true = truth(join)
    ids = ours.answer(join, true.rows, strategy, options).ids
    return replace(result, precisions=precisions(true, ids))


def run_aknn(join: Join) -> Result:
    true = truth(join)
    seconds, ids = timed(partial(aknn.self_join, join.data.s, join.k))
    return Result(seconds, precisions(true, ids[true.rows]))


def run_bnlj(join: Join) -> Result:
    """Scaled from two samples of R, so that reading S counts once."""

    def seconds(rows: int) -> float:
        r = f"SELECT id, v FROM s WHERE id < {rows}"
        sql = f"SELECT sum(distance) FROM knn_join('{r}', 's', {join.k}, 'bnlj')"
        return best_time(partial(query, join.data.database(), sql), runs=2)

    start = seconds(1)
    return Result(start + (seconds(BNLJ_ROWS) - start) * len(join.queries) / BNLJ_ROWS)


def paper_join(data: str, n: int = 30_000, d: int = 512, k: int = 30) -> Join:
    if data == "uniform":
        return Join(load(f"uniform-{n}x{d}"), k)
    return Join(replace(load(data), r=None).subset(n), k)


@cache
def compare(data: str, n: int, d: int, k: int) -> Results:
    join = paper_join(data, n, d, k)
    results = {name: run_ours(join, name, "window=1") for name in STRATEGIES}
    results["exact"] = run_ours(join, "exact")
    results["bnlj"] = run_bnlj(join)
    results["aKNN"] = run_aknn(join)
    note(f"{join.label}: done")
    return results


def sweeps(data: str) -> dict[str, Sweep]:
    """Each varies one of the paper's settings about its default."""
    varied: dict[str, Sweep] = {"n": {n: compare(data, n, 512, 30) for n in SIZES}}
    if data == "uniform":
        varied["d"] = {d: compare(data, 30_000, d, 30) for d in DIMENSIONS}
    varied["k"] = {k: compare(data, 30_000, 512, k) for k in NEIGHBOURS}
    return varied


def curves(
    sweep: Sweep, value: Callable[[Result], float | None]
) -> dict[str, list[tuple[float, float]]]:
    series: dict[str, list[tuple[float, float]]] = {}
    for x, results in sweep.items():
        for name, result in results.items():
            if (y := value(result)) is not None:
                series.setdefault(name, []).append((x, y))
    return series


def distribution(title: str, results: Results) -> Panel:
    levels = range(0, 101, 5)
    series = {
        name: [
            (level, 100 * float(np.mean(100 * result.precisions + 1e-9 >= level)))
            for level in levels
        ]
        for name, result in results.items()
        if result.precisions is not None
    }
    return Panel(title, "precision, %", "% of rows with at least that", series)


def preprocessing(joins: Mapping[int, Join], title: str, x_label: str) -> Panel:
    """Reading the table, projecting it and cutting the line."""

    def milliseconds(join: Join, strategy: str) -> float:
        sql = f"SELECT * FROM knn_partitions('s', '{strategy}') LIMIT 1"
        return 1000 * best_time(partial(query, join.data.database(), sql))

    series = {
        name: [(x, milliseconds(join, name)) for x, join in joins.items()]
        for name in STRATEGIES
    }
    return Panel(f"preprocessing, {title}", x_label, "milliseconds", series)


def growth(points: list[tuple[float, float]]) -> float:
    """The power of n that fits best."""
    x, y = np.log(points).T
    return float(np.polyfit(x, y, 1)[0])


def summary(by_size: Sweep) -> list[Row]:
    results = by_size[30_000]
    times = curves(by_size, lambda result: result.seconds)
    pairs = curves(by_size, lambda result: result.pairs)
    return [
        {
            "method": name,
            "precision, %": result.percent,
            "our estimate, %": result.estimate and 100.0 * result.estimate,
            "seconds": result.seconds,
            "times faster than bnlj": results["bnlj"].seconds / result.seconds,
            "time grows as n to the": growth(times[name]),
            "pairs grow as n to the": growth(pairs[name]) if name in pairs else None,
        }
        for name, result in results.items()
    ]


def reproduce(data: str) -> None:
    varied = sweeps(data)
    title = paper_join(data).label
    print_table(f"window=1 on {title}", summary(varied["n"]))
    panels = [
        Panel(f"precision against {x}", x, "%", curves(sweep, lambda r: r.percent))
        for x, sweep in varied.items()
    ]
    panels += [
        Panel(
            f"time against {x}",
            x,
            "seconds",
            curves(sweep, lambda result: result.seconds),
            y_scale="log",
        )
        for x, sweep in varied.items()
    ]
    panels.append(distribution("distribution of precision", varied["n"][30_000]))
    panels.append(preprocessing({n: paper_join(data, n) for n in SIZES}, "by n", "n"))
    if "d" in varied:
        joins = {d: paper_join(data, d=d) for d in DIMENSIONS}
        panels.append(preprocessing(joins, "by d", "d"))
    note(f"wrote {plot(f'projection-{data}', panels, len(varied))}")


def coarse_partitions() -> None:
    join = paper_join("uniform")
    rows: list[Row] = []
    for count in PARTITIONS:
        result = run_ours(join, "equal_width", f"window=1 partitions={count}")
        rows.append(
            {
                "partitions": count,
                "precision, %": result.percent,
                "seconds": result.seconds,
            }
        )
    rows.append({"partitions": "exact", "seconds": run_ours(join, "exact").seconds})
    print_table(f"equal_width with window=1 on {join.label}", rows)


def small_joins() -> list[Join]:
    joins = [paper_join("uniform", 10_000, 128), paper_join("fashion", 30_000)]
    joins.append(Join(load("uniform-200000x4")))
    try:
        joins += [Join(load("munsell")), Join(load("siftsmall"))]
    except MissingDataError as error:
        note(f"skipped the smallest sets: {error}")
    return joins


def take_turns(join: Join, strategies: Sequence[str]) -> dict[str, ours.Timing]:
    """Each one's best run. They alternate, so that a noisy moment hits them alike."""
    runs: dict[str, list[ours.Timing]] = {name: [] for name in strategies}
    spent = 0.0
    for _ in range(MOST_TURNS):
        for name, timings in runs.items():
            timings.append(ours.time_join(join, name, timer=lambda run: timed(run)[0]))
            spent += timings[-1].seconds
        if spent > TURNS_SECONDS:
            break
    return {name: min(runs[name], key=lambda run: run.seconds) for name in strategies}


def defaults_row(join: Join) -> Row:
    timings = take_turns(join, ("exact", *STRATEGIES))
    exact = timings["exact"].seconds
    row: Row = {"join": join.label, "exact, seconds": exact}
    for name in STRATEGIES:
        result = judge(join, timings[name])
        row[f"{name}, times exact's"] = result.seconds / exact
        row[f"{name}, recall (estimate)"] = (
            "ran exact"
            if result.precisions is None
            else f"{result.precisions.mean():.3f} ({result.estimate:.3f})"
        )
    note(f"{join.label}: done")
    return row


def main() -> None:
    parts = ["uniform", "fashion", "partitions", "defaults"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    arguments = parse(parser, SETS)
    for part in [arguments.only] if arguments.only else parts:
        if part == "partitions":
            coarse_partitions()
        elif part == "defaults":
            joins = small_joins() if arguments.sets == SETS else []
            joins += map(workload, arguments.sets)
            print_table("Default options", list(map(defaults_row, joins)))
        else:
            reproduce(part)
    print(
        f"\nPrecision and recall are measured on {SAMPLED_ROWS:,} rows."
        f" bnlj is scaled from {BNLJ_ROWS} rows of R. aKNN runs in NumPy, from memory."
    )


if __name__ == "__main__":
    main()
