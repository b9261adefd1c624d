"""A type's assemblyFormat is accepted or rejected as mlir-tblgen does it, and printed with the same spacing."""

import random
import re
import subprocess

import pytest

from odsbuild.backends.native.defs.format import MAX_NESTING, parse_format
from odsbuild.backends.native.defs.parameters import Param
from odsbuild.backends.native.defs.printer import printer_body
from odsbuild.backends.native.format_lexer import FormatError

# $a and $b are required; $o, $p and $q are optional.
FORMATS = r"""
$a
$a $b
$a $a $b
$a $b $z
$a $b $1
$a $b #
$a $b `x
$a $b "x
$a $b "x"
$a $b `@`
$a $b `x y`
$a $b `..`
$a $b ^
$a , $b
$a params
params $a
params `,`
other
attr-dict
type($a)
struct $a
struct()
struct($a
struct($a $b)
struct(`x`)
struct(params, $a)
struct(struct($a))
struct(ref($a))
struct($a, $b) `,`
struct($a, $b, $o) `,`
struct($a, $b, $o) ` ` `,`
struct($a, custom<X>($b))
struct(custom<X>($a, $b))
struct(custom<X>("x"))
struct((`x` $o^)?)
custom X
custom<>($a)
custom<type>($a)
custom<X($a)
custom<X>
custom<X>()
custom<X>($a $b)
custom<X>(params)
custom<X>(`x`)
custom<X>(custom<Y>($a))
custom<X>(qualified($a), $b, "x")
custom<X>(ref($a)) $a $b
$a $b ref($a)
$a $b custom<X>(ref($a))
$a $b custom<X>(ref $a)
$a $b custom<X>(ref($a, $b))
$a $b custom<X>(ref(ref($a)))
qualified $a
qualified($a
qualified(params)
qualified(`x`)
$b (`x` $a^)?
$b (`x` $o^):($a)?
(`x` params^)?
(`x` struct(params)^)?
$b (`x` custom<X>($a, $o)^)?
$a $b (`x` $o)?
$a $b (`x` $o^ $p^)?
$a $b (`x` $o^):($p^)?
$a $b (`x`^ $o)?
$a $b (`x` $o^)
$a $b (`x` $o^
$a $b ()?
$a $b (`x` $o^):$p?
$a $b (struct($o)^ `x`)?
$a $b ((`x` $o^)? $p^)?
$a $b (`x` (`y` $o^)?^)?
$a $b (`x` custom<X>(ref($a))^)?
$a $b (`x` $o^ (`y` $p^)?):(`z`)?
""".strip().splitlines()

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
def test_the_verdict_is_tblgens(mlir, text):
    expected = re.search(r"error: (.*)", tblgen(mlir, [("T", text)]).stderr)
    try:
        parse_format(text, "T", PARAMS)
    except FormatError as error:
        assert expected and error.message == expected[1]
    else:
        assert not expected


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
        assert printed(printer_body(parse_format(text, name, PARAMS))) == printed(theirs), text
