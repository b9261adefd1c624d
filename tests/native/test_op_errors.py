"""Invalid ops and formats are refused where mlir-tblgen refuses them, and what the backend lacks is named."""

from types import SimpleNamespace

import pytest

from odsbuild.native.format_grammar import MAX_NESTING
from odsbuild.support.errors import OdsbuildError
from tests.helpers.wording import format_caret, shared_phrases
from tests.native.generate import cases, generate, tblgen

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

# Under each input is the text that tells our message for it from the others.
DEFINITIONS = cases(r"""
O { let arguments = (ins I32:$a, I32:$a); }
    $a names two operands
O { let arguments = (ins I32:$a); let results = (outs I32:$a); }
    $a names one of the operands and one of the results
O { let arguments = (ins I32:$a); let regions = (region AnyRegion:$a); }
    $a names one of the operands and one of the regions
O { let arguments = (ins I32:$a, I32Attr:$a); }
    two methods called getA
O { let arguments = (ins I32:$a_b, I32:$aB); }
    two methods called getAB
O { let arguments = (ins I32Attr:$attributes); }
    two methods called getAttributes
O { let arguments = (ins I32:$operands); }
    $operands would get the accessor getOperands()
O { let arguments = (ins I32:$type); }
    $type would get the accessor getType()
O { let arguments = (ins 1:$a); }
    $a is not given a constraint
O { let arguments = (ins AnyRegion:$a); }
    $a is constrained by AnyRegion
O { let arguments = (ins I32Attr); }
    index 0 of arguments is an attribute with no name
O { let arguments = (ins I64Prop); }
    index 0 of arguments is a property with no name
O { let arguments = (ins DerivedTypeAttr<"">:$a); }
    $a is a DerivedAttr
O { let arguments = (ins DefaultValuedOptionalAttr<AnyI32Attr, "1">:$a); }
    the default of $a cannot be built
O { let arguments = (ins Variadic<I32>:$a, Optional<I32>:$b); }
    2 operands are optional or variadic
O { let results = (outs Variadic<I32>:$a, Optional<I32>:$b); }
    2 results are optional or variadic
O { let results = (ins I32:$a); }
    results does not open with 'outs'
O { let results = (outs VariadicOfVariadic<I32, "s">:$a); }
    only operands can be lists of lists
O { let regions = (ins AnyRegion:$a); }
    regions does not open with 'region'
O { let regions = (region VariadicRegion<AnyRegion>:$a, AnyRegion:$b); }
    another region follows the variadic one
O { let regions = (region VariadicRegion<AnyRegion>); }
    the variadic region has no name
O { let successors = (successor VariadicSuccessor<AnySuccessor>:$a, AnySuccessor:$b); }
    another successor follows the variadic one
O { Attr stray = I32Attr; }
    the field 'stray' holds a stored attribute
O { let skipDefaultBuilders = 1; }
    nothing could create this op
O { let builders = [OpBuilder<(ins "int":$a)>, OpBuilder<(ins "int":$b)>]; }
    two methods called build
O { let builders = [OpBuilder<(ins CArg<"int", "1">:$a, "int":$b)>]; }
    the builder parameter $b has no default
O<[Scalarizable, Elementwise]>;
    Scalarizable builds on Elementwise
O<[AttrSizedOperandSegments]> { let arguments = (ins Variadic<I32>:$a); }
    AttrSizedOperandSegments has nothing to record
O<[AttrSizedOperandSegments, SameVariadicOperandSize]> { let arguments = (ins Optional<I32>:$a, Optional<I32>:$b); }
    SameVariadicOperandSize says that they are all equal
O<[AllTypesMatch<["a", "r"]>]> { let arguments = (ins I32Prop:$a); let results = (outs AnyType:$r); }
    takes the type of $r from $a
O { let arguments = (ins AnyType:$a); let assemblyFormat = "$a attr-dict"; }
    no way to know the type of the operand $a
O { let arguments = (ins Variadic<I32>:$a); let assemblyFormat = "operands attr-dict"; }
    no way to know the type of the operand $a
O { let results = (outs Variadic<I32>:$a); let assemblyFormat = "attr-dict"; }
    no way to know the type of the result $a
O { let results = (outs "x":$a); }
    $a is not given a constraint
O { let regions = (region 1); }
    index 0 of regions is not given a constraint
O { let builders = [OpBuilder<(ins I32)>]; }
    parameter 1 of a builder is not given a C++ type
O { let arguments = (ins I32); let assemblyFormat = "attr-dict"; }
    never parses the unnamed operand at index 0
""")

# ALL binds everything that a format has to.
FORMATS = cases(r"""
$x $o $v $g $s
    no place for the attributes
$o $v $g $s attr-dict
    never parses the operand $x
$x $o $v $s attr-dict
    never parses the region $g
$x $o $v $g attr-dict
    never parses the successor $s
ALL attr-dict
    would parse attr-dict twice
ALL prop-dict prop-dict
    would parse prop-dict twice
ALL $x
    would parse $x twice
ALL $k $k
    would parse $k twice
ALL $p $p
    would parse $p twice
ALL $r
    $r is a result
ALL $missing
    declares nothing called $missing
ALL operands
    'operands' would parse $x a second time
ALL regions
    'regions' would parse $g a second time
ALL successors
    'successors' would parse $s a second time
ALL results
    only the types of results
ALL unknown
    no directive called 'unknown'
ALL params
    'params' belongs in the formats of types and attributes
ALL `@`
    `@` is neither a keyword nor punctuation
ALL `x
    this backtick is never closed
ALL "1"
    text in double quotes is C++
ALL type($k)
    the attribute $k has no SSA type
ALL type($p)
    the property $p has no SSA type
ALL type($g)
    the region $g has no SSA type
ALL type(`x`)
    `x` cannot stand inside type(...)
ALL type(type($x))
    the type of a type
ALL type($x) type($x)
    would parse type($x) twice
ALL type($x) type(operands)
    type(operands) repeats a type
ALL type($x
    a ')' is missing before the end of the format
ALL functional-type($x)
    a ',' is missing before ')'
ALL qualified($x)
    would parse $x twice
ALL ref($x)
    ref(...) hands an earlier value
ALL custom<C>()
    ')' cannot start an element
ALL custom(C)
    a '<' is missing before '('
ALL custom<C>(ref($k))
    ref($k) comes before anything has parsed $k
ALL custom<C>(ref(type($x)))
    ref(type($x)) comes before
ALL custom<C>(type(results))
    custom<C> cannot hand argument 1
ALL custom<C>(custom<C>($k))
    'custom' cannot stand inside custom
ALL (`a` $a)?
    nothing says when this group is printed
ALL (`a` $a^)
    a '?' is missing
ALL (`a` $a^ $u^)?
    the group's second ^
ALL (`a`^ $a)?
    the ^ is on `a`
ALL (`a` $k^)?
    the anchor $k is a required attribute
ALL (`a` $p^)?
    the anchor $p has no defaultValue
ALL (`a` $a^ type($r))?
    always has the result $r, but this group
ALL (`a` $a^ prop-dict)?
    prop-dict cannot be left out together with this group
ALL (`a` $a^):`b`?
    a '(' is missing before `b`
ALL (type($v)^)?
    cannot tell from the start of this group
($o^ $x)? $v $g $s attr-dict
    always has the operand $x, but this group
ALL oilist($a)
    this clause starts with $a
ALL oilist(`k` $k)
    requires the attribute $k, but the clause `k`
ALL oilist(`a` $a) `a`
    the `a` after the oilist
ALL oilist(`a` $a) oilist(`a` $u)
    `a` starts a clause in each of two neighbouring oilists
ALL $any `:`
    a `:` can come right after $any
ALL $any $a `:`
    a `:` can come right after $any
ALL $any (`:` $a^)?
    a `:` can come right after $any
$x $o $v $s attr-dict $g
    $g can come right after attr-dict
operands $x
    the earlier 'operands' parses $x already
operands operands
    would parse all operands twice
qualified($x)
    qualified(...) prints a dialect prefix
type(regions)
    regions have no SSA type
type(attr-dict)
    'attr-dict' has no SSA type
custom<C>(ref(attr-dict))
    ref(attr-dict) comes before
custom<C>(ref(operands))
    ref(operands) comes before
custom<C>(ref(type(results)))
    ref(type(results)) comes before
custom<C>($k, operands)
    custom<C> cannot hand argument 2
custom<C>(functional-type($x, $r))
    'functional-type' cannot stand inside custom
(`a` $a^ $s)?
    the successor $s cannot be left out together with this group
(`a` $a^ operands)?
    'operands' cannot be left out together with this group
oilist(`p` $p)
    the property $p would have no value
oilist(`x` $x)
    always has the operand $x, but the clause `x`
oilist(`s` $s)
    the successor $s cannot be left out together with the clause `s`
""")

INVALID = DEFINITIONS | {f"Format<[{{ {format} }}]>;": message for format, message in FORMATS.items()}

# We point at the op. For these mlir-tblgen points at the constraint, which is MLIR's and blameless, or at nothing.
NOT_LOCATED_BY_TBLGEN = ("(ins I32Attr)", "(ins I64Prop)", "DefaultValuedOptionalAttr", "OpBuilder<(ins I32)>")


@pytest.fixture(scope="module")
def invalid_ops(tmp_path_factory):
    source = tmp_path_factory.mktemp("invalid") / "Ops.td"
    source.write_text(HEAD + "".join(f"def Op{number} : {text}\n" for number, text in enumerate(INVALID)))
    return source


def refusal(mlir, source, generator, *flags):
    with pytest.raises(OdsbuildError) as caught:
        generate(mlir, source, generator, *flags)
    return caught.value


@pytest.fixture(scope="module", params=enumerate(INVALID), ids=list(INVALID))
def refused(request, mlir, invalid_ops):
    """One invalid op: its text and line, what mlir-tblgen prints, and our errors for declarations and definitions."""
    number, text = request.param
    only = f"-op-include-regex=^d[.]Op{number}$"
    tool = tblgen(mlir, invalid_ops, "-gen-op-defs", only)
    assert tool.returncode == 1
    errors = [refusal(mlir, invalid_ops, generator, only) for generator in ("gen-op-decls", "gen-op-defs")]
    return SimpleNamespace(text=text, line=HEAD.count("\n") + number + 1, tool=tool.stderr.decode(), errors=errors)


def test_an_invalid_op_is_refused_where_tblgen_refuses_it(invalid_ops, refused):
    located = not any(text in refused.text for text in NOT_LOCATED_BY_TBLGEN)
    assert (f"{invalid_ops}:{refused.line}:" in refused.tool) == located
    for error in refused.errors:
        assert error.where == f"{invalid_ops}:{refused.line}:5"
        if "assemblyFormat" in refused.text or refused.text.startswith("Format"):
            format, column = format_caret(refused.tool)
            # Of a backtick that is never closed, mlir-tblgen marks the end of the format, and we the backtick.
            column = format.rindex("`") if format.count("`") % 2 else column
            assert format_caret(str(error)) == (format, column)


def test_a_refusal_says_what_is_wrong_and_what_to_do(refused):
    for error in refused.errors:
        assert INVALID[refused.text] in error.message
        assert error.hint


def test_a_refusal_is_in_our_own_words(refused):
    assert not shared_phrases(str(refused.errors[0]), refused.tool)


def test_a_fault_in_a_format_is_pointed_at(mlir, tmp_path):
    source = tmp_path / "Ops.td"
    source.write_text(HEAD + "def A : Format<[{\n  ALL\n  `to` $anny\n}]>;\n")
    assert str(refusal(mlir, source, "gen-op-defs")).endswith("  `to` $anny\n       ^\n  hint: did you mean '$any'?")


UNUSABLE = cases("""
Format<"ALL (`a` custom<C>(ref($x))^)?">;
    a custom directive that parses no value
O { let arguments = (ins Property<"int">:$p, UnitAttr:$u); let assemblyFormat = "($p $u^)? attr-dict"; }
    a property whose parser cannot report that it found nothing
Format<"operands type(operands) $g $s attr-dict custom<C>(ref(operands))">;
    cannot be handed ref(operands)
O { let arguments = (ins Type<Pred<>>:$a); }
    this predicate holds no C++ condition
O { let arguments = (ins Type<CombinedPred<PredCombinerNot, []>>:$a); }
    PredCombinerNot cannot combine 0 predicates
""")


@pytest.mark.parametrize("definition", UNUSABLE)
def test_an_op_for_which_there_is_no_sound_code_is_refused(mlir, tmp_path, definition):
    source = tmp_path / "Ops.td"
    source.write_text(f"{HEAD}def A : {definition}\n")
    error = refusal(mlir, source, "gen-op-defs")
    assert UNUSABLE[definition] in error.message
    assert error.hint
    assert error.where.startswith(f"{source}:{HEAD.count(chr(10)) + 1}:")


def test_a_format_nested_without_end_meets_a_limit(mlir, tmp_path):
    source = tmp_path / "Ops.td"
    source.write_text(HEAD + f'def A : Format<"{"(" * 5000}">;\n')
    assert f"more than {MAX_NESTING} levels deep" in refusal(mlir, source, "gen-op-defs").message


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
