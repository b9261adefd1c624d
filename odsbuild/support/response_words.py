"""The words of a response file (`@FILE`), as GCC, Clang and LLVM's tools split them on Unix."""

from __future__ import annotations

_SPACE = " \t\r\n"


def split_words(text: str) -> list[str] | None:
    """A backslash escapes any character, even in single quotes.

    None for an open quote or an empty word, on which those programs and their versions differ.
    """
    words: list[str] = []
    word: list[str] | None = None
    quote = ""
    characters = iter(text + "\n")
    for character in characters:
        if character in _SPACE and not quote:
            if word is not None:
                words.append("".join(word))
            word = None
            continue
        word = [] if word is None else word
        if character == "\\":
            word.append(next(characters))
        elif character == quote or (not quote and character in "'\""):
            quote = "" if quote else character
        else:
            word.append(character)
    return words if word is None and all(words) else None
