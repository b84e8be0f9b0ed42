"""The command line that benchmarks of the standard workloads share."""

import argparse
import os
from collections.abc import Sequence

from .joins import WORKLOADS


def parse(parser: argparse.ArgumentParser, sets: Sequence[str]) -> argparse.Namespace:
    """Add `sets` and `--kernel`, and force that kernel here and in child processes."""
    parser.add_argument(
        "sets", nargs="*", default=sets, help=f"any of: {' '.join(WORKLOADS)}"
    )
    parser.add_argument(
        "--kernel",
        default=os.environ.get("KNNJOIN_KERNEL", ""),
        help="force this kernel; avx2 holds the peers to AVX2 too",
    )
    arguments = parser.parse_args()
    for name in set(arguments.sets) - set(WORKLOADS):
        parser.error(f"unknown set {name}; choose from {' '.join(WORKLOADS)}")
    if arguments.kernel:
        os.environ["KNNJOIN_KERNEL"] = arguments.kernel
    return arguments
