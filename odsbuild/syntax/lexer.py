"""The one TableGen lexer.

A token is its own text, and its first characters tell its kind: `"` a string, `[{` a code block, `$` a variable,
`!` an operator. Comments and white space are dropped. Wherever dropped text could make tblgen fail, this fails too:
equal tokens must mean an equal result.
"""

from __future__ import annotations

import os
import re

from odsbuild.support.disk import Disk
from odsbuild.support.errors import UsageError
from odsbuild.syntax.preprocessor import Preprocessor, source_disk
from odsbuild.syntax.source import Source, TableGenError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.syntax.preprocessor import Stop

# tblgen takes the byte 0xff for the end of the file here.
_DIRECTIVE = r"\#(ifdef|ifndef|else|endif|define)(?=[ \t\r\n\xff]|/[/*])"
# A repeated group is made atomic with (?>...), never possessive: Python before 3.11.5 matches those wrongly.
_TOKEN = re.compile(
    r"""
    [ \t\r\n]*+ (?> (?: (?: //[^\r\n]*+ | /\* (?>(?:[^*/\0]++|\*(?!/)|/(?!\*))*) \*/ ) [ \t\r\n]*+ )* )
    (
        (?!include\b) [A-Za-z_]\w*+
      | [\]{}()<>:;,=?]
      | " (?>(?:[^"\\\r\n]++|\\[\\'"tn])*) "
      | \[ (?!\{)
      | \[\{ (?>(?:[^}]++|\}[^\]])*) \}\]
      | \$[A-Za-z_]\w*+
      | ![A-Za-z]++
      | \# (?! (?:ifdef|ifndef|else|endif|define) (?:[ \t\r\n]|/[/*]) )
      | 0x[0-9a-fA-F]++ | 0b[01]++ | \d++(?=x[0-9a-fA-F]|b[01]) | \d\w*+
      | [+-]\d*+
      | \.\.\. | \.(?!\.)
    )?
    """,
    re.VERBOSE | re.ASCII,
)
_DIRECTIVE_WORD = re.compile(_DIRECTIVE)
_MACRO_NAME = re.compile(r"[ \t]*+([A-Za-z_]\w*+)?", re.ASCII)
_COMMENT_MARK = re.compile(r"/\*|\*/|\0")
_BLANKS = re.compile(r"[ \t]*+")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
_STRING_PREFIX = re.compile(r'"(?:[^"\\\r\n]++|\\[\\\'"tn])*')
_SKIPPED_LINES = re.compile(r"(?:[ \t\r\n]*+(?!\#|/\*)[^\n]++)*[ \t\r\n]*+")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t"}
_UTF8_BOM = "\xef\xbb\xbf"


class Run:
    """The live tokens of one source between two directives, and the offset of each."""

    __slots__ = ("offsets", "redefines", "source", "stop", "tokens")

    def __init__(self, source: Source, tokens: list[str], offsets: list[int], stop: Stop) -> None:
        self.source = source
        self.tokens = tokens
        self.offsets = offsets
        self.stop = stop
        self.redefines = False  # whether it ends at a #define of a macro that was defined already


def string_value(token: str) -> str:
    """The text of a string or code token, still one character per byte."""
    if token[0] == "[":
        return token[2:-2]
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), token[1:-1])


def _match(pattern: re.Pattern[str], text: str, offset: int) -> re.Match[str]:
    match = pattern.match(text, offset)
    assert match is not None, "these patterns also match nothing"
    return match


def lex_run(source: Source, start: int) -> Run:
    """Lex from `start` to the next include or directive, or to the end."""
    text = source.text
    tokens: list[str] = []
    offsets: list[int] = []
    at = start
    while True:
        for match in _TOKEN.finditer(text, at):
            token = match[1]
            if token is None:
                at = match.end()
                break
            tokens.append(token)
            offsets.append(match.start(1))
        if at == len(text):
            return Run(source, tokens, offsets, ("end", "", at, at))
        if text.startswith("/*", at):
            at = _end_of_comment(source, at)
        elif text.startswith("include", at):
            return Run(source, tokens, offsets, _include(source, at + len("include")))
        elif text[at] != "#":
            raise _stray_text(source, at)
        elif _is_first_on_line(source, offsets[-1] + len(tokens[-1]) if tokens else start, at):
            return Run(source, tokens, offsets, _directive(source, at))
        else:
            tokens.append("#")
            offsets.append(at)
            at += 1


def skip_branch(source: Source, start: int) -> Stop:
    """Find the `#else` or `#endif` that ends skipped text, which is read by line and not by token."""
    text = source.text
    nested: list[str] = []
    at = start
    while (at := _match(_SKIPPED_LINES, text, at).end()) < len(text):
        if text.startswith("/*", at):
            at = _end_of_comment(source, at)
            continue
        word = _DIRECTIVE_WORD.match(text, at)
        if word is None or word[1] == "define":
            line_end = text.find("\n", at)
            at = len(text) if line_end < 0 else line_end
            continue
        kind, _, directive_offset, at = stop = _directive(source, at)
        if kind in ("ifdef", "ifndef"):
            nested.append(kind)
        elif not nested:
            return stop
        elif kind == "endif":
            nested.pop()
        elif nested[-1] == "else":
            raise TableGenError("a second #else for one #ifdef", source, directive_offset)
        else:
            nested[-1] = kind
    return ("end", "", at, at)


def _end_of_comment(source: Source, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(source.text, start):
        if mark[0] == "\0":
            raise TableGenError("a NUL byte in a block comment", source, mark.start(), hint="remove it")
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise TableGenError("this comment is never closed", source, start, hint="comments nest: each /* needs its own */")


def _is_first_on_line(source: Source, previous_end: int, offset: int) -> bool:
    """Whether a line break outside block comments lies between the previous token and `offset`."""
    text, at = source.text, previous_end
    while (at := _match(_BLANKS, text, at).end()) < offset:
        if not text.startswith("/*", at):
            return True
        at = _end_of_comment(source, at)
    return previous_end == 0


def _include(source: Source, at: int) -> Stop:
    text = source.text
    while (match := _match(_TOKEN, text, at))[1] is None and text.startswith("/*", match.end()):
        at = _end_of_comment(source, match.end())
    token = match[1] or ""
    if not token.startswith('"'):
        raise TableGenError("expected a file name in quotes after 'include'", source, match.end() - len(token))
    return ("include", os.fsdecode(string_value(token).encode("latin-1")), match.start(1), match.end())


def _directive(source: Source, start: int) -> Stop:
    text = source.text
    word = _match(_DIRECTIVE_WORD, text, start)
    kind, name, at = word[1], "", word.end()
    if kind not in ("else", "endif"):
        macro = _match(_MACRO_NAME, text, at)
        name, at = macro[1], macro.end()
        if not name:
            raise TableGenError(f"expected a macro name after #{kind}", source, at)
    while text.startswith("/*", at := _match(_BLANKS, text, at).end()):
        at = _end_of_comment(source, at)
    if text.startswith("//", at):
        at = _match(_REST_OF_LINE, text, at).end()
    if at < len(text) and text[at] not in "\r\n":
        raise TableGenError(f"only a comment may follow #{kind} {name}".rstrip(), source, at)
    return (kind, name, start, at)


def _stray_text(source: Source, at: int) -> TableGenError:
    text = source.text
    character, hint = text[at], ""
    if character == '"':
        end = _match(_STRING_PREFIX, text, at).end()
        if text.startswith("\\", end):
            return TableGenError("unknown escape in a string", source, end, hint=r"""use \\, \', \", \t or \n""")
        message, hint = "this string is not closed on its line", "write text of several lines as [{ ... }]"
    elif character == "[":
        message, hint = "this code block is never closed", "end it with }]; note that }}] does not end one"
    elif character in "$!":
        message = f"expected a name after '{character}'"
    elif character == ".":
        message, hint = "'..' is not an operator", "a range is written with '...'"
    elif text.startswith(_UTF8_BOM, at):
        message, hint = "TableGen does not accept a byte order mark (BOM)", "save the file as UTF-8 without a BOM"
    elif at == 0 and text.startswith(("\xff\xfe", "\xfe\xff")):
        message, hint = "the file is in UTF-16", "save it as UTF-8 without a BOM"
    elif text.startswith(("\xc2\xa0", "\xa0"), at):
        message, hint = "a no-break space between tokens", "replace it with a plain space"
    elif " " < character <= "~":
        message = f"unexpected character '{character}'"
    else:
        message, hint = f"unexpected byte 0x{ord(character):02x}", "it may stand only in a comment or a string"
    return TableGenError(message, source, at, hint=hint)


class _RunCollector:
    """A `RunReader` that lexes each run and keeps it."""

    def __init__(self) -> None:
        self.runs: list[Run] = []

    def run(self, source: Source, offset: int) -> Stop:
        self.runs.append(lex_run(source, offset))
        return self.runs[-1].stop

    def skip(self, source: Source, offset: int) -> Stop:
        return skip_branch(source, offset)


def read_runs(
    path: str, include_dirs: list[str], defines: list[str], *, cwd: str | None = None, disk: Disk | None = None
) -> list[Run]:
    """Every live token of an input and of what it includes, in order. The last run ends the input itself."""
    for name in defines:
        if not (name.isascii() and name.isidentifier()):
            raise UsageError(f"-D needs a macro's name, not '{name}'", hint="TableGen's macros have no values")
    collector = _RunCollector()
    preprocessor = Preprocessor(disk or source_disk(), cwd or os.getcwd(), include_dirs, defines)
    preprocessor.walk(path, collector)
    redefinitions = set(preprocessor.redefinitions)
    for run in collector.runs:
        run.redefines = (run.source, run.stop[2]) in redefinitions
    return collector.runs
