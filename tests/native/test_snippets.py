"""C++ snippets of ODS: defaults that must compile, and placeholders that must never reach the output."""

import re

import pytest

from odsbuild.support.errors import OdsbuildError
from tests.native.generate import cases, compile_errors, generate, tblgen

HEAD = """\
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
def D : Dialect { let name = "d"; let cppNamespace = "::d"; }
class O : Op<D, NAME>;
class T : TypeDef<D, NAME> { let mnemonic = NAME; let assemblyFormat = "params"; }
"""
LINE = HEAD.count("\n") + 1
DEFAULTS = """
def Float : O { let arguments = (ins I32:$x, DefaultValuedAttr<F32Attr, "0.5">:$level); }
def Wide : O {
  let arguments = (ins I32Attr:$n, DefaultValuedAttr<I32Attr, "1">:$a, DefaultValuedOptionalAttr<F64Attr, "1.0">:$b,
                       DefaultValuedAttr<BoolAttr, "true">:$c);
}
def Position : O { let arguments = (ins I32Attr:$n, DefaultValuedAttr<IndexAttr, "3">:$at); }
def Built : O { let arguments = (ins I32Attr:$n, DefaultValuedAttr<TypeAttr, "$_builder.getI32Type()">:$of); }
def Range : T {
  let parameters = (ins "int":$low, DefaultValuedParameter<"int", "$low + 1">:$high,
                        DefaultValuedParameter<"int", "$high - $low">:$step);
}
def Price : AttrDef<D, "Price"> {
  let mnemonic = "price";
  let parameters = (ins "::mlir::FloatAttr":$amount,
                        AttributeSelfTypeParameter<"", "::mlir::Type", "$amount.getType()">:$type);
  let assemblyFormat = "`<` $amount `>`";
}
"""
INCLUDES = """\
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
"""
# Under each input is the generator, and the placeholder that it must name.
UNBOUND = cases(r"""
O { let arguments = (ins Type<CPred<"$_slef.isF32()">>:$x); }
    op $_slef
O { let arguments = (ins DefaultValuedAttr<I32Attr, "$other">:$a); }
    op $other
O { let arguments = (ins DefaultValuedProp<I32Prop, "$_builder.get()">:$p); }
    op $_builder
O { let builders = [OpBuilder<(ins), "use($0);">]; }
    op $0
O { let extraClassDefinition = "int $cppclass::f() { return 1'000; } // it's"; }
    op $cppclass
O { let extraClassDeclaration = "$cppClass copy();"; }
    op $cppClass
O { let arguments = (ins I32Attr:$a); let assemblyFormat = "custom<C>($a, \"$_type\") attr-dict"; }
    op $_type
T { let parameters = (ins DefaultValuedParameter<"int", "$later">:$first, "int":$later); }
    typedef $later
T { let parameters = (ins "int":$n); let builders = [TypeBuilderWithInferredContext<(ins "bool":$b), "$_ctxt;">]; }
    typedef $_ctxt
Dialect { let name = "e"; let extraClassDeclaration = "int f() { return $_self; }"; }
    dialect $_self
""")


def both_files(mlir, source, kind, *flags):
    return "".join(
        f"#define GET_{kind.upper()}_CLASSES\n" + generate(mlir, source, f"gen-{kind}-{part}", *flags)
        for part in ("decls", "defs")
    )


def test_defaults_compile(mlir, require, tmp_path):
    source = tmp_path / "Ops.td"
    source.write_text(HEAD + DEFAULTS)
    unit = INCLUDES + "".join(both_files(mlir, source, kind) for kind in ("op", "typedef", "attrdef"))
    assert compile_errors(require("clang++"), mlir.include_dirs[0], tmp_path, unit) == set()
    assert "::llvm::APFloat b, bool c = true);" in unit
    assert "!(getStep() == getHigh() - getLow())" in unit
    assert "_result_high.value_or((*_result_low) + 1)" in unit


@pytest.mark.parametrize("definition", UNBOUND)
def test_a_placeholder_with_no_value_is_a_located_error(mlir, tmp_path, definition):
    kind, placeholder = UNBOUND[definition].split()
    source = tmp_path / "Ops.td"
    source.write_text(f"{HEAD}def A : {definition}\n")
    with pytest.raises(OdsbuildError) as caught:
        both_files(mlir, source, kind, "-dialect=e")
    assert caught.value.where == f"{source}:{LINE}:5"
    assert caught.value.message.startswith(f"{placeholder} stands for nothing")
    assert placeholder in caught.value.details.splitlines()[-1]
    assert str(caught.value).isascii()


def test_the_error_lists_the_placeholders_that_have_a_value(mlir, tmp_path):
    source = tmp_path / "Ops.td"
    source.write_text(f"{HEAD}def A : {next(iter(UNBOUND))}\n")
    with pytest.raises(OdsbuildError) as caught:
        generate(mlir, source, "gen-op-defs")
    assert caught.value.hint == "that snippet can use $_op, $_self"


def test_a_dollar_in_a_comment_or_a_literal_stays_as_it_is(mlir, tmp_path):
    code = 'const char *$cppClass::f() { /* $a */ g(\'$\', R"x(" $_b)x"); return "\\" $c"; } // $_d $1'
    source = tmp_path / "Ops.td"
    source.write_text(f'{HEAD}def A : O {{ let description = "$_e"; let extraClassDefinition = [{{{code}}}]; }}\n')
    output = both_files(mlir, source, "op")
    assert code.replace("$cppClass", "A") in output
    assert "/// $_e" in output


# Each text has a number of its own, so that the messages can be told apart.
WORDING = r"""
include "mlir/IR/EnumAttr.td"
class Says<int n> { string text = "<" # n # " \\\"a\\\"\\t{{1,2}} " # n # ">"; }
def Kind : Type<CPred<"true">, Says<1>.text>;
def Side : I32EnumAttr<"Side", "side", [I32EnumAttrCase<"left", 0, Says<2>.text>]>;
def A : Op<D, "a", [PredOpTrait<Says<3>.text, CPred<"true">>, TypesMatchWith<Says<4>.text, "x", "y", "f($_self)">]> {
  let arguments = (ins Kind:$x, Kind:$y, Side:$side, ConfinedProp<I32Prop, CPred<"1">, Says<5>.text>:$size);
  let assemblyFormat = "$x $y $side $size attr-dict `:` type($x)";
  let builders = [DeprecatedOpBuilder<Says<6>.text, (ins "int":$n)>];
}
def B : T { let parameters = (ins Type<CPred<"true">, Says<7>.text>:$inner); }
"""


@pytest.mark.parametrize("generator", ["gen-op-decls", "gen-op-defs", "gen-typedef-defs"])
def test_escapes_and_braces_in_a_message_mean_what_they_do_to_tblgen(mlir, tmp_path, generator):
    source = tmp_path / "Ops.td"
    source.write_text(HEAD + WORDING)
    outputs = tblgen(mlir, source, f"-{generator}").stdout.decode(), generate(mlir, source, generator)
    expected, actual = (
        {re.sub("[()]", "", found[0]) for found in re.finditer(r"<(\d) .*? \1>", text)} for text in outputs
    )
    assert expected
    assert actual == expected
