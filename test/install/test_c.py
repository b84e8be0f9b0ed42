"""make install, the static library and the amalgamation."""

import shlex
import shutil

import pytest
from support import (
    AMALGAMATION,
    BUILD,
    HERE,
    JOBS,
    LIBRARY,
    check_join,
    digests,
    exports,
    run,
    sample_join,
)

HOST = HERE / "hosts/c/main.c"


def test_one_exported_symbol():
    assert exports(LIBRARY) == ["sqlite3_knnjoin_init"]


def test_install_link_and_uninstall(tmp_path):
    stage, prefix = tmp_path / "staging area", tmp_path / "my prefix"
    make = ["make", JOBS, f"BUILD={BUILD}", f"PREFIX={prefix}"]
    run(*make, "install", f"DESTDIR={stage}")
    assert not prefix.exists()
    shutil.move(f"{stage}{prefix}", prefix)

    def pkg_config(*what):
        return run(
            "pkg-config", *what, "knnjoin", PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
        )

    flags = shlex.split(pkg_config("--cflags", "--libs"))
    run("cc", "-o", tmp_path / "host", HOST, *flags)
    check_join(tmp_path / "host")
    # Only column metadata can tell that the query reads the same rows as the name.
    twins = "SELECT sum(r_id = s_id) FROM knn_join('SELECT * FROM t LIMIT 9', 't', 1)"
    assert run(tmp_path / "host", sample_join()[0][0], twins) == "0"

    load = f".load '{pkg_config('--variable=extension')}'"
    version = run("sqlite3", "-cmd", load, ":memory:", "SELECT knn_version()")
    assert version == pkg_config("--modversion")

    run(*make, "uninstall")
    assert not [path for path in prefix.rglob("*") if path.is_file()]


def build_alone(folder, *compiler):
    shutil.copy(AMALGAMATION, folder)
    plain = "-shared -fPIC -pthread -o knnjoin.so knnjoin.c -lm"
    run(*compiler, *plain.split(), "-Wall", "-Wextra", "-Werror", cwd=folder)
    return folder / "knnjoin.so"


@pytest.mark.parametrize("compiler", ["gcc -O3 -ffp-contract=fast", "clang -O3"])
def test_amalgamation(tmp_path, compiler):
    library = build_alone(tmp_path, *compiler.split())
    assert exports(library) == ["sqlite3_knnjoin_init"]
    assert digests(tmp_path) == digests()
    check_join("sqlite3", "-cmd", f".load {library}")


def test_amalgamation_links_into_a_program(tmp_path):
    sources = [HOST, AMALGAMATION, f"-I{AMALGAMATION.parent}", "-DSQLITE_CORE"]
    run("cc", "-o", tmp_path / "host", *sources, "-lsqlite3", "-pthread", "-lm")
    assert (
        run(tmp_path / "host", ":memory:", "SELECT knn_distance('[3]', '[7]')") == "4.0"
    )


def test_flags_that_would_change_answers_are_refused(tmp_path):
    with pytest.raises(AssertionError, match="without -ffast-math"):
        run("gcc", "-Ofast", "-E", "-o", tmp_path / "unused", AMALGAMATION)
    library = build_alone(tmp_path, "clang", "-O1", "-ffp-contract=fast")
    try:
        assert digests(tmp_path) == digests(), f"{library} loads"
    except AssertionError as error:
        assert "without -ffp-contract=fast" in str(error)
