"""Invalid ops and formats are rejected as mlir-tblgen rejects them, and what the backend lacks is named."""

import re

import pytest

from odsbuild.backends.native.ops.format.grammar import MAX_NESTING
from odsbuild.support.errors import OdsbuildError
from tests.native.generate import generate, tblgen

HEAD = """\
include "mlir/Interfaces/InferTypeOpInterface.td"
def D : Dialect { let name = "d"; }
def Old : Dialect { let name = "old"; let usePropertiesForAttributes = 0; }
class O<list<Trait> traits = []> : Op<D, NAME, traits>;
class Format<string format> : O<[AttrSizedOperandSegments]> {
  let opName = NAME;
  let arguments = (ins I32:$x, Optional<I32>:$o, Variadic<I32>:$v, I32Attr:$k, AnyAttr:$any,
      OptionalAttr<I32Attr>:$a, UnitAttr:$u, I64Prop:$p);
  let results = (outs I32:$r);
  let regions = (region AnyRegion:$g);
  let successors = (successor AnySuccessor:$s);
  let assemblyFormat = !subst("ALL", "$x $o $v $g $s attr-dict", format);
}
"""

DEFINITIONS = """
O { let arguments = (ins I32:$a, I32:$a); }
O { let arguments = (ins I32:$a); let results = (outs I32:$a); }
O { let arguments = (ins I32:$a); let regions = (region AnyRegion:$a); }
O { let arguments = (ins I32:$a, I32Attr:$a); }
O { let arguments = (ins I32:$a_b, I32:$aB); }
O { let arguments = (ins I32Attr:$attributes); }
O { let arguments = (ins I32:$operands); }
O { let arguments = (ins I32:$type); }
O { let arguments = (ins 1:$a); }
O { let arguments = (ins AnyRegion:$a); }
O { let arguments = (ins I32Attr); }
O { let arguments = (ins I64Prop); }
O { let arguments = (ins DerivedTypeAttr<"">:$a); }
O { let arguments = (ins DefaultValuedOptionalAttr<AnyI32Attr, "1">:$a); }
O { let arguments = (ins Variadic<I32>:$a, Optional<I32>:$b); }
O { let results = (outs Variadic<I32>:$a, Optional<I32>:$b); }
O { let results = (ins I32:$a); }
O { let results = (outs VariadicOfVariadic<I32, "s">:$a); }
O { let regions = (ins AnyRegion:$a); }
O { let regions = (region VariadicRegion<AnyRegion>:$a, AnyRegion:$b); }
O { let regions = (region VariadicRegion<AnyRegion>); }
O { let successors = (successor VariadicSuccessor<AnySuccessor>:$a, AnySuccessor:$b); }
O { Attr stray = I32Attr; }
O { let skipDefaultBuilders = 1; }
O { let builders = [OpBuilder<(ins "int":$a)>, OpBuilder<(ins "int":$b)>]; }
O { let builders = [OpBuilder<(ins CArg<"int", "1">:$a, "int":$b)>]; }
O<[Scalarizable, Elementwise]>;
O<[AttrSizedOperandSegments]> { let arguments = (ins Variadic<I32>:$a); }
O<[AttrSizedOperandSegments, SameVariadicOperandSize]> { let arguments = (ins Optional<I32>:$a, Optional<I32>:$b); }
O<[AllTypesMatch<["a", "r"]>]> { let arguments = (ins I32Prop:$a); let results = (outs AnyType:$r); }
O { let arguments = (ins AnyType:$a); let assemblyFormat = "$a attr-dict"; }
O { let arguments = (ins Variadic<I32>:$a); let assemblyFormat = "operands attr-dict"; }
O { let results = (outs Variadic<I32>:$a); let assemblyFormat = "attr-dict"; }
""".strip().splitlines()

# ALL binds everything that a format has to.
FORMATS = """
$x $o $v $g $s
$o $v $g $s attr-dict
$x $o $v $s attr-dict
$x $o $v $g attr-dict
ALL attr-dict
ALL prop-dict prop-dict
ALL $x
ALL $k $k
ALL $p $p
ALL $r
ALL $missing
ALL operands
ALL regions
ALL successors
ALL results
ALL unknown
ALL params
ALL `@`
ALL `x
ALL "1"
ALL type($k)
ALL type($p)
ALL type($g)
ALL type(`x`)
ALL type(type($x))
ALL type($x) type($x)
ALL type($x) type(operands)
ALL type($x
ALL functional-type($x)
ALL qualified($x)
ALL ref($x)
ALL custom<C>()
ALL custom(C)
ALL custom<C>(ref($k))
ALL custom<C>(ref(type($x)))
ALL custom<C>(type(results))
ALL custom<C>(custom<C>($k))
ALL (`a` $a)?
ALL (`a` $a^)
ALL (`a` $a^ $u^)?
ALL (`a`^ $a)?
ALL (`a` $k^)?
ALL (`a` $p^)?
ALL (`a` $a^ type($r))?
ALL (`a` $a^ prop-dict)?
ALL (`a` $a^):`b`?
ALL (type($v)^)?
($o^ $x)? $v $g $s attr-dict
ALL oilist($a)
ALL oilist(`k` $k)
ALL oilist(`a` $a) `a`
ALL oilist(`a` $a) oilist(`a` $u)
ALL $any `:`
ALL $any $a `:`
ALL $any (`:` $a^)?
$x $o $v $s attr-dict $g
""".strip().splitlines()

INVALID = DEFINITIONS + [f"Format<[{{ {format} }}]>;" for format in FORMATS]


@pytest.fixture(scope="module")
def invalid_ops(tmp_path_factory):
    source = tmp_path_factory.mktemp("invalid") / "Ops.td"
    source.write_text(HEAD + "".join(f"def Op{number} : {text}\n" for number, text in enumerate(INVALID)))
    return source


def refusal(mlir, source, generator, *flags):
    with pytest.raises(OdsbuildError) as caught:
        generate(mlir, source, generator, *flags)
    return caught.value


@pytest.mark.parametrize("number", range(len(INVALID)), ids=INVALID)
def test_an_invalid_op_gets_tblgens_complaint_at_its_definition(mlir, invalid_ops, number):
    only = f"-op-include-regex=^d[.]Op{number}$"
    expected = re.search(r"error: (.*)", tblgen(mlir, invalid_ops, "-gen-op-defs", only).stderr.decode())[1]
    for generator in ("gen-op-decls", "gen-op-defs"):
        error = refusal(mlir, invalid_ops, generator, only)
        # The rest is advice, in each tool's own words.
        assert error.message.replace("$", "").split()[:3] == expected.replace("$", "").split()[:3]
        assert error.where == f"{invalid_ops}:{HEAD.count(chr(10)) + number + 1}:5"


def test_a_fault_in_a_format_is_pointed_at(mlir, tmp_path):
    source = tmp_path / "Ops.td"
    source.write_text(HEAD + "def A : Format<[{\n  ALL\n  `to` $nowhere\n}]>;\n")
    assert str(refusal(mlir, source, "gen-op-defs")).endswith("  `to` $nowhere\n       ^")


def test_a_format_nested_without_end_meets_a_limit(mlir, tmp_path):
    source = tmp_path / "Ops.td"
    source.write_text(HEAD + f'def A : Format<"{"(" * 5000}">;\n')
    assert f"more than {MAX_NESTING} deep" in refusal(mlir, source, "gen-op-defs").message


@pytest.mark.parametrize(
    ("definition", "feature"),
    [('def A : Op<Old, "a">;', "usePropertiesForAttributes"), ('def : Op<D, "a">;', "ops with no name")],
)
def test_a_missing_feature_is_named_and_points_to_the_other_backend(mlir, tmp_path, definition, feature):
    source = tmp_path / "Ops.td"
    source.write_text(f"{HEAD}{definition}\n")
    assert tblgen(mlir, source, "-gen-op-decls").returncode == 0
    error = refusal(mlir, source, "gen-op-decls")
    assert feature in error.message
    assert 'backend = "tblgen"' in error.hint
    assert error.where.startswith(f"{source}:{HEAD.count(chr(10)) + 1}:")
