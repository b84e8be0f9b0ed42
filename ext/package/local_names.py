"""Give one C file's private names a suffix, so that it can share a file with others.

This is no C parser. It knows declarations as this project writes them, and a name
that it misjudges shows up as a compiler error in the amalgamation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

TOKEN = re.compile(
    r"""/\*.*?\*/ | //[^\n]* | \#\s*include[^\n]* | \\\n
      | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | \.?\d[\w.]* | \w+ | -> | \n | \S""",
    re.VERBOSE | re.DOTALL,
)
NAME = re.compile(r"[A-Za-z]\w*")
SHARED = re.compile(r"knn_|KNN_|sqlite3")
TAGS = ("struct", "union", "enum")
CLOSERS = (")", "]", "}")


@dataclass(frozen=True)
class Token:
    text: str
    end: int
    in_directive: bool


def tokens_of(text: str) -> list[Token]:
    found = []
    in_directive = False
    for match in TOKEN.finditer(text):
        word = match[0]
        in_directive = word != "\n" and (in_directive or word.startswith("#"))
        if not word.startswith(("/*", "//", "\n", "\\")):
            found.append(Token(word, match.end(), in_directive))
    return found


def macros_of(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"^#\s*define (\w+)", text, re.MULTILINE)))


def opened_by(before: list[str], bracket: str) -> str:
    """What a bracket opens: a struct, union or enum, or else just itself."""
    tags = [word for word in before if word in TAGS]
    return tags[0] if bracket == "{" and tags else bracket


def declarations(tokens: list[Token]) -> Iterator[tuple[Token, bool]]:
    """Yield each name declared at file scope or in a struct, and whether a member."""
    code = [token for token in tokens if not token.in_directive]
    words = ["", "", *(token.text for token in code), "", ""]
    inside: list[str] = []
    in_initialiser = False
    for i, token in enumerate(code, 2):
        word, before, after = words[i], words[i - 2 : i], words[i + 1 : i + 3]
        if word in ("(", "[", "{"):
            inside.append(opened_by(before, word))
        elif word in CLOSERS:
            inside.pop()
        elif word in ("=", ";", ",") and not inside:
            in_initialiser = word == "="
        elif NAME.fullmatch(word):
            pointer = before == ["(", "*"] and after == [")", "("]
            scope = inside[:-1] if pointer else inside
            if scope[-1:] in (["struct"], ["union"]):
                if pointer or after[0] in (";", ",", "[", ":"):
                    yield token, True
            elif scope == ["enum"]:
                if before[1] in ("{", ","):
                    yield token, False
            elif not scope and not in_initialiser:
                tag = before[1] in TAGS and after[0] == "{"
                plain = after[0] in ("(", "[", "=", ";", ",") and after != ["(", "*"]
                if pointer or tag or plain or is_vector_typedef(words, i):
                    yield token, False


def is_vector_typedef(words: list[str], i: int) -> bool:
    return words[i - 2] == "typedef" and words[i + 1] == "__attribute__"


def suffix_local_names(text: str, suffix: str) -> str:
    tokens = tokens_of(text)
    declared = list(declarations(tokens))
    members = {token for token, is_member in declared if is_member}
    local = {token.text for token, is_member in declared if not is_member}
    local = {name for name in local if not SHARED.match(name)} - set(macros_of(text))
    ends = [
        token.end
        for previous, token in zip(tokens, tokens[1:], strict=False)
        if token.text in local
        and token not in members
        and previous.text not in (".", "->", "#")
    ]
    bounds = zip([0, *ends], [*ends, len(text)], strict=True)
    return suffix.join(text[start:end] for start, end in bounds)
