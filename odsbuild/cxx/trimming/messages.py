"""Reads the messages of a sliced compile: whether the slices may have caused them, and what they would be without."""

from __future__ import annotations

import os

from odsbuild.cxx.compiler.diagnostics import Messages, plain, relocated, without_includes_from
from odsbuild.cxx.slicing.header import STAND_IN, HeaderDeclaration
from odsbuild.cxx.store.state import STATE_DIRECTORY
from odsbuild.cxx.text.words import words
from odsbuild.cxx.trimming.choice import SliceSet
from odsbuild.support.disk import Disk


class SlicedMessages:
    """What the compiler printed, given those slices."""

    def __init__(self, printed: bytes, chosen: SliceSet) -> None:
        self._printed = printed
        self._messages = Messages(printed)
        self._chosen = chosen

    def may_blame_slices(self, source: str) -> bool:
        """Whether the file might compile with the whole headers. Messages in another language leave that open."""
        errors = self._messages.errors
        generated = tuple(header.spelling for header in self._chosen.headers)
        if not errors or any(STATE_DIRECTORY in each.path or each.path.endswith(generated) for each in errors):
            return True
        if STAND_IN.encode() in plain(self._printed) and any("ambiguous" in each.text for each in errors):
            return True
        named = words(os.fsencode(" ".join(name for each in errors for name in each.quoted))) - self._chosen.usage.names
        return any(not named.isdisjoint(each.triggers) for each in self._dropped(named)) or self.miss_a_user(source)

    def miss_a_user(self, source: str, is_shard: bool = False) -> bool:
        """Whether they call a thing unused that a declaration which was left out may use.

        That can use whatever stands ahead of it without naming it, as through an operator or a template.
        What a shard says of its own copies does not count, since the rest of its file speaks for those.
        """
        headers, last_line = self._chosen.text_ahead()
        unused = []
        for each in self._messages.diagnostics:
            if each.quoted and not (is_shard and each.path == source):
                is_ahead = each.line < last_line if each.path == source else os.path.abspath(each.path) in headers
                if each.is_of_disuse and is_ahead:
                    return True
                # Clang says the same of a local variable.
                if each.is_of_disuse or (is_ahead and each.flag.startswith("unused-")):
                    unused.append(each.quoted[0].partition("(")[0].rpartition("::")[2].rpartition(" ")[2])
        names = words(os.fsencode(" ".join(unused)))
        # Without its option, a warning may be of a macro too.
        flags = {each.flag for each in self._messages.diagnostics if each.flag or each.is_of_disuse}
        is_of_macro = not flags.isdisjoint(("unused-macros", ""))
        return is_of_macro or any(not names.isdisjoint(words(each.text)) for each in self._dropped(names))

    def with_real_locations(self, slices_directory: str, parts_directory: str, disk: Disk) -> bytes:
        """The messages with each place in a part turned into its place in the generated header."""

        def origin_of(path: str, line: int) -> tuple[str, int]:
            for header, made in self._chosen.slices.items():
                if kept := made.kept.get(path[len(parts_directory) + 1 :]):
                    original = (disk.read(header.path) or b"").decode("latin-1").split("\n")
                    return header.path, _line_numbers(kept, original).get(line, line)
            return path, line

        return relocated(without_includes_from(self._printed, slices_directory), parts_directory, origin_of)

    def _dropped(self, names: set[str]) -> list[HeaderDeclaration]:
        """The declarations that were left out of the headers that hold one of the names."""
        dropped = []
        for parsed in (header.parsed for header in self._chosen.headers if names):
            if not names.isdisjoint(parsed.vocabulary.split()):
                keeps = self._chosen.usage.selector(parsed)
                dropped += [each for section in parsed.sections for each in section.declarations if not keeps(each)]
        return dropped


def _line_numbers(kept: list[HeaderDeclaration], original: list[str]) -> dict[int, int]:
    """For each line of a part, its number in the header."""
    numbers = {}
    here = 2  # after the part's heading
    for each in kept:
        here += bool(each.namespace)
        there = each.first_line
        for line in each.text.split("\n"):
            while each.first_line < there < each.last_line and original[there - 1] != line:
                there += 1  # a comment that was left out
            numbers[here] = there
            here, there = here + 1, there + 1
        here += bool(each.namespace)
    return numbers
