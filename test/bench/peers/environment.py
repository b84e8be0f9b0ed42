"""Settings that give a peer our threads and the best code for an instruction set."""

import os
from pathlib import Path

from benchlib.paths import CACHE
from benchlib.timing import THREADS

MKL_PYTHON = CACHE / "mkl/bin/python"

# OpenBLAS is told its core type, as FAISS's copy takes a newer CPU for a very old one.
_INSTRUCTIONS = {
    "avx2": {
        "OPENBLAS_CORETYPE": "Haswell",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "FAISS_SIMD_LEVEL": "AVX2",
        "FAISS_OPT_LEVEL": "AVX2",
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "",
    },
    "avx512": {"OPENBLAS_CORETYPE": "SkylakeX"},
}


def instruction_set(kernel: str) -> str:
    """What peers may use beside our forced `kernel`; the CPU's best if it is empty."""
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx512vl" in flags and kernel != "avx2":
        return "avx512"
    return "avx2" if "avx2" in flags else "native"


def environment(kernel: str = "", mkl: bool = False) -> dict[str, str]:
    """For `child.call`: the libraries read these only as they load."""
    values = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    values |= _INSTRUCTIONS.get(instruction_set(kernel), {})
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        values[f"{library}_NUM_THREADS"] = str(THREADS)
    if mkl:
        values["LD_PRELOAD"] = str(CACHE / "mkl_any_cpu.so")
    return values
