"""The k and options of a join: which can be sharded, and their text for one task."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass

from dask.distributed import get_worker

from ._shards import Shards, quote

Option = str | int | float | bool

REFUSED = {
    "npsim": "metric npsim cannot be sharded: its grid is cut from all of S",
    "inexact": "strategy {} cannot be sharded: recall is promised only for a whole join",
    "twins": "self=1 cannot be sharded when R and S are different sources in the same"
    " files; leave it out, since it is the default for different columns",
}


def text_of(value: Option) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def worker_share() -> dict[str, str]:
    """Each of a worker's threads runs a task, and half its memory is left to Dask."""
    worker = get_worker()
    share = {"threads": "1"}
    if limit := worker.memory_manager.memory_limit:
        share["memory"] = f"{limit // 2 // worker.state.nthreads // 1024}KB"
    return share


@dataclass(frozen=True)
class Request:
    k: int | None
    strategy: str
    options: dict[str, str]
    twins_first: bool  # a row wins ties with its duplicates

    @property
    def group_columns(self) -> list[str]:
        name = self.options.get("group_by")
        return [f"t.{quote(name)} AS {quote(name)}"] if name else []

    def arguments(self, r: str, s: str, **more: str) -> tuple[object, ...]:
        """Of knn_join, on a worker."""
        options = {**worker_share(), **self.options, **more}
        text = " ".join(f"{name}={quote(value)}" for name, value in options.items())
        return r, s, self.k, self.strategy, text


def request_of(
    r: Shards, s: Shards, k: int | None, given: Mapping[str, Option | None]
) -> Request:
    """The extension checks everything else, in the first task."""
    options = {n.lower(): text_of(v) for n, v in given.items() if v is not None}
    if not all(name.isidentifier() for name in options):
        raise ValueError(f"option names must be single words, not {list(options)}")
    strategy = options.pop("strategy", "exact").lower()
    if strategy not in ("exact", "bnlj"):
        raise ValueError(REFUSED["inexact"].format(strategy))
    if options.get("metric", "").lower() == "npsim":
        raise ValueError(REFUSED["npsim"])
    wants_self = options.get("self", "").lower() in ("1", "true", "yes", "on")
    same_source = not set(r.parts).isdisjoint(s.parts)
    same_files = {part.file for part in r.parts} & {part.file for part in s.parts}
    if wants_self and same_files and not same_source:
        raise ValueError(REFUSED["twins"])
    k = None if k is None else operator.index(k)
    return Request(k, strategy, options, wants_self and same_source)
