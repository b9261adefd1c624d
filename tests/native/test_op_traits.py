"""What traits and predicates put into an op's class. The sample's suite runs the same features."""

import re

import pytest

from odsbuild.support.resources import rules_path
from tests.native.generate import compile_errors, generate, tblgen

HEAD = f"""\
include "mlir/Interfaces/InferTypeOpInterface.td"
include "{rules_path("include")}/odsbuild/OpAdaptorVerifier.td"
def D : Dialect {{ let name = "d"; let cppNamespace = "::d"; }}
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "Ops.td").write_text(HEAD + text)
        return tmp_path / "Ops.td"

    return write


def body(definitions, function):
    return re.search(rf"(?ms) {re.escape(function)}\(.*?^}}", definitions)[0]


def test_injected_code_comes_in_trait_order_ahead_of_the_ops_own(mlir, write):
    source = write("""
        class Injects<string name> : NativeOpTrait<name, [], "void mark" # name # "();",
                                                   "void $cppClass::mark" # name # "() {}">;
        def Z : Injects<"Z">;
        def Inner : TraitList<[Injects<"M">, Z]>;
        def D_MyOp : Op<D, "my", [Z, TraitList<[Inner, Injects<"A">]>]> {
          let extraClassDeclaration = "void markOwn();";
          let extraClassDefinition = "void $cppClass::markOwn() {}";
        }
    """)
    for generator, owner in (("gen-op-decls", ""), ("gen-op-defs", "MyOp::")):
        for text in (generate(mlir, source, generator), tblgen(mlir, source, f"-{generator}").stdout.decode()):
            assert re.findall(rf"void {owner}mark(\w+)", text) == ["Z", "M", "A", "Own"]


def test_the_adaptor_verifier_trait_takes_over_only_what_the_adaptor_checks(mlir, write):
    source = write("""
        class Checked<list<Trait> traits> : Op<D, NAME, traits> {
          let arguments = (ins I32Attr:$plain, ConfinedProp<I64Prop, CPred<"$_self > 0">>:$positive,
              Attr<CPred<"needsTheOp($_op, $_self)">>:$special, I32:$input);
        }
        def With : Checked<[OpAdaptorVerifier]>;
        def Without : Checked<[]>;
    """)
    definitions = generate(mlir, source, "gen-op-defs")
    for check in ("requires attribute 'plain'", "odsVerifyAttr_", "property 'positive'"):
        assert check in body(definitions, "WithAdaptor::verify")
        assert check in body(definitions, "Without::verifyInvariantsImpl")
        assert check not in body(definitions, "With::verifyInvariantsImpl")
    for check in ("needsTheOp", "odsVerifyTypes_"):
        assert check not in body(definitions, "WithAdaptor::verify")
        assert check in body(definitions, "With::verifyInvariantsImpl")


def test_what_tblgen_gets_wrong_works(mlir, require, write, tmp_path):
    source = write("""
        include "mlir/IR/BuiltinAttributeInterfaces.td"
        def Small : AttrConstraint<CPred<"$_self.getInt() < $_op.getNumOperands()">, "below {{$_op.getNumOperands()}}">;
        def Reached : Successor<CPred<"!$_self->empty()">, "a block with ops">;
        def A : Op<D, "a", [FirstAttrDerivedResultType, AllTypesMatch<["value", "out"]>]> {
          let arguments = (ins I32:$input, TypedAttrInterface:$value, ConfinedAttr<I32Attr, [Small]>:$position);
          let results = (outs AnyType:$out);
          let regions = (region AnyRegion:$inner);
          let successors = (successor Reached:$next, VariadicSuccessor<Reached>:$others);
        }
    """)
    definitions = generate(mlir, source, "gen-op-defs")
    assert "->value" in body(definitions, "A::inferReturnTypes")
    builders = re.findall(r"(?ms)^void A::build\(.*?^}", definitions)
    assert any("typeAttr" in builder for builder in builders)
    assert all("addRegion()" in builder for builder in builders)
    headers = ("Bytecode/BytecodeOpInterface", "IR/Builders", "Interfaces/InferTypeOpInterface")
    unit = "".join(f'#include "mlir/{header}.h"\n' for header in headers)
    unit += "".join(f"#define GET_OP_CLASSES\n{text}" for text in (generate(mlir, source, "gen-op-decls"), definitions))
    assert compile_errors(require("clang++"), mlir.include_dirs[0], tmp_path, unit) == set()
