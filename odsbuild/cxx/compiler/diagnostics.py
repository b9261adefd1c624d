"""The one parser of GCC's and Clang's messages. It reads English, and says when it meets anything else."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from odsbuild.cxx.text.regex import regex

# Where Clang places a message about a -D option. GCC gives such a one no line.
COMMAND_LINE = "<command line>"

_ESCAPE = rb"\x1b\[[\d;]*[mK]|\x1b\]8;;[^\a\x1b]*(?:\a|\x1b\\)"
_HEADLINE = regex(rb"(\S.*?):(?:(\d+):(?:(\d+):)?)? (?:fatal )?(error|warning|note|remark): (.*)")
# What leads up to a message: the chain of includes, and GCC's account of where it was.
_LEAD = regex(rb"In file included from | +(?:inlined )?from \S|(?:\S.*: )?(?:In|At) \S.*[:,]\Z|\S.*:\d+:   \S")
_TALLY = regex(rb"(?:(\d+) warnings?(?: and )?)?(?:\d+ errors?)? generated\.")
_CLOSING = regex(rb"compilation terminated.*|\S+: (?:all|some) warnings being treated as errors")
_FLAG = regex(r"\[(?:-Werror,)?-W(?:error=)?([\w+#-]+)=?(?:,[^\]]*)?\]\Z")
_GUTTER = regex(rb"(?:%s)*( *\d+)(?= \|)" % _ESCAPE)
# Clang ends a line's colour at the start of the next.
_LINE = regex(rb".*\n(?:\x1b\[0m)?|.+")
# How -fmessage-length indents the rest of a message. GCC may also break a line just inside brackets or quotes.
_WRAPPED = regex(rb"(?: {3}| {6})(?!\d* *\|)(\S.*)")
_IDLE_SPACE = regex("(?<=[\\[\u2018 ]) | (?=[\\]\u2019])")
_QUOTED = regex("['\u2018](.*?)['\u2019]")
_INSTANCE = regex(rb"(?m)[Ii]n instantiation of (.*?)(?: requested here|:)$")
_REQUEST = regex(rb"(?m)^(\S.*?):(\d+):(?:\d+:)? (?:note: in .* requested|  required from) here$")
_OF_DISUSE = regex(r"unused-(?:function|member-function|template|const-variable)|unneeded-.*")
_WORDS_OF_DISUSE = regex(r"^unused |\bnot (?:used|needed)\b")


def plain(printed: bytes) -> bytes:
    """The text without the escapes for colours and links."""
    return re.sub(_ESCAPE, b"", printed) if b"\x1b" in printed else printed


class Diagnostic:
    """One message. `lines` holds all of it as it was printed, with what leads up to it and its notes.

    If it has no place in a file, `line` is 0 and `path` names who speaks, such as the driver or `<command-line>`.
    """

    def __init__(self, headline: re.Match[bytes], lines: list[bytes]) -> None:
        self.lines = lines
        self.path, self.severity, self.text = map(os.fsdecode, headline.group(1, 4, 5))
        self.line, self.column = int(headline[2] or 0), int(headline[3] or 0)

    @property
    def flag(self) -> str:
        """The warning's option without -W, even if -Werror made an error of it. Nothing if it is not shown."""
        return found[1] if (found := _FLAG.search(self.text)) else ""

    @property
    def is_promoted(self) -> bool:
        return "[-Werror" in self.text

    @property
    def quoted(self) -> list[str]:
        """The names and other code that the text quotes."""
        return _QUOTED.findall(self.text)

    @property
    def is_in_macro(self) -> bool:
        return b"expansion of macro" in b"".join(self.lines)

    @property
    def noted_places(self) -> list[tuple[str, int]]:
        """The path and line of each of its notes."""
        notes = filter(None, map(_HEADLINE.fullmatch, plain(b"".join(self.lines)).split(b"\n")))
        return [(os.fsdecode(each[1]), int(each[2] or 0)) for each in notes if each[4] == b"note"]

    @property
    def instance(self) -> bytes:
        """The innermost template instance that it arose in, if any."""
        return found[1] if (found := _INSTANCE.search(plain(b"".join(self.lines)))) else b""

    @property
    def requester(self) -> tuple[str, int]:
        """The path and line of the outermost code that instantiated the template in which it arose, if any."""
        places = _REQUEST.findall(plain(b"".join(self.lines))) or [(b"", b"0")]
        return os.fsdecode(places[-1][0]), int(places[-1][1])

    @property
    def is_of_disuse(self) -> bool:
        """Whether it calls something outside a function unused. Clang's `unused-variable` may be that too."""
        if not self.flag:
            return bool(_WORDS_OF_DISUSE.search(self.text))
        return bool(_OF_DISUSE.fullmatch(self.flag)) or "defined but not used" in self.text


class Messages:
    """What a compiler printed on its standard error."""

    def __init__(self, printed: bytes) -> None:
        self.diagnostics: list[Diagnostic] = []
        # False if a line is no part of a diagnostic, as in another language or format, or from a wrapper.
        self.is_understood = True
        # The number in Clang's "N warnings generated.", or 0 without such a line.
        self.warning_count = 0
        lead: list[bytes] = []
        # Older Clangs quote a line of source with no gutter, so that only the caret below it tells what it is.
        lines = _LINE.findall(printed)
        unfinished: Diagnostic | None = None
        texts = [plain(line).rstrip(b"\n") for line in lines]
        for line, text, following in zip(lines, texts, [*texts[1:], b""], strict=False):
            is_quotation = b"^" in following and not following.strip(b" \t~^")
            headline = None if is_quotation else _HEADLINE.fullmatch(text)
            wrapped = None if is_quotation else _WRAPPED.fullmatch(text)
            if wrapped and unfinished and not unfinished.flag:
                unfinished.text = _IDLE_SPACE.sub("", f"{unfinished.text} {os.fsdecode(wrapped[1])}")
                unfinished.lines.append(line)
                continue
            unfinished = None
            if count := _TALLY.fullmatch(text):
                self.warning_count += int(count[1] or 0)
            elif headline and (headline[4] != b"note" or not self.diagnostics):
                self.diagnostics.append(unfinished := Diagnostic(headline, [*lead, line]))
                lead = []
            elif not headline and not is_quotation and _LEAD.match(text):
                lead.append(line)
            elif self.diagnostics:
                self.diagnostics[-1].lines += [*lead, line]
                lead = []
                if text[:1].strip() and not (headline or is_quotation or _CLOSING.fullmatch(text)):
                    self.is_understood = False
            elif text.strip():
                self.is_understood = False
        # A place in some other format would pass for the name of a speaker.
        self.is_understood &= not lead and not any(
            re.search(r":\d", each.path) for each in self.diagnostics if not each.line
        )

    @property
    def is_classified(self) -> bool:
        """Whether it is understood, and all that may be a warning of a line in a file shows its option."""
        located = (each for each in self.diagnostics if each.line and each.path != COMMAND_LINE and not each.flag)
        return self.is_understood and not any(each.severity == "warning" or each.is_of_disuse for each in located)

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]


def as_printed(diagnostics: list[Diagnostic], warning_count: int) -> bytes:
    """The text of those diagnostics, with Clang's closing line unless the count is 0."""
    tally = b"%d warning%s generated.\n" % (warning_count, b"s" * (warning_count > 1)) if warning_count else b""
    return b"".join(line for diagnostic in diagnostics for line in diagnostic.lines) + tally


def relocated(printed: bytes, prefix: str, origin_of: Callable[[str, int], tuple[str, int]]) -> bytes:
    """The text with each place in a path that starts with `prefix` replaced by its origin, in the gutters too.

    `origin_of` takes a path and a line, which is 0 where the path stands alone. Resolved paths stay resolved.
    """
    place = re.compile(rb"(%s)([^:\x1b\n]*)(?::(\d+))?(?=[:,\x1b])" % _either_spelling(prefix))

    def path_in(found: re.Match[bytes]) -> str:
        return prefix + os.fsdecode(found[2])

    def origin_in(found: re.Match[bytes]) -> bytes:
        path, number = origin_of(path_in(found), int(found[3] or 0))
        path = path if found[1] == os.fsencode(prefix) else os.path.realpath(path)
        return os.fsencode(f"{path}:{number}" if found[3] else path)

    lines, quoted_path = [], ""
    for line in printed.split(b"\n"):
        if gutter := _GUTTER.match(line):
            if quoted_path:
                number = b"%*d" % (len(gutter[1]), origin_of(quoted_path, int(gutter[1]))[1])
                line = line[: gutter.start(1)] + number + line[gutter.end() :]
        else:
            if not plain(line).startswith(b" "):
                headline = _HEADLINE.fullmatch(plain(line))
                found = place.match(headline[1] + b":") if headline else None
                quoted_path = path_in(found) if found else ""
            line = place.sub(origin_in, line)
        lines.append(line)
    return b"\n".join(lines)


def without_includes_from(printed: bytes, directory: str) -> bytes:
    """The text with the files in that directory left out of each chain of includes."""
    step = rb"(?:%s)*(?:%s)/.*:\d+(?:%s)*" % (_ESCAPE, _either_spelling(directory), _ESCAPE)
    # Clang gives each step a sentence, and GCC lists them in one.
    return re.sub(rb"In file included from %s:\n|%s,\n +from " % (step, step), b"", printed)


def without_forced_include(printed: bytes, directory: str) -> bytes:
    """The text less the step that seems to include a precompiled header in that directory, in each chain."""
    step = rb"(?:%s)*%s/.*:\d+(?:%s)*" % (_ESCAPE, re.escape(os.fsencode(directory)), _ESCAPE)
    by_clang = rb"^In file included from .*\n(?=In file included from %s)" % step
    return re.sub(
        rb"(?m)%s|(%s),\n +from .*<command-line>.*?(?=:$)" % (by_clang, step), lambda found: found[1] or b"", printed
    )


def first_error_line(printed: bytes) -> str:
    """The headline of the first error, or else the first line."""
    errors = (f"{each.path}{f':{each.line}' if each.line else ''}: {each.text}" for each in Messages(printed).errors)
    return next(errors, os.fsdecode(plain(printed)).strip().partition("\n")[0])


def _either_spelling(path: str) -> bytes:
    """A pattern for a path as it was given, or as -fdiagnostics-absolute-paths resolves it."""
    resolved = os.path.realpath(path) + "/" * path.endswith("/")
    return b"|".join(re.escape(os.fsencode(each)) for each in (resolved, path))
