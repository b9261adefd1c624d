"""A position in the tokens of one input, and the errors that point at it."""

from __future__ import annotations

from bisect import bisect_right

from odsbuild.evaluator.definition import Place, located
from odsbuild.evaluator.limits import MAX_NESTING, EvaluationError, OverLimitError
from odsbuild.evaluator.values import INT_BITS, wrap
from odsbuild.support.errors import did_you_mean
from odsbuild.syntax.lexer import Run
from odsbuild.syntax.source import TableGenError

END = "<end of input>"
KEYWORDS = frozenset(
    "assert bit bits class code dag def defm defset deftype defvar dump else false field foreach if in int let list "
    "multiclass string then true".split()
)
_LETTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_")
_OPENING, _CLOSING = frozenset("([{<"), frozenset(")]}>")
_OPERAND_ENDS = frozenset((":", ",", ";", END, *_CLOSING))
_HEX_DIGITS = "0123456789abcdefABCDEF"
_MAX_DIGITS = 20
_SHOWN_LENGTH = 40


def is_integer(token: str) -> bool:
    """Whether the token is a decimal or hexadecimal number. A binary literal is a value of type bits."""
    if token.startswith("0x"):
        return len(token) > 2 and not token[2:].strip(_HEX_DIGITS)
    return (token[1:] if token[0] in "+-" else token).isdigit()


def is_binary(token: str) -> bool:
    return token.startswith("0b") and len(token) > 2 and not token[2:].strip("01")


def is_name(token: str) -> bool:
    if token[0] in _LETTERS:
        return token not in KEYWORDS
    return token[0].isdigit() and not is_integer(token) and not is_binary(token)


def _bracket_ends(tokens: list[str]) -> dict[int, int]:
    """For the position of each opening bracket, that of its closing one."""
    ends, pending = {}, []
    for at, token in enumerate(tokens):
        if token in _OPENING:
            pending.append(at)
        elif token in _CLOSING and pending:
            ends[pending.pop()] = at
    return ends


class Cursor:
    """A position in the tokens of one input, which runs on across included files."""

    def __init__(self, runs: list[Run]) -> None:
        self._runs = [run for run in runs if run.tokens]
        self._starts = []
        self._end: Place = (runs[-1].source, len(runs[-1].source.data))
        self._depth = 0
        self._bracket_ends: dict[int, int] = {}
        self.tokens: list[str] = []
        for run in self._runs:
            self._starts.append(len(self.tokens))
            self.tokens += run.tokens
        self._count = len(self.tokens)
        self.tokens += (END, END)
        self.at = 0

    def place(self, at: int) -> Place:
        if at >= self._count:
            return self._end
        index = bisect_right(self._starts, at) - 1
        run = self._runs[index]
        return run.source, run.offsets[at - self._starts[index]]

    def error(self, message: str, at: int | None = None, hint: str = "") -> TableGenError:
        """An error at a token: the next one, unless another is given."""
        return located(EvaluationError(message, hint), self.place(self.at if at is None else at))

    def unexpected(self, wanted: str) -> TableGenError:
        token = self.tokens[self.at].partition("\n")[0][:_SHOWN_LENGTH]
        found = "the end of the input" if token == END else f"'{token}'"
        return self.error(f"expected {wanted}, but found {found}")

    def unknown(self, kind: str, at: int, known: list[str]) -> TableGenError:
        return self.error(f"unknown {kind} '{self.tokens[at]}'", at, did_you_mean(self.tokens[at], known))

    def peek(self) -> str:
        return self.tokens[self.at]

    def is_before_colon(self) -> bool:
        """Whether the operand that starts here ends at a `:`, and not at a `,` or a closing bracket."""
        if not self._bracket_ends:
            self._bracket_ends = _bracket_ends(self.tokens)
        at = self.at
        while self.tokens[at] not in _OPERAND_ENDS:
            at = self._bracket_ends.get(at, at) + 1
        return self.tokens[at] == ":"

    def accept(self, token: str) -> bool:
        if self.tokens[self.at] == token:
            self.at += 1
            return True
        return False

    def expect(self, token: str, why: str = "") -> None:
        if self.tokens[self.at] != token:
            raise self.unexpected(f"'{token}' {why}".rstrip())
        self.at += 1

    def name(self, wanted: str) -> str:
        token = self.tokens[self.at]
        if not is_name(token):
            raise self.unexpected(wanted)
        self.at += 1
        return token

    def integer(self) -> int:
        token = self.tokens[self.at]
        if not is_integer(token):
            raise self.unexpected("an integer")
        base = 16 if token.startswith("0x") else 10
        digits = token[2 if base == 16 else 0 :].lstrip("+-").lstrip("0") or "0"
        number = int(digits[: _MAX_DIGITS + 1], base) * (-1 if token[0] == "-" else 1)
        if not -(1 << INT_BITS - 1) <= number < 1 << INT_BITS:
            raise self.error(f"this number does not fit in {INT_BITS} bits")
        self.at += 1
        return wrap(number)

    def descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise located(OverLimitError("the nesting here", MAX_NESTING), self.place(self.at))

    def ascend(self) -> None:
        self._depth -= 1
