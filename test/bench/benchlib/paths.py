"""Where the benchmarks read and write."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CACHE = Path(os.environ.get("KNNJOIN_BENCH_CACHE", "~/.cache/knnjoin")).expanduser()
DATA = Path(os.environ.get("KNNJOIN_DATA", ROOT / "../shared/data"))
EXTENSION = Path(os.environ.get("KNNJOIN_EXTENSION", ROOT / "build/knnjoin"))
IMAGES = ROOT / "docs/img"


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Yield a name to write to; it becomes `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
