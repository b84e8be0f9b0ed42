"""The command line of a benchmark made of parts that run on their own."""

import argparse
from collections.abc import Callable, Mapping

from .datasets import MissingDataError
from .report import note


def run_parts(description: str | None, parts: Mapping[str, Callable[[], None]]) -> None:
    """Run those that `--only` names, or all; skip any whose data is absent."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    for name in parser.parse_args().only:
        try:
            parts[name]()
        except MissingDataError as error:
            note(f"skipped {name}: {error}")
