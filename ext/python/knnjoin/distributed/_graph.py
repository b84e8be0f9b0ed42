"""Lay out a sharded join as a graph of tasks, and have Dask run it."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from dask.delayed import Delayed, delayed
from dask.distributed import Client
from dask.distributed import progress as show_progress

from . import _tasks as tasks
from ._request import Option, Request, request_of
from ._shards import Shard, Shards, Survey, refuse_shared_ids, survey

MERGED_AT_ONCE = 8


@dataclass
class Plan:
    r: list[Shard]
    s: list[Shard]
    request: Request
    surveys: dict[Shard, Survey]

    def id_checks(self) -> Iterator[Delayed]:
        pairs = [*combinations(self.r, 2), *combinations(self.s, 2)]
        for a, b in dict.fromkeys(pairs):
            if self.surveys[a].may_share_ids(self.surveys[b]):
                yield delayed(refuse_shared_ids)(a, b)

    def pair_lists(self) -> dict[tuple[Shard, Shard], Delayed]:
        surveys = self.surveys.values()
        integers = all(each.id_range or not each.rows for each in surveys)
        shared = self.request, np.int64 if integers else object
        # A union has one declared type, and needs the groups for itself.
        one_type = len({each.vector_type for each in surveys}) == 1
        grouped = self.request.options.keys() & {"group_by", "group"}
        in_both = set(self.r) & set(self.s) if one_type and not grouped else set()
        lists = {}
        for a in self.r:
            for b in self.s:
                if a == b or not {a, b} <= in_both:
                    lists[a, b] = delayed(tasks.join_pair)(a, b, *shared)
                elif (a, b) not in lists:
                    both_ways = delayed(tasks.join_both_ways, nout=2)
                    lists[a, b], lists[b, a] = both_ways(a, b, *shared)
        return lists

    def merged(self, parts: list[Delayed]) -> Delayed:
        while len(parts) > 1:
            parts = [
                delayed(tasks.merge)(self.request, *parts[i : i + MERGED_AT_ONCE])
                for i in range(0, len(parts), MERGED_AT_ONCE)
            ]
        return parts[0]

    def writes(self, files: list[Path]) -> Iterator[Delayed]:
        lists = self.pair_lists()
        for a, file in zip(self.r, files, strict=True):
            yield delayed(tasks.write)(file, self.merged([lists[a, b] for b in self.s]))


def result_files(folder: Path, count: int) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.glob("neighbours-*.db")):
        raise FileExistsError(f"{folder} already holds results; remove or move them")
    return [folder / f"neighbours-{i:05}.db" for i in range(count)]


def run(client: Client, work: list[Delayed], progress: bool) -> None:
    futures = client.compute(work)
    try:
        if progress:
            show_progress(futures, notebook=False)
        client.gather(futures)
    finally:
        client.cancel(futures)


def join(
    client: Client,
    r: Shards,
    s: Shards,
    k: int | None,
    folder: str | os.PathLike[str],
    *,
    progress: bool | None = None,
    **options: Option | None,
) -> list[Path]:
    """Write knn_join(R, S, k, options) to `folder`, as one file for each shard of R.

    Each has a table neighbours(r_id, s_id, rank, distance). The client and all workers
    must see the shards and the folder under the same paths. `progress` draws a bar on
    standard output, by default if that is a terminal.
    """
    request = request_of(r, s, k, options)
    folder = Path(folder).resolve()
    files = result_files(folder, len(r.parts))
    shards = list(dict.fromkeys(r.parts + s.parts))
    surveys = client.gather(client.map(survey, shards, pure=False))
    plan = Plan(r.parts, s.parts, request, dict(zip(shards, surveys, strict=True)))
    run(client, list(plan.id_checks()), progress=False)
    try:
        shown = sys.stdout.isatty() if progress is None else progress
        run(client, list(plan.writes(files)), shown)
    finally:
        for abandoned in folder.glob("neighbours-*.partial"):
            abandoned.unlink(missing_ok=True)
    return files
