"""Call a function in a new process, with its own interpreter or environment.

Arguments and results travel as JSON.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any


def call(
    function: str,
    *arguments: object,
    python: Path | str = sys.executable,
    environment: Mapping[str, str] | None = None,
) -> Any:
    """Return `function(*arguments)`, where `function` is `module.name`."""
    command = [str(python), "-m", __name__, function, json.dumps(arguments)]
    folder = Path(__file__).parents[1]
    return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


def _serve(function: str, arguments: str) -> None:
    # Whatever a library prints must stay out of the result.
    with os.fdopen(os.dup(1), "w") as result:
        os.dup2(2, 1)
        module, _, name = function.rpartition(".")
        json.dump(getattr(import_module(module), name)(*json.loads(arguments)), result)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
