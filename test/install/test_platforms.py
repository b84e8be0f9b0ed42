"""Windows under Wine, and macOS as far as a cross compiler can tell."""

import re
import shutil
import sys

import pytest
from support import (
    AMALGAMATION,
    HERE,
    JOBS,
    WORK,
    best_kernel,
    conda,
    digests,
    need,
    run,
    sqlite_headers,
)

MINGW = "x86_64-w64-mingw32-gcc"
WINE_TESTS = ["exact_shapes", "exact_hostile", "exact_filters", "npsim", "read"]


@pytest.fixture(scope="module")
def windows_tcl():
    """Runs a test script on a build's DLL, in Tcl for Windows."""
    need("wine", MINGW)
    tcl = conda("windows", "--platform=win-64", "tk=8.6.13") / "Library"
    wine = {
        "WINEPREFIX": WORK / "wine",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=",  # or it offers to download them
    }

    def run_script(build, *script):
        command = ["wine", tcl / "bin/tclsh.exe", *script]
        return run(*command, KNNJOIN_BUILD=f"Z:{build}", KNNJOIN_INSTRUMENTED=1, **wine)

    yield run_script
    run("wineserver", "--wait", **wine)


@pytest.fixture(scope="module")
def mingw_build():
    need(MINGW)
    build = WORK / "mingw"
    flags = [f"CC={MINGW}", f"CPPFLAGS=-I{sqlite_headers()}", "CFLAGS=-O3 -Werror"]
    run("make", JOBS, f"BUILD={build}", *flags, "all", build / "kit.dll")
    return build


def check_dll(build, windows_tcl):
    dll = build / "knnjoin.dll"
    headers = run("x86_64-w64-mingw32-objdump", "-p", dll)
    assert set(re.findall(r"DLL Name: (\S+)", headers)) == {
        "KERNEL32.dll",
        "msvcrt.dll",
    }
    assert re.findall(r"^\t\[ *\d+\] (\w+)$", headers, re.MULTILINE) == [
        "sqlite3_knnjoin_init"
    ]
    # Whether a misaligned spill faults is luck, so look for the instruction.
    code = run("x86_64-w64-mingw32-objdump", "-d", dll)
    assert "vmovups" in code and not re.search(r"vmov(ap|dqa).*mm.*\(%r[sb]p\)", code)
    kernel = best_kernel().replace("amx", "avx512")
    assert windows_tcl(build, "test/digests.tcl", kernel).splitlines() == digests()


def test_wine(mingw_build, windows_tcl):
    check_dll(mingw_build, windows_tcl)
    for name in WINE_TESTS:
        assert " passed, 0 failed" in windows_tcl(mingw_build, f"test/{name}.test")


def test_wine_amalgamation(tmp_path, mingw_build, windows_tcl):
    flags = ["-O3", "-shared", "-static", "-pthread", f"-I{sqlite_headers()}"]
    run(MINGW, *flags, "-o", tmp_path / "knnjoin.dll", AMALGAMATION)
    shutil.copy(mingw_build / "kit.dll", tmp_path)
    check_dll(tmp_path, windows_tcl)


# Unlike clang, zig turns 512-bit registers off even in functions that ask for them.
@pytest.mark.parametrize(
    ("cpu", "model"), [("aarch64", "apple_m1"), ("x86_64", "core2+evex512")]
)
def test_macos_build_links(cpu, model):
    build = WORK / f"macos-{cpu}"
    compiler = f"CC={sys.executable} -m ziglang cc -target {cpu}-macos -mcpu={model}"
    flags = [
        f"CPPFLAGS=-I{sqlite_headers()}",
        "CFLAGS=-O0 -g0 -fno-sanitize=all -Werror",
        f"LDFLAGS={HERE / 'hosts/c/cpu_model.c'}",
    ]
    run(
        "make",
        "-s",
        JOBS,
        f"BUILD={build}",
        compiler,
        *flags,
        ZIG_GLOBAL_CACHE_DIR=WORK / "zig",
    )
    library = (build / "knnjoin.dylib").read_bytes()
    assert (
        library.startswith(b"\xcf\xfa\xed\xfe") and b"_sqlite3_knnjoin_init" in library
    )
