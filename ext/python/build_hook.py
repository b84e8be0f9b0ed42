"""Compile the extension and put it in the wheel."""

import os
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

NEEDS = (
    "knnjoin could not be compiled. It needs make, gcc or clang, and SQLite's headers"
    " (apt install make gcc libsqlite3-dev, or brew install sqlite)."
)


class CompileExtension(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install imports from the tree, so that is where the library goes.
        folder = Path(self.root, "ext/python/knnjoin/lib")
        command = ["make", "-s", f"-j{os.cpu_count() or 1}", "bundle"]
        environment = {**os.environ, "INTO": str(folder)}
        try:
            subprocess.run(command, cwd=self.root, env=environment, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise RuntimeError(NEEDS) from error
        # The library does not link to Python. Only auditwheel can vouch for manylinux.
        portable = ("manylinux", "musllinux")
        platform = next(tag for tag in platform_tags() if not tag.startswith(portable))
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["artifacts"].append("/ext/python/knnjoin/lib")
