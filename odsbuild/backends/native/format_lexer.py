"""The tokens of an `assemblyFormat`, which ops, types and attributes share."""

import re
from dataclasses import dataclass
from enum import Enum


class Kind(Enum):
    WORD = "word"  # a directive or a name: attr-dict, custom, MyDirective
    VARIABLE = "variable"  # $name
    LITERAL = "literal"  # `text`
    STRING = "string"  # "C++ code"
    PUNCTUATION = "punctuation"  # one of ( ) < > ^ ? : , = * |
    END = "end"


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    text: str  # without the dollar, backticks or quotes; a string has its escapes resolved
    offset: int  # where the token starts in the format


class FormatError(Exception):
    """A fault at an offset in a format. Whoever knows the record turns it into a located error."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.message = message
        self.offset = offset

    def excerpt(self, text: str) -> str:
        """The offending line of the format `text`, with a caret under the fault."""
        start = text.rfind("\n", 0, self.offset) + 1
        line = text[start:].partition("\n")[0].expandtabs(1)
        return f"{line}\n{' ' * (self.offset - start)}^"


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
_UNFINISHED = {
    "`": "unexpected end of file in literal",
    '"': "unexpected end of file in string",
    "$": "expected variable name",
}


def tokenize(text: str) -> list[Token]:
    """All the tokens of a format. The last one is END."""
    tokens = []
    offset = _skip_space(text, 0)
    while offset < len(text):
        match = _TOKEN.match(text, offset)
        if match is None or match.lastgroup is None:
            raise FormatError(_UNFINISHED.get(text[offset], "unexpected character"), offset)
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

    def expect(self, punctuation: str, message: str) -> None:
        if not self.accept(punctuation):
            raise FormatError(message, self.current.offset)


def is_keyword(literal: str) -> bool:
    return _KEYWORD.fullmatch(literal) is not None


def check_literal(token: Token) -> None:
    """Reject a literal that is neither whitespace, punctuation nor a keyword."""
    text = token.text
    if text in WHITESPACE_LITERALS or text in PUNCTUATION_NAMES or is_keyword(text):
        return
    if len(text) == 1:
        reason = "single character literal must be a letter or one of '_:,=<>()[]{}?+-*'"
    elif is_keyword(text[0]):
        reason = "keywords should contain only alphanum, '_', '$', or '.' characters"
    else:
        reason = "valid keyword starts with a letter or '_'"
    raise FormatError(f"expected valid literal but got '{text}': {reason}", token.offset)


def wants_space_before(literal: str, after_punctuation: bool) -> bool:
    """Whether a printer puts a space between the previous element and this literal."""
    if len(literal) != 1:
        return True
    return literal not in (">)}]," if after_punctuation else "<>(){}[],")
