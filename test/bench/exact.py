"""The exact join against FAISS's flat index, scikit-learn and sqlite-vec."""

import argparse
from functools import partial

from benchlib import child, ours
from benchlib.arguments import parse
from benchlib.database import query
from benchlib.joins import Join, workload
from benchlib.report import note, print_table
from benchlib.timing import best_time
from benchlib.truth import SAMPLED_ROWS, truth
from peers import flat
from peers.environment import MKL_PYTHON, environment, instruction_set

SETS = ("uniform", "fashion", "glove", "fashion-queries")
RESULT_ROW_BYTES = 12  # a 32-bit position and a double
MB = 2**20

Row = dict[str, object]


def memory_bound(join: Join) -> float:
    raw = join.data.s.nbytes + (0 if join.self_join else join.queries.nbytes)
    return 1.5 * raw + RESULT_ROW_BYTES * len(join.queries) * join.k + 64 * MB


def our_row(join: Join) -> tuple[float, Row]:
    """Our time, and what we learn about memory and streaming while checking it."""
    true = truth(join)
    answer = ours.answer(join, true.rows)
    true.check_exact(answer.ids, answer.distances)
    timing = ours.time_join(join)
    first_rows = f"SELECT * FROM {join.call()} LIMIT 10"
    limited = best_time(partial(query, join.data.database(), first_rows))
    return timing.seconds, {
        "join": join.label,
        "kernel": timing.stats["kernel"],
        "seconds": timing.seconds,
        "LIMIT 10, share of that": f"{limited / timing.seconds:.0%}",
        "peak MB": answer.peak_bytes / MB,
        "bound MB": memory_bound(join) / MB,
    }


def faiss_seconds(name: str, kernel: str) -> dict[str, float]:
    call = partial(child.call, "peers.flat.faiss_flat", name)
    builds = {"OpenBLAS": call(environment=environment(kernel))}
    if MKL_PYTHON.exists():
        builds["MKL"] = call(python=MKL_PYTHON, environment=environment(kernel, True))
    else:
        note("skipped FAISS with MKL, which needs micromamba and an x86-64 CPU")
    note(f"{name}: {builds}")
    return {
        f"FAISS {build['version']}, {blas}": build["seconds"]
        for blas, build in builds.items()
    }


def peer_row(name: str, seconds: float, kernel: str, faiss_only: bool) -> Row:
    faiss = faiss_seconds(name, kernel)
    row: Row = {"join": workload(name).label, "knnjoin": seconds, **faiss}
    row["times faster than FAISS"] = min(faiss.values()) / seconds
    if not faiss_only:
        call = partial(child.call, environment=environment(kernel))
        row["scikit-learn"] = call("peers.flat.scikit_learn", name)
        row["sqlite-vec"] = call("peers.flat.sqlite_vec_per_row", name)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faiss-only", action="store_true", help="skip other peers")
    arguments = parse(parser, SETS)
    our_rows, peer_rows = [], []
    for name in arguments.sets:
        seconds, row = our_row(workload(name))
        our_rows.append(row)
        peer_rows.append(
            peer_row(name, seconds, arguments.kernel, arguments.faiss_only)
        )
    instructions = instruction_set(arguments.kernel)
    print_table(f"Seconds for the exact join, peers at {instructions}", peer_rows)
    print(
        f"\nPeers are scaled from {flat.FAISS_QUERIES:,} queries (FAISS),"
        f" {flat.SKLEARN_QUERIES:,} (scikit-learn)"
        f" and {flat.SQLITE_VEC_QUERIES} (sqlite-vec, on one thread)."
    )
    print_table("Streaming and memory", our_rows)
    print(f"\n{SAMPLED_ROWS:,} sampled rows of each join match float64.")


if __name__ == "__main__":
    main()
