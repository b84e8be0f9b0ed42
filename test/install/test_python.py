"""The Python package: installing it outside the checkout, loading, and vectors."""

import sqlite3
import sys
import zipfile

import apsw
import knnjoin
import numpy as np
import pytest
from support import QUICK_BUILD, check_join, repository, run

HOST = """
import sqlite3, sys, knnjoin
assert knnjoin.path().startswith(sys.prefix)
db = sqlite3.connect(sys.argv[1])
knnjoin.load(db)
for query in sys.argv[2:]:
    print(*db.execute(query).fetchone())
"""


def install(folder, package):
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", package, cwd=folder, **QUICK_BUILD)
    return python


def test_install_from_archive(tmp_path):
    # This makes the source archive, and the wheel from that.
    run(sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, **QUICK_BUILD)
    (wheel,) = tmp_path.glob("sqlite_knnjoin-*-py3-none-linux_*.whl")
    assert "knnjoin/py.typed" in zipfile.ZipFile(wheel).namelist()
    python = install(tmp_path, wheel)
    check_join(python, "-c", HOST, cwd=tmp_path)
    with pytest.raises(AssertionError, match=r"with its \[distributed\] extra"):
        run(python, "-c", "import knnjoin.distributed", cwd=tmp_path)


def test_install_from_git(tmp_path):
    python = install(tmp_path, f"git+{repository().as_uri()}")
    check_join(python, "-c", HOST, cwd=tmp_path)


@pytest.fixture
def db():
    connection = sqlite3.connect(":memory:")
    knnjoin.load(connection)
    yield connection
    connection.close()


@pytest.mark.parametrize("connect", [sqlite3.connect, apsw.Connection])
def test_load_leaves_loading_as_it_was(connect):
    db = connect(":memory:")
    db.enable_load_extension(False)
    knnjoin.load(db)
    assert list(db.execute("SELECT knn_distance('[3]', '[7]')")) == [(4.0,)]
    with pytest.raises(Exception, match="not authorized"):
        db.load_extension(knnjoin.path())
    db.enable_load_extension(True)
    knnjoin.load(db)
    db.load_extension(knnjoin.path())


def test_load_names_a_wrong_argument():
    with pytest.raises(TypeError, match="connection, not str"):
        knnjoin.load("file.db")


def test_python_that_cannot_load_says_what_to_do():
    class Limited(sqlite3.Connection):
        load_extension = property()

    with pytest.raises(sqlite3.NotSupportedError, match="pip install apsw"):
        knnjoin.load(Limited(":memory:"))


def floats():
    """Steps of 2^-12 meet the ties of both short types."""
    random = np.random.default_rng(1)
    steps = random.integers(-8192, 8192, 50_000) / 4096
    return np.ldexp(steps, random.integers(-140, 14, len(steps))).astype(np.float32)


@pytest.mark.parametrize(
    ("type", "values"),
    [
        *((type, floats()) for type in ("f32", "f64", "f16", "bf16")),
        ("i8", np.array([-128, 0, 127])),
        ("u8", np.array([0.0, 255.0])),
        ("bit", np.array([1, 0, 0, 1, 1, 1, 0, 0, 0, 1], bool)),
    ],
)
def test_vector_gives_the_bytes_of_knn_vector(db, type, values):
    sql = "SELECT knn_vector(?, ?)"
    (expected,) = db.execute(sql, (values.astype("<f4").tobytes(), type)).fetchone()
    assert knnjoin.vector(values, type) == expected


def test_vector_takes_any_layout():
    expected = np.array([1, 3], "<f4").tobytes()
    assert knnjoin.vector(np.array([[1, 2], [3, 4]], ">f8")[:, 0]) == expected
    assert knnjoin.vector([1, 3]) == expected


def test_bf16_is_rounded_once():
    assert knnjoin.vector([1 + 2**-8 + 2**-40], "bf16") == b"\x81\x3f"


@pytest.mark.parametrize(
    ("values", "type", "message"),
    [
        ([0, np.nan], "f32", "element 1 is nan"),
        ([0, 7e4], "f16", "element 1 is 70000.0, which type f16 cannot hold"),
        ([0.5], "i8", "element 0 is 0.5"),
        ([256], "u8", "element 0 is 256"),
        ([2], "bit", "element 0 is 2"),
        ([[1], [2]], "f32", r"shape \(2, 1\)"),
        ([1j], "f32", "real numbers"),
        (["1"], "f32", "real numbers"),
        ([1], "float", "type must be one of f32"),
    ],
)
def test_vector_refuses(values, type, message):
    with pytest.raises((ValueError, TypeError), match=message):
        knnjoin.vector(values, type)
