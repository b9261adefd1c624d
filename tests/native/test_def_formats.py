"""A type's assemblyFormat is accepted or rejected as mlir-tblgen does it, and printed with the same spacing."""

import random
import re
import subprocess

import pytest

from odsbuild.native.defs.format import parse_format
from odsbuild.native.defs.parameters import Param
from odsbuild.native.defs.printer import printer_body
from odsbuild.native.format_grammar import MAX_NESTING
from odsbuild.native.format_lexer import FormatError
from tests.helpers.wording import format_caret, shared_phrases
from tests.native.generate import cases

# $a and $b are required; $o, $p and $q are optional. Under a format that is refused is part of our message.
FORMATS = cases(r"""
$a
    never parses $b
$a $b
$a $a $b
    would parse $a twice
$a $b $z
    T declares nothing called $z
$a $b $1
    no name follows this $
$a $b #
    '#' means nothing in a format
$a $b `x
    this backtick is never closed
$a $b "x
    this quote is never closed
$a $b "x"
    text in double quotes is C++
$a $b `@`
    `@` is neither a keyword nor punctuation
$a $b `x y`
    `x y` is not one keyword, because of its ' '
$a $b `..`
    `..` is neither a keyword nor punctuation
$a $b ^
    '^' cannot start an element
$a , $b
    ',' cannot start an element
$a params
    'params' would parse $a a second time
params $a
    would parse $a twice
params `,`
other
    no directive called 'other'
attr-dict
    'attr-dict' belongs in the formats of ops
type($a)
    'type' belongs in the formats of ops
struct $a
    a '(' is missing before $a
struct()
    ')' cannot start an element
struct($a
    a ')' is missing before the end of the format
struct($a $b)
    a ')' is missing before $b
struct(`x`)
    `x` cannot stand inside struct(...)
struct(params, $a)
    a ')' is missing before ','
struct(struct($a))
    'struct' cannot stand inside struct(...)
struct(ref($a))
    ref(...) hands an earlier value
struct($a, $b) `,`
struct($a, $b, $o) `,`
    would take the comma for its own
struct($a, $b, $o) ` ` `,`
struct($a, custom<X>($b))
struct(custom<X>($a, $b))
    no key for custom<X>
struct(custom<X>("x"))
    no key for custom<X>
struct((`x` $o^)?)
    a group in parentheses cannot stand inside struct(...)
custom X
    a '<' is missing before 'X'
custom<>($a)
    '>' cannot name a hand-written parser
custom<type>($a)
    'type' cannot name a hand-written parser
custom<X($a)
    a '>' is missing before '('
custom<X>
    a '(' is missing before the end of the format
custom<X>()
    ')' cannot start an element
custom<X>($a $b)
    a ')' is missing before $b
custom<X>(params)
    'params' cannot stand inside custom
custom<X>(`x`)
    `x` cannot stand inside custom
custom<X>(custom<Y>($a))
    'custom' cannot stand inside custom
custom<X>(qualified($a), $b, "x")
custom<X>(ref($a)) $a $b
    ref($a) comes before anything has parsed $a
$a $b ref($a)
    ref(...) hands an earlier value
$a $b custom<X>(ref($a))
$a $b custom<X>(ref $a)
    a '(' is missing before $a
$a $b custom<X>(ref($a, $b))
    a ')' is missing before ','
$a $b custom<X>(ref(ref($a)))
    ref(...) hands an earlier value
qualified $a
    a '(' is missing before $a
qualified($a
    a ')' is missing before the end of the format
qualified(params)
    qualified(...) applies to one parameter
qualified(`x`)
    qualified(...) applies to one parameter
$b (`x` $a^)?
    $a would have no value
$b (`x` $o^):($a)?
    $a would have no value
(`x` params^)?
    $a would have no value
(`x` struct(params)^)?
    $a would have no value
$b (`x` custom<X>($a, $o)^)?
    $a would have no value
$a $b (`x` $o)?
    nothing says when this group is printed
$a $b (`x` $o^ $p^)?
    the group's second ^
$a $b (`x` $o^):($p^)?
    the group's second ^
$a $b (`x`^ $o)?
    the ^ is on an element that parses no parameter
$a $b (`x` $o^)
    a '?' is missing
$a $b (`x` $o^
    the format ends inside parentheses
$a $b ()?
    ')' cannot start an element
$a $b (`x` $o^):$p?
    a '(' is missing before $p
$a $b (struct($o)^ `x`)?
    cannot tell from the start of this group
$a $b ((`x` $o^)? $p^)?
    cannot tell from the start of this group
$a $b (`x` (`y` $o^)?^)?
    the ^ is on an element that parses no parameter
$a $b (`x` custom<X>(ref($a))^)?
    the ^ is on an element that parses no parameter
$a $b (`x` $o^ (`y` $p^)?):(`z`)?
""")

PARAMS = [Param(name, "int", "int", "int", default="int()" if name > "b" else "") for name in "abopq"]
DIALECT = """
include "mlir/IR/AttrTypeBase.td"
def D : Dialect { let name = "d"; }
def O : OptionalParameter<"int">;
class Formatted<string name, string format> : TypeDef<D, name> {
  let mnemonic = name;
  let parameters = (ins "int":$a, "int":$b, O:$o, O:$p, O:$q);
  let assemblyFormat = format;
}
"""


def tblgen(mlir, types):
    text = DIALECT + "".join(f'def {name} : Formatted<"{name}", [{{{format_} }}]>;\n' for name, format_ in types)
    command = [mlir.tblgen, "-gen-typedef-defs", *(f"-I{path}" for path in mlir.include_dirs)]
    return subprocess.run(command, input=text, capture_output=True, text=True)


@pytest.mark.parametrize("text", FORMATS)
def test_a_format_is_refused_where_tblgen_refuses_it_and_in_our_own_words(mlir, text):
    tool = tblgen(mlir, [("T", text)])
    assert tool.returncode == bool(FORMATS[text])
    padded = f"{text} "  # as the tool gets it
    if not FORMATS[text]:
        assert parse_format(padded, "T", PARAMS)
        return
    with pytest.raises(FormatError) as caught:
        parse_format(padded, "T", PARAMS)
    error = caught.value
    if "never closed" in FORMATS[text]:  # mlir-tblgen marks the end of the format, and we the opening mark
        assert (format_caret(tool.stderr), text[error.offset :][1:]) == ((padded, len(padded)), "x")
    else:
        assert format_caret(tool.stderr) == (padded, error.offset)
    assert FORMATS[text] in error.message
    assert error.hint
    assert not shared_phrases(f"error: {error.message}\nhint: {error.hint}", tool.stderr)


def test_deep_nesting_is_refused():
    with pytest.raises(FormatError, match=f"more than {MAX_NESTING} levels"):
        parse_format("(" * 5000, "T", PARAMS)


def random_format(rng):
    def noise():
        choices = ["x", "_y", "<", ">", "(", ")", "[", "]", "{", "}", ",", ":", "=", "->", "-", "", " ", r"\n"]
        return " ".join(f"`{rng.choice(choices)}`" for _ in range(rng.randrange(3)))

    def value(name):
        return rng.choice(["${}", "qualified(${})", "custom<X>(${})", "struct(${})"]).format(name)

    def group(name):
        first = rng.choice(["`k`", "`(`", "`` `<`"])
        return rng.choice(
            [
                f"({first} {noise()} {value(name)}^ {noise()})?",
                f"({first} {value(name)}^ {noise()}):(`e` {noise()})?",
                f"({first} {noise()}):({noise()} {value(name)}^ {noise()})?",
            ]
        )

    parts = [value("a"), value("b"), "$o", group("p"), group("q")]
    rng.shuffle(parts)
    return " ".join(f"{noise()} {part}" for part in parts)


def printed(body):
    """The text that a printer's statements would print if all of them ran, with a mark for each other call."""
    body = re.sub(r".*(_firstPrinted|odsSeparator|if \().*", "", body)
    pieces = re.findall(r"""'(.)'|"([^"]*)"|(printNewline|get[A-Z]\()""", body)
    return "".join("".join(piece) for piece in pieces)


def test_spacing_is_tblgens(mlir):
    rng = random.Random(0)
    formats = {f"T{index}": random_format(rng) for index in range(400)}
    result = tblgen(mlir, formats.items())
    assert result.returncode == 0, result.stderr
    for name, text in formats.items():
        theirs = re.search(rf"^void {name}Type::print\(.*?^}}", result.stdout, re.DOTALL | re.MULTILINE)[0]
        assert printed(printer_body(PARAMS, parse_format(text, name, PARAMS))) == printed(theirs), text
