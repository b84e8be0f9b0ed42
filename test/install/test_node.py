"""The Node package, installed outside the checkout."""

import os
import shutil

import pytest
from support import BUILD, HERE, QUICK_BUILD, check_join, conda, repository, run


@pytest.fixture(scope="module")
def path_with_node():
    """node:sqlite needs a newer Node than many systems have."""
    return f"{conda('node', 'nodejs=24')}/bin{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def project(tmp_path, path_with_node, monkeypatch):
    monkeypatch.setenv("PATH", path_with_node)
    return shutil.copytree(HERE / "hosts/node", tmp_path / "project")


def test_install_from_archive(project):
    archive = run("npm", "pack", "--silent", "--pack-destination", project, BUILD=BUILD)
    run("npm", "install", "--ignore-scripts", f"./{archive}", cwd=project)
    check_join("node", "main.mts", cwd=project, times=2)
    run("node", "--test", "package.test.mts", cwd=project)
    strictly = ["--strict", "--noEmit", "--module", "nodenext", "--resolveJsonModule"]
    run("node_modules/.bin/tsc", *strictly, "main.mts", "package.test.mts", cwd=project)

    shutil.rmtree(project / "node_modules/sqlite-knnjoin/ext/node/lib")
    with pytest.raises(AssertionError, match="has no library for linux"):
        run("node", "-e", "require('sqlite-knnjoin').path()", cwd=project)


def test_install_from_git(project):
    url = f"git+{repository().as_uri()}"
    run("npm", "install", url, cwd=project, **QUICK_BUILD)
    check_join("node", "main.mts", cwd=project, times=2)
