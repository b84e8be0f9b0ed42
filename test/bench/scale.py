"""The recall promise on awkward data, growth with size, and joins beyond memory."""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from functools import partial

from benchlib import ours
from benchlib.joins import Join, workload
from benchlib.paths import EXTENSION
from benchlib.report import print_table
from benchlib.timing import timed
from benchlib.truth import truth

AWKWARD = (
    "uniform-60000x128/10",
    "clusters-60000x96/10",
    "classes-60000x96/10",
    "drifting-60000x96-30000/10",
)
TARGETS = (0.8, 0.9, 0.95, 0.99)
MB = 2**20
SHELL_BYTES = 12 * MB  # the process's own, with SQLite's page cache and thread stacks

Row = dict[str, object]


def promise() -> None:
    rows: list[Row] = []
    for join in map(workload, AWKWARD):
        true = truth(join)
        row: Row = {"join": join.label}
        slowest = 0.0
        for target in TARGETS:
            plan = "approx", f"recall={target}"
            row[str(target)] = true.recall(ours.answer(join, true.rows, *plan).ids)
            slowest = max(slowest, ours.time_join(join, *plan).seconds)
        exact = ours.time_join(join).seconds
        rows.append(row | {"slowest, against exact": slowest / exact})
    print_table("True recall for each target", rows)


def growth() -> None:
    whole = workload("sift")
    tenth = replace(whole, data=whole.data.subset(len(whole.data.s) // 10))
    small, large = (ours.time_join(join, "approx").seconds for join in (tenth, whole))
    row = {"join": whole.label, "s": large, "a tenth": small, "ratio": large / small}
    print_table("Ten times the rows, at recall 0.95", [row])


def in_shell(
    join: Join, call: str, limit: int | None = None
) -> tuple[float, str, float]:
    """Seconds, a checksum and peak MB, in a shell that may map only `limit` bytes."""
    sql = f"SELECT count(*), sum(r_id * s_id % 997 * rank), sum(distance) FROM {call}"
    with tempfile.NamedTemporaryFile("r") as peak:
        command = ["time", "-f%M", f"-o{peak.name}"]
        command += ["prlimit", f"--data={limit}"] if limit else []
        command += ["sqlite3", str(join.data.database()), f".load {EXTENSION}", sql]
        seconds, sums = timed(partial(subprocess.check_output, command, text=True))
        return seconds, sums, int(peak.read()) / 1024


def beyond_memory() -> None:
    rows = []
    for join in map(workload, ("glove", "wordnet", "fashion")):
        budget = join.data.s.nbytes // 4
        free, expected, _ = in_shell(join, join.call())
        call = join.call(options=f"memory={budget // 1024}KB")
        seconds, sums, peak = in_shell(join, call, budget + SHELL_BYTES)
        if sums != expected:
            raise AssertionError(f"{join.label} gave {sums}, not {expected}")
        rows.append(
            {
                "join": join.label,
                "budget MB": budget / MB,
                "peak MB": peak,
                "s": seconds,
                "s, unlimited": free,
                "ratio": seconds / free,
            }
        )
    print_table("Exact, with a quarter of the vectors' size in memory", rows)


def ten_million() -> None:
    join = workload("lowrank-10000000x32/10")
    join.data.database()
    true = truth(join, 100)
    seconds, answer = timed(partial(ours.answer, join, true.rows, "approx"))
    row = {
        "join": join.label,
        "s": seconds,
        "peak MB": answer.peak_bytes / MB,
        "recall of 100 rows": true.recall(answer.ids),
    }
    print_table("Ten million rows, at recall 0.95", [row])


def main() -> None:
    parts = {
        part.__name__: part for part in (promise, growth, beyond_memory, ten_million)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=" ".join(parts))
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
