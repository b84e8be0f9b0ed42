"""The standard data sets as other kinds of vector, for us and for the peers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .datasets import Dataset, load, sample_rows

TYPES = ("f32", "f16", "bf16", "i8", "u8")


def _as_type(vectors: NDArray[Any], kind: str) -> NDArray[Any]:
    """Bits, or 256 whole numbers, which every type holds, so distances agree.

    Floats are signed, or the extension would keep f32 as bytes.
    """
    if kind == "bit":
        return np.packbits(vectors > vectors.mean(axis=0), axis=1)
    low, high = vectors.min(), vectors.max()
    whole = np.rint((vectors - low) * (255 / (high - low))) - 128
    if kind == "bf16":
        return (whole.view(np.uint32) >> 16).astype(np.uint16)
    if kind == "u8":
        return (whole + 128).astype(np.uint8)
    return whole.astype({"f32": np.float32, "f16": np.float16, "i8": np.int8}[kind])


def variant(name: str, kind: str = "") -> Dataset:
    """`set` or `set:rows`, as it is, as one of TYPES, or as `bit`s."""
    source, _, rows = name.partition(":")
    data = load(source).subset(int(rows)) if rows else load(source)
    if not kind:
        return data
    return Dataset(f"{data.name}-{kind}", _as_type(data.s, kind))


def radius_for(data: Dataset, neighbours: int) -> float:
    """A Euclidean radius that holds about so many other rows, on average."""
    sample = data.s[sample_rows(len(data.s), 256)]
    squares = np.vecdot(data.s, data.s) - 2 * sample @ data.s.T
    squares += np.vecdot(sample, sample)[:, None]
    place = len(sample) * (neighbours + 1)
    return float(f"{np.sqrt(np.partition(squares.ravel(), place)[place]):.4g}")
