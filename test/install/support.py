"""What the tests of installing share: paths, commands, and one join with its answer."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("KNNJOIN_BUILD", ROOT / "build")).resolve()
WORK = BUILD / "install"  # kept between runs
LIBRARY = BUILD / "knnjoin.so"
AMALGAMATION = BUILD / "amalgamation/knnjoin.c"
JOBS = f"-j{os.cpu_count()}"

# For builds that test the packaging and not the code.
QUICK_BUILD = {"CFLAGS": "-O0"}

KERNEL_FLAGS = {
    "amx": "amx_int8",
    "avx512": "avx512_vnni",
    "avx2": "avx2",
    "neon": "asimd",
}


def run(*command: object, cwd: Path = ROOT, **environment: object) -> str:
    """The command's output. It runs as from a shell, not under this make."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("MAKE")}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=inherited | {name: str(value) for name, value in environment.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def conda(name: str, *packages: str) -> Path:
    """A folder with these packages of conda-forge."""
    need("micromamba")
    folder = WORK / name
    if not (folder / "complete").exists():
        create = ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge"]
        run(*create, *packages, CONDA_OVERRIDE_WIN=10)
        (folder / "complete").touch()
    return folder


@cache
def sqlite_headers() -> Path:
    """A folder with only these, for cross compilers."""
    folder = WORK / "include"
    folder.mkdir(exist_ok=True)
    for name in ("sqlite3.h", "sqlite3ext.h"):
        shutil.copy2(Path("/usr/include", name), folder)
    return folder


def exports(library: Path) -> list[str]:
    return run("nm", "-D", "--defined-only", "-j", library).split()


@cache
def digests(build: Path = BUILD) -> list[str]:
    """Hashes of many joins by the library in `build`, bit for bit."""
    if not (build / "kit.so").exists():
        shutil.copy(BUILD / "kit.so", build)
    return run("tclsh", "test/digests.tcl", KNNJOIN_BUILD=build).splitlines()


@cache
def repository() -> Path:
    """A git repository of the tree as it stands, committed or not."""
    folder = WORK / "repository"
    shutil.rmtree(folder, ignore_errors=True)
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard")
    for name in listed.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "-A"], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *command, cwd=folder)
    return folder


def best_kernel() -> str:
    flags = Path("/proc/cpuinfo").read_text().split()
    return next((k for k, flag in KERNEL_FLAGS.items() if flag in flags), "portable")


@cache
def sample_join() -> tuple[list[str], list[str]]:
    """Arguments for a host (a database and queries), and the lines it should print.

    The join is large enough to ask for AMX.
    """
    rows = np.random.default_rng(1).integers(-9, 10, (3000, 512)).astype(np.float32)
    squares = (rows**2).sum(1)[:, None] + (rows**2).sum(1) - 2 * rows @ rows.T
    np.fill_diagonal(squares, np.inf)
    nearest = np.argsort(squares, kind="stable")[:, :3]
    checksum = (nearest * [1, 2, 3] * np.arange(len(rows))[:, None]).sum()
    file = WORK / "sample.db"
    file.unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("CREATE TABLE t(id INTEGER PRIMARY KEY, v BLOB)")
        db.executemany("INSERT INTO t VALUES (?, ?)", enumerate(map(bytes, rows)))
    queries = [
        "SELECT sum(r_id * s_id * rank) FROM knn_join('t', 't', 3, 'threads=2')",
        "SELECT json_extract(knn_stats(), '$.kernel')",
    ]
    return [str(file), *queries], [str(checksum), best_kernel()]


def check_join(*host: object, cwd: Path = ROOT, times: int = 1) -> None:
    arguments, expected = sample_join()
    assert run(*host, *arguments, cwd=cwd).split() == expected * times
