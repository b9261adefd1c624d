"""The tokens of an `assemblyFormat`, which ops, types and attributes share."""

import re
from dataclasses import dataclass
from enum import Enum

from odsbuild.emitters.context import EmitterError
from odsbuild.evaluator.records import Record


class Kind(Enum):
    """The kinds of token in a format."""

    WORD = "word"  # a directive or a name: attr-dict, custom, MyDirective
    VARIABLE = "variable"  # $name
    LITERAL = "literal"  # `text`
    STRING = "string"  # "C++ code"
    PUNCTUATION = "punctuation"  # one of ( ) < > ^ ? : , = * |
    END = "end"


@dataclass(frozen=True, slots=True)
class Token:
    """One word, variable, literal, string or punctuation mark of a format."""

    kind: Kind
    text: str  # without the dollar, backticks or quotes; a string has its escapes resolved
    offset: int  # where the token starts in the format

    @property
    def shown(self) -> str:
        """The token as a message names it."""
        forms = {Kind.VARIABLE: "${}", Kind.LITERAL: "`{}`", Kind.STRING: '"{}"', Kind.END: "the end of the format"}
        return forms.get(self.kind, "'{}'").format(self.text)


class FormatError(Exception):
    """A fault at an offset in a format, and how to mend it. A fault of the format as a whole is at offset 0."""

    def __init__(self, message: str, offset: int, hint: str) -> None:
        super().__init__(message)
        self.message = message
        self.offset = offset
        self.hint = hint

    def located(self, record: Record) -> EmitterError:
        """The error for the user: at `record`, with the line of its format and a caret under the fault."""
        text = record.string("assemblyFormat")
        offset = _skip_space(text, self.offset)
        start = text.rfind("\n", 0, offset) + 1
        line = text[start:].partition("\n")[0].expandtabs(1)
        error = EmitterError(self.message, record, hint=self.hint)
        error.details += f"\nin its assemblyFormat:\n{line}\n{' ' * (offset - start)}^"
        return error


# Literals that only lay the output out: glue, a space, a new line.
WHITESPACE_LITERALS = ("", " ", "\\n")

# Each punctuation literal, and its name in AsmParser's methods (parseComma, parseOptionalComma).
PUNCTUATION_NAMES = {
    "->": "Arrow",
    "...": "Ellipsis",
    ":": "Colon",
    ",": "Comma",
    "=": "Equal",
    "<": "Less",
    ">": "Greater",
    "(": "LParen",
    ")": "RParen",
    "[": "LSquare",
    "]": "RSquare",
    "{": "LBrace",
    "}": "RBrace",
    "?": "Question",
    "+": "Plus",
    "-": "Minus",
    "*": "Star",
}

_TOKEN = re.compile(
    r"""(?P<word>[A-Za-z][A-Za-z0-9_-]*)
      | \$(?P<variable>[A-Za-z_][A-Za-z0-9_]*)
      | `(?P<literal>[^`]*)`
      | "(?P<string>(?:[^"\\]|\\.)*)"
      | (?P<punctuation>[()<>^?:,=*|])""",
    re.VERBOSE | re.DOTALL,
)
_SPACE = re.compile(r"[ \t\r\n]*")
_KEYWORD = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")
# The message and the hint for a token that starts with this character and is not completed.
_UNFINISHED = {
    "`": ("this backtick is never closed", "add a ` after the keyword or punctuation"),
    '"': ("this quote is never closed", 'add a " after the C++'),
    "$": ("no name follows this $", "write $name, with a letter or _ right after the $"),
}


def tokenize(text: str) -> list[Token]:
    """All the tokens of a format. The last one is END."""
    tokens = []
    offset = _skip_space(text, 0)
    while offset < len(text):
        match = _TOKEN.match(text, offset)
        if match is None or match.lastgroup is None:
            stray = f"{text[offset]!r} means nothing in a format", "remove it; text to print goes in backticks"
            message, hint = _UNFINISHED.get(text[offset], stray)
            raise FormatError(message, offset, hint)
        kind, spelling = Kind(match.lastgroup), match[match.lastgroup]
        if kind is Kind.STRING:
            spelling = re.sub(r'\\(["\\])', r"\1", spelling)
        tokens.append(Token(kind, spelling, offset))
        offset = _skip_space(text, match.end())
    tokens.append(Token(Kind.END, "", len(text)))
    return tokens


def _skip_space(text: str, offset: int) -> int:
    match = _SPACE.match(text, offset)
    return match.end() if match else offset


class TokenStream:
    """A cursor over a format, for a recursive-descent parser."""

    def __init__(self, text: str) -> None:
        self._tokens = tokenize(text)
        self._index = 0

    @property
    def current(self) -> Token:
        return self._tokens[self._index]

    def advance(self) -> Token:
        token = self.current
        if token.kind is not Kind.END:
            self._index += 1
        return token

    def at(self, punctuation: str) -> bool:
        return self.current.kind is Kind.PUNCTUATION and self.current.text == punctuation

    def accept(self, punctuation: str) -> bool:
        found = self.at(punctuation)
        if found:
            self.advance()
        return found

    def expect(self, punctuation: str, form: str) -> None:
        """Step over `punctuation`, which has to be next. `form` shows how the construct under way is written."""
        if not self.accept(punctuation):
            message = f"a '{punctuation}' is missing before {self.current.shown}"
            raise FormatError(message, self.current.offset, f"the form is {form}")


def is_keyword(literal: str) -> bool:
    """Whether MLIR's parser reads this literal as one bare identifier."""
    return _KEYWORD.fullmatch(literal) is not None


def check_literal(token: Token) -> None:
    """Reject a literal that is neither whitespace, punctuation nor a keyword."""
    text = token.text
    if text in WHITESPACE_LITERALS or text in PUNCTUATION_NAMES or is_keyword(text):
        return
    if is_keyword(text[0]):
        stray = next(character for character in text if not is_keyword(f"a{character}"))
        message = f"{token.shown} is not one keyword, because of its {stray!r}"
        hint = "give each word or mark its own backticks"
    else:
        message = f"{token.shown} is neither a keyword nor punctuation that MLIR can parse"
        hint = f"use a word such as `to`, or one of {' '.join(PUNCTUATION_NAMES)}"
    raise FormatError(message, token.offset, hint)


def wants_space_before(literal: str, after_punctuation: bool) -> bool:
    """Whether a printer puts a space between the previous element and this literal."""
    if len(literal) != 1:
        return True
    return literal not in (">)}]," if after_punctuation else "<>(){}[],")
