"""`approx` against the approximate peers, each tuned to the same measured recall."""

import argparse
import json
from collections import defaultdict
from functools import partial
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from benchlib import child, ours
from benchlib.arguments import parse
from benchlib.joins import Join, workload
from benchlib.report import Panel, note, plot, print_table
from benchlib.truth import SAMPLED_ROWS, truth
from peers.approximate import TARGETS, Result, fastest
from peers.environment import environment
from peers.indexes import INDEXES

SETS = ("glove", "fashion", "wordnet", "sift", "sift-queries")
OUR_TARGETS = (0.8, 0.9, 0.95, 0.99)
TUNED = Path(__file__).parent / "peers/tuned.json"
QUICK_EXACT_PAIRS = 2e11


def installed_peers() -> list[str]:
    peers = [peer for peer, kind in INDEXES.items() if find_spec(kind.package)]
    for peer in INDEXES.keys() - peers:
        note(f"skipped {peer}, which is not installed")
    return peers


def tuned() -> list[Result]:
    return list(json.loads(TUNED.read_text()))


def save_tuned(results: list[Result]) -> None:
    lines = map(json.dumps, fastest(results, "workload", "target", "peer"))
    TUNED.write_text("[\n" + ",\n".join(lines) + "\n]\n")


def tune(sets: list[str], kernel: str) -> None:
    """Replace the settings of these workloads. Those that share S share builds."""
    call = partial(
        child.call, "peers.approximate.tune", environment=environment(kernel)
    )
    for _, group in groupby(sets, lambda name: workload(name).data.name):
        names = list(group)
        results: list[Result] = []
        for peer in installed_peers():
            leaders = fastest(results, "workload", "target")
            to_beat = max((leader["seconds"] for leader in leaders), default=None)
            results += call(peer, names, to_beat)
        save_tuned(results + [old for old in tuned() if old["workload"] not in names])


def run_peers(name: str, arguments: argparse.Namespace) -> list[Result]:
    peers = installed_peers()
    settings = [s for s in tuned() if s["workload"] == name and s["peer"] in peers]
    if arguments.best:
        settings = fastest(settings, "target")
    call = partial(child.call, environment=environment(arguments.kernel))
    return list(call("peers.approximate.measure", settings, arguments.queries))


def run_ours(join: Join, target: float) -> Result:
    true = truth(join)
    plan = "approx", f"recall={target}"
    timing = ours.time_join(join, *plan)
    return {
        "peer": "knnjoin approx",
        "target": target,
        "seconds": timing.seconds,
        "recall": true.recall(ours.answer(join, true.rows, *plan).ids),
        "estimate": timing.stats["recall"],
    }


def exact_seconds(join: Join, quick: bool) -> float | None:
    if quick and len(join.queries) * len(join.data.s) > QUICK_EXACT_PAIRS:
        return None
    return ours.time_join(join).seconds


def our_row(
    join: Join, result: Result, exact: float | None, peers: list[Result]
) -> dict[str, object]:
    row = {
        "join": join.label,
        "target": str(result["target"]),
        "true recall": result["recall"],
        "our estimate": float(result["estimate"]),
        "approx": result["seconds"],
        "exact": exact,
    }
    for peer in fastest(peers, "target"):
        if peer["target"] == result["target"]:
            row["best peer"] = peer["peer"]
            row["its recall"] = peer["recall"]
            row["its time"] = peer["seconds"]
            row["times faster"] = peer["seconds"] / result["seconds"]
    return row


def peer_rows(join: Join, peers: list[Result]) -> list[dict[str, object]]:
    return [
        {"join": join.label, "target": str(target)}
        | {peer["peer"]: peer["seconds"] for peer in peers if peer["target"] == target}
        for target in TARGETS
    ]


def panel(join: Join, results: list[Result], exact: float | None) -> Panel:
    series = defaultdict(list)
    for result in sorted(results, key=lambda result: result["target"]):
        series[result["peer"]].append((result["recall"], result["seconds"]))
    if exact is not None:
        series["knnjoin exact"].append((1, exact))
    return Panel(join.label, "true recall", "seconds", series, y_scale="log")


def compare(arguments: argparse.Namespace) -> None:
    summary, details, panels = [], [], []
    for name in arguments.sets:
        join = workload(name)
        results = [run_ours(join, target) for target in OUR_TARGETS]
        exact = exact_seconds(join, arguments.best)
        peers = run_peers(name, arguments)
        note(f"{name}: done")
        summary += [our_row(join, result, exact, peers) for result in results]
        details += peer_rows(join, peers)
        panels.append(panel(join, results + peers, exact))
    print_table("Seconds for the approximate join", summary)
    print(
        f"\nRecall is measured on {SAMPLED_ROWS:,} rows. A peer's time is its build"
        f" plus its queries, scaled from {arguments.queries:,} of them."
    )
    if not arguments.best:
        print_table("Seconds for every peer that reached the target in tuning", details)
    if arguments.sets == SETS:
        note(f"wrote {plot('approx', panels)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true", help=f"rewrite {TUNED.name}")
    parser.add_argument(
        "--best",
        action="store_true",
        help="run only the peers that won in tuning, and no very long exact join",
    )
    parser.add_argument(
        "--queries", type=int, default=50_000, help="queries that a peer is timed on"
    )
    arguments = parse(parser, SETS)
    if arguments.tune:
        tune(arguments.sets, arguments.kernel)
    else:
        compare(arguments)


if __name__ == "__main__":
    main()
