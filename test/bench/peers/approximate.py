"""Time and tune the approximate peers. Call these through `benchlib.child`."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from math import inf
from operator import itemgetter
from typing import Any

from benchlib.datasets import sample_rows
from benchlib.joins import Join, workload
from benchlib.report import note
from benchlib.timing import best_time, timed
from benchlib.truth import Truth, truth

from .indexes import INDEXES, Index, Settings, warm_up

# Keys: workload, peer, target, build (settings), effort, depth, recall, seconds.
Result = dict[str, Any]

TARGETS = (0.95, 0.99)
TUNING_QUERIES = 4000


def _query_seconds(index: Index, join: Join, count: int, *search: int) -> float:
    """The time for all queries, scaled from `count` of them."""
    rows = sample_rows(len(join.queries), count)
    seconds = best_time(partial(index.search, join, rows, *search), budget=0.3)
    return seconds * len(join.queries) / len(rows)


def _recall(index: Index, true: Truth, effort: int, depth: int) -> float:
    return true.recall(index.search(true.join, true.rows, effort, depth))


def measure(settings: list[Result], queries: int) -> list[Result]:
    """Build afresh as tuned for one workload, and time `queries` of its rows."""
    results = []
    by_peer = sorted(settings, key=itemgetter("peer"))
    for (peer, build), group in groupby(by_peer, itemgetter("peer", "build")):
        join = workload(settings[0]["workload"])
        warm_up(peer, join, build)
        building, index = timed(partial(INDEXES[peer], join, **build))
        building += timed(partial(index.prepare, join))[0]
        for setting in group:
            search = setting["effort"], setting["depth"]
            seconds = building + _query_seconds(index, join, queries, *search)
            recall = _recall(index, truth(join), *search)
            results.append(setting | {"seconds": seconds, "recall": recall})
    return results


def _least_effort(
    index: Index, true: Truth, target: float, depth: int, start: int, most: int
) -> int | None:
    """To within 4%, the least effort in [start, most] that reaches the target."""
    ladder = sorted({min(most, round(start * 1.04**step)) for step in range(220)})

    def reaches(effort: int) -> bool:
        return _recall(index, true, effort, depth) >= target

    low, high, stride = 0, 0, 2
    while not reaches(ladder[high]):
        if high == len(ladder) - 1:
            return None
        low, high = high + 1, min(high + stride, len(ladder) - 1)
        stride = min(2 * stride, 16)
    return ladder[bisect_left(ladder, True, low, high, key=reaches)]


def _searches(index: Index, true: Truth) -> Iterator[Result]:
    """For each target, the cheapest search at each depth worth trying."""
    for target in TARGETS:
        effort, most, fastest = 1, index.most_effort, inf
        # A shallower rescoring needs more effort, until no effort makes up for it.
        for depth in sorted(index.depths, reverse=True):
            found = _least_effort(index, true, target, depth, effort, most)
            if found is None:
                break
            effort, most = found, min(index.most_effort, 2 * found)
            seconds = _query_seconds(index, true.join, TUNING_QUERIES, effort, depth)
            yield {
                "target": target,
                "effort": effort,
                "depth": depth,
                "recall": round(_recall(index, true, effort, depth), 4),
                "seconds": seconds,
            }
            if seconds > 1.1 * fastest:
                break
            fastest = min(fastest, seconds)


def _try_build(
    peer: str, build: Settings, names: list[str]
) -> tuple[float, list[Result]]:
    building, index = timed(lambda: INDEXES[peer](workload(names[0]), **build))
    results = []
    for name in names:
        join = workload(name)
        fixed = building + timed(partial(index.prepare, join))[0]
        for search in _searches(index, truth(join)):
            search["seconds"] = round(fixed + search["seconds"], 2)
            results.append({"workload": name, "peer": peer, "build": build} | search)
    return building, results


def fastest(results: list[Result], *keys: str) -> list[Result]:
    """The fastest result for each value of `keys`."""
    slowest_first = sorted(results, key=lambda result: -result["seconds"])
    best = {tuple(result[key] for key in keys): result for result in slowest_first}
    return [best[group] for group in sorted(best)]


def tune(peer: str, names: list[str], to_beat: float | None) -> list[Result]:
    """The best settings for workloads that share S.

    Tuning stops once building alone loses to the best join so far.
    """
    builds = INDEXES[peer].builds(workload(names[0]))
    for name in names:
        warm_up(peer, workload(name), builds[0])
    results: list[Result] = []
    limit = to_beat or inf
    for build in builds:
        building, found = _try_build(peer, build, names)
        found = fastest(found, "workload", "target")
        times = [result["seconds"] for result in found]
        note(f"{names[0]}: {peer} {build}: built in {building:.1f} s, joins {times}")
        results += found
        if len(found) == len(names) * len(TARGETS):
            limit = min(limit, max(times))
        if building > limit:
            break
    return fastest(results, "workload", "target")
