"""A join on the best kernel inside other languages' runtimes.

Each host joins twice, on a new thread each time: AMX permission, once granted, changes
the signal stack that every later thread needs.
"""

import shutil

from support import HERE, LIBRARY, WORK, check_join, need, run

JDBC_VERSION = "3.54.1.0"


def test_go(tmp_path):
    need("go")
    host = tmp_path / "host"
    build = ["go", "build", "-buildvcs=false", "-tags", "libsqlite3", "-o", host]
    run(*build, cwd=HERE / "hosts/go")
    check_join(host, LIBRARY, times=2)


def test_java():
    need("java", "mvn")
    driver = WORK / f"sqlite-jdbc-{JDBC_VERSION}.jar"
    if not driver.exists():
        artifact = f"-Dartifact=org.xerial:sqlite-jdbc:{JDBC_VERSION}"
        run(
            "mvn",
            "-q",
            "-B",
            "dependency:copy",
            artifact,
            f"-DoutputDirectory={WORK}",
            cwd=WORK,
        )
    check_join("java", "-cp", driver, HERE / "hosts/java/Host.java", LIBRARY, times=2)


def test_rust():
    need("cargo")
    crate = shutil.copytree(HERE / "hosts/rust", WORK / "rust", dirs_exist_ok=True)
    check_join("cargo", "run", "-q", "--", LIBRARY, cwd=crate, times=2)
