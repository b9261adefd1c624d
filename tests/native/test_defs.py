"""Types, attributes and dialects: what traits add to a class, and what is rejected."""

import json
import re
import subprocess

import pytest

from odsbuild.support.errors import OdsbuildError
from tests.helpers.wording import format_caret, shared_phrases
from tests.native.generate import cases, generate, tblgen

PRELUDE = """\
include "mlir/IR/AttrTypeBase.td"
def D : Dialect { let name = "d"; }
"""
LINE = PRELUDE.count("\n") + 1


@pytest.fixture
def write(tmp_path):
    def write(text):
        source = tmp_path / "Defs.td"
        source.write_text(PRELUDE + text + "\n")
        return source

    return write


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text, re.DOTALL) and all(text.count(part) == 1 for part in parts)


@pytest.mark.parametrize(("kind", "namespace"), [("Type", "TypeTrait"), ("Attr", "AttributeTrait")])
def test_injected_code_is_in_trait_order_through_nested_lists(mlir, write, kind, namespace):
    source = write(f"""
        class Injects<string name>
            : Native{kind}Trait<name, "int " # name # "();", "int $cppClass::" # name # "() {{}}">;
        def X : {kind}Def<D, "X", [
          Injects<"zulu">, TraitList<[Injects<"alpha">, TraitList<[Injects<"mike">, Injects<"zulu">]>]>,
          ParamNative{kind}Trait<"Sized", "4">, GenInternal{kind}Trait<"Hidden">
        ]> {{
          let mnemonic = "x";
          let extraClassDeclaration = "int own();";
          let extraClassDefinition = "int $cppClass::own() {{}}";
        }}""")
    header, definitions = (generate(mlir, source, f"gen-{kind.lower()}def-{part}") for part in ("decls", "defs"))
    names = ("zulu", "alpha", "mike", "own")
    assert in_order(header, *(f"int {name}();" for name in names))
    assert in_order(definitions, *(f"int X{kind}::{name}() {{}}" for name in names))
    assert in_order(header, *(f"::mlir::{namespace}::{name}" for name in (*names[:3], "Sized<4>::Impl")))
    assert "Hidden" not in header


def type_with(fields, traits=""):
    return f'def T : TypeDef<D, "T", [{traits}]> {{ let typeName = "d.t"; let parameters = (ins "int":$a); {fields} }}'


def test_a_plain_predicate_trait_is_verified_and_is_no_base_class(mlir, write):
    source = write(type_with("", 'PredTypeTrait<"a is \\"big\\"", CPred<"$a > 9">>'))
    assert "detail::TTypeStorage> {" in generate(mlir, source, "gen-typedef-decls")
    assert in_order(
        generate(mlir, source, "gen-typedef-defs"), "if (!((a > 9)))", r'failed to verify that a is \"big\""'
    )


def test_a_predicate_trait_has_no_self(mlir, write):
    source = write(type_with("", 'PredTypeTrait<"fine", CPred<"fine($_self)">>'))
    with pytest.raises(OdsbuildError, match=r"uses \$_self, which is no parameter of T") as caught:
        generate(mlir, source, "gen-typedef-decls")
    assert "$a" in caught.value.hint


# Under each input is the text that tells our message for it from the others.
INVALID = cases("""
let mnemonic = "t";
    nothing says how its parameters are written
let assemblyFormat = "$a";
    no mnemonic by which a parser could choose it
let mnemonic = "t"; let assemblyFormat = "$a"; let hasCustomAssemblyFormat = 1;
    a generated parser and for a hand-written one
let mnemonic = "t"; let assemblyFormat = "$a"; let genAccessors = 0;
    genAccessors turns them off
let mnemonic = "t"; let assemblyFormat = "$a $b";
    T declares nothing called $b
let parameters = (ins "int");
    has no name for its accessor
let parameters = (ins I32Attr:$a);
    $a is declared with I32Attr
let builders = [TypeBuilder<(ins "int":$same)>];
    two builders take the same arguments
let builders = [TypeBuilder<(ins "float")>];
    a builder has a parameter with no name
let builders = [TypeBuilder<(outs)>];
    do not open with 'ins'
let builders = [TypeBuilder<(ins I32:$a)>];
    $a is not given a C++ type
let builders = [TypeBuilder<(ins CArg<"int", "1">:$a, "int":$b)>];
    $b has no default
""")


@pytest.mark.parametrize("fields", INVALID)
def test_a_definition_is_refused_where_tblgen_refuses_it_and_in_our_own_words(mlir, write, fields):
    source = write(type_with(fields))
    tool = tblgen(mlir, source, "-gen-typedef-decls")
    printed = tool.stderr.decode()
    assert tool.returncode == 1
    with pytest.raises(OdsbuildError) as caught:
        generate(mlir, source, "gen-typedef-decls")
    error = caught.value
    assert error.where.startswith(f"{source}:{LINE}:")
    if "I32Attr" not in fields:  # there mlir-tblgen points at the constraint, in MLIR's own files
        assert set(re.findall(r"^(\S+:\d+):\d+: error", printed, re.MULTILINE)) <= {f"{source}:{LINE}"}
    assert format_caret(str(error)) == format_caret(printed)
    assert INVALID[fields] in error.message
    assert error.hint
    assert not shared_phrases(str(error), printed)


def test_a_self_type_with_no_default_has_no_place_in_a_format(mlir, write):
    source = write("""def A : AttrDef<D, "A"> {
      let parameters = (ins AttributeSelfTypeParameter<"", "::mlir::ShapedType">:$type);
      let mnemonic = "a"; let assemblyFormat = "$type";
    }""")
    with pytest.raises(OdsbuildError, match=r"\$type is the attribute's own type") as caught:
        generate(mlir, source, "gen-attrdef-defs")
    printed = tblgen(mlir, source, "-gen-attrdef-defs").stderr.decode()
    assert format_caret(str(caught.value)) == format_caret(printed) == ("$type", 0)
    assert not shared_phrases(str(caught.value), printed)


def test_a_format_error_points_into_the_format(mlir, write):
    source = write(type_with('let mnemonic = "t"; let assemblyFormat = "`<` $b `>`";'))
    with pytest.raises(OdsbuildError) as caught:
        generate(mlir, source, "gen-typedef-defs")
    assert caught.value.details.endswith("`<` $b `>`\n    ^")


@pytest.mark.parametrize(
    ("generator", "flag"), [("gen-typedef-decls", "typedefs-dialect"), ("gen-dialect-decls", "dialect")]
)
def test_one_dialect_is_selected(mlir, write, generator, flag):
    source = write(
        f'{type_with("")} def E : Dialect {{ let name = "e"; }} def U : TypeDef<E, "U"> {{ let mnemonic = "u"; }}'
    )
    assert re.findall(r"^namespace ([de]) ", generate(mlir, source, generator, f"-{flag}=e"), re.MULTILINE) == ["e"]
    with pytest.raises(OdsbuildError, match="the input has 2 dialects") as caught:
        generate(mlir, source, generator)
    assert f"-{flag}=NAME" in caught.value.hint


def test_an_unknown_dialect_has_no_types_and_no_class(mlir, write):
    source = write(type_with(""))
    assert "TType" not in generate(mlir, source, "gen-typedef-decls", "-typedefs-dialect=other")
    with pytest.raises(OdsbuildError, match="names none of the input's dialects"):
        generate(mlir, source, "gen-dialect-decls", "-dialect=other")


def test_an_edit_to_one_type_emits_one_piece(mlir, write, tmp_path):
    (tmp_path / "odsbuild.toml").write_text(
        '[[target]]\nbackend = "native"\ninput = "Defs.td"\n[target.outputs]\n"Types.cpp.inc" = "gen-typedef-defs"\n'
    )

    def build(last):
        write("".join(f'def {name} : TypeDef<D, "{name}"> {{ let mnemonic = "{name}"; }}' for name in ("A", "B", last)))
        subprocess.run(["odsbuild", "-C", tmp_path, "build"], check=True)
        assert f"{last}Type::getMnemonic()" in (tmp_path / "build/gen/Types.cpp.inc").read_text()
        stats = subprocess.run(["odsbuild", "cache", "stats", "--json"], check=True, capture_output=True).stdout
        return json.loads(stats)["counters"]["pieces.emitted"]

    assert (build("C"), build("Edited")) == (3, 4)
