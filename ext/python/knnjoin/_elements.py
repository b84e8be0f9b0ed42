"""NumPy arrays as BLOBs of each element type."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FLOATS = {"f32": "<f4", "f64": "<f8", "f16": "<f2", "bf16": "<f4"}
INTEGER_RANGES = {"i8": (-128, 127), "u8": (0, 255), "bit": (0, 1)}


def round_to_bf16(values: NDArray[Any]) -> NDArray[np.float64]:
    """To 8 significant bits, in one step: going through float32 would round twice."""
    wide = values.astype(np.float64)
    step = np.maximum(np.frexp(wide)[1], np.finfo(np.float32).minexp + 1) - 8
    return np.ldexp(np.rint(np.ldexp(wide, -step)), step)


def require(fits: NDArray[np.bool_], values: NDArray[Any], type: str) -> None:
    if not fits.all():
        i = fits.argmin()
        raise ValueError(f"element {i} is {values[i]}, which type {type} cannot hold")


def encode_floats(values: NDArray[Any], type: str) -> bytes:
    with np.errstate(all="ignore"):
        rounded = round_to_bf16(values) if type == "bf16" else values
        stored = rounded.astype(FLOATS[type])
    require(np.isfinite(stored), values, type)
    return (stored.view("<u2")[1::2] if type == "bf16" else stored).tobytes()


def encode_integers(values: NDArray[Any], type: str) -> bytes:
    low, high = INTEGER_RANGES[type]
    wide = values.astype(np.float64)
    require((wide >= low) & (wide <= high) & (wide == np.rint(wide)), values, type)
    stored = wide.astype(np.int8 if low else np.uint8)
    return (np.packbits(stored, bitorder="little") if high == 1 else stored).tobytes()


def encode(array: ArrayLike, type: str) -> bytes:
    values = np.asarray(array)
    if values.ndim != 1:
        raise ValueError(f"expected one vector, not an array of shape {values.shape}")
    if not np.can_cast(values.dtype, np.float64, "same_kind"):
        raise TypeError(f"expected real numbers, not {values.dtype}")
    if type in FLOATS:
        return encode_floats(values, type)
    if type in INTEGER_RANGES:
        return encode_integers(values, type)
    types = ", ".join([*FLOATS, *INTEGER_RANGES])
    raise ValueError(f"type must be one of {types}, not {type!r}")
