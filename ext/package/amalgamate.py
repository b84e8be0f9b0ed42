"""Write the extension as one C file: amalgamate.py OUTPUT SOURCE...

A header with an include guard appears where it is first needed. One without is a
template, and becomes part of each file that includes it. Each file's private names
get a suffix, and its macros end with it.
"""

import re
import sys
from pathlib import Path

from local_names import macros_of, suffix_local_names

ROOT = Path(__file__).resolve().parents[2]
OWN_INCLUDE = re.compile(r'#include "(.*?)".*')
GUARD = re.compile(r"^#ifndef (\w+_H)\n#define \1$", re.MULTILINE)


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def header(name: str) -> str:
    path = ROOT / "include" / name
    return read(path if path.exists() else ROOT / "ext" / name)


def with_templates(text: str) -> str:
    def replacement(include: re.Match[str]) -> str:
        body = header(include[1])
        return include[0] if GUARD.search(body) else with_templates(body)

    return OWN_INCLUDE.sub(replacement, text)


def with_headers(text: str, seen: set[str], depth: int = 0) -> str:
    """A header met under an #if may be skipped by the compiler, so it is not `seen`."""
    lines = []
    for line in text.splitlines():
        depth += line.startswith("#if") - line.startswith("#endif")
        if not (include := OWN_INCLUDE.match(line)):
            lines.append(line)
        elif include[1] not in seen:
            known = seen if depth == 0 else seen.copy()
            known.add(include[1])
            lines.append(with_headers(header(include[1]), known, depth=-1))
    return "\n".join(lines)


def section(source: Path, seen: set[str]) -> str:
    text = with_templates(read(source))
    suffix = "__" + "_".join(source.with_suffix("").parts[1:])
    own_macros = [name for name in macros_of(text) if not name.startswith("SQLITE_")]
    body = with_headers(suffix_local_names(text, suffix), seen)
    endings = "".join(f"#undef {name}\n" for name in own_macros)
    return f"\n/******** {source.as_posix()} ********/\n{body}\n{endings}"


def place(source: Path) -> tuple[bool, int, Path]:
    """The entry point goes first, and windows.h last: it takes words such as `near`."""
    return "<windows.h>" in read(source), len(source.parts), source


def amalgamation(sources: list[Path]) -> str:
    seen: set[str] = set()
    code = "".join(section(source, seen) for source in sorted(sources, key=place))
    code = re.sub(
        r"(#include <.*\n)+", r"KNN_END_HIDDEN\n\g<0>KNN_BEGIN_HIDDEN\n", code
    )
    # In quotes, it is also found beside the amalgamation.
    code = code.replace("<sqlite3ext.h>", '"sqlite3ext.h"')
    licence = read(ROOT / "LICENSE")
    prologue = header("package/prologue.h")
    return f"{prologue}\n/*\n{licence}*/\n\nKNN_BEGIN_HIDDEN\n{code}\nKNN_END_HIDDEN\n"


if __name__ == "__main__":
    output, *inputs = map(Path, sys.argv[1:])
    output.write_text(amalgamation(inputs), encoding="utf-8")
