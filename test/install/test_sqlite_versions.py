"""The SQL tests on the oldest SQLite that is supported, and on the newest."""

import os
import re

import pytest
from support import BUILD, HERE, conda, run

OLDEST = "3.37.0"


@pytest.mark.parametrize("name", ["oldest", "newest"])
def test_suite(tmp_path, name):
    folder = conda(
        f"sqlite-{name}", f"sqlite={OLDEST}" if name == "oldest" else "sqlite"
    )
    preload = [folder / "lib/libsqlite3.so.0"]
    if name == "oldest":
        preload.append(tmp_path / "absent.so")
        run("cc", "-shared", "-fPIC", "-o", preload[-1], HERE / "hosts/c/old_sqlite.c")
    environment = {
        "LD_PRELOAD": ":".join(map(str, preload)),
        "KNNJOIN_BUILD": BUILD,
        "PATH": f"{folder}/bin:{os.environ['PATH']}",
    }

    (tmp_path / "version.tcl").write_text(
        "package require sqlite3; puts [sqlite3 -version]"
    )
    version = run("tclsh", tmp_path / "version.tcl", **environment)
    assert version == run(folder / "bin/sqlite3", "--version").split()[0]
    # Time and memory do not depend on the version, so leave out what measures them.
    report = run("tclsh", "test/run.tcl", KNNJOIN_INSTRUMENTED=1, **environment)
    assert re.search(r"^[1-9]\d* passed, 0 failed", report, re.MULTILINE)
