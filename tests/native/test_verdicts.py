"""Inputs at the edge of what mlir-tblgen accepts: the native backend gives the same verdict."""

import pytest

from odsbuild.native.registry import EMITTERS
from odsbuild.support.errors import OdsbuildError
from tests.native.generate import generate, tblgen

OP = """\
include "mlir/IR/OpBase.td"
def D : Dialect { let name = "d"; }
def A : Op<D, "a"> {
  let arguments = (ins AnyAttr:$any, Optional<I32>:$x, OptionalAttr<I32Attr>:$n, OptionalAttr<AnyAttr>:$maybe);
  let regions = (region AnyRegion:$body, VariadicRegion<AnyRegion>:$rest);
  let assemblyFormat = "FORMAT";
}
"""
IS_AMBIGUOUS = {
    "$any ($x^ `:`)?": False,
    "$any ($n^ `:`)?": False,
    "$any (` ` `:` $x^)?": False,
    "$any ($x^ (`:` $n^)?)?": False,
    "(`a` (`b` $maybe^)? `c` $x^)? `:`": False,
    "attr-dict ($x^ $body)?": False,
    "$any (`:` $x^)?": True,
    "$any ($x^)? `:`": True,
    "$any (`a` $x^):(`b`)? `:`": True,
    "$any (`a` $x^):($n `:`)?": True,
    "$any $rest `:`": True,
    "(`a` (`b` $maybe^)? $x^)? `:`": True,
    "attr-dict ($body^)?": True,
    "attr-dict (`a` $x^):(`b`)? $body": True,
}


def refusal(mlir, source, generator):
    try:
        generate(mlir, source, generator)
    except OdsbuildError as error:
        return error
    return None


@pytest.mark.parametrize("start", IS_AMBIGUOUS)
def test_a_format_is_ambiguous_if_tblgen_says_so(mlir, tmp_path, start):
    rest = "".join(f" `and` {element}" for element in ("$x", "$body", "$rest", "attr-dict") if element not in start)
    source = tmp_path / "Ops.td"
    source.write_text(OP.replace("FORMAT", start + rest))
    assert tblgen(mlir, source, "-gen-op-decls").returncode == IS_AMBIGUOUS[start]
    error = refusal(mlir, source, "gen-op-decls")
    assert (error is not None) == IS_AMBIGUOUS[start]
    assert error is None or "can come right after" in error.message


@pytest.mark.parametrize("text", ["def Stray;", "class Op; class Dialect;"])
@pytest.mark.parametrize("generator", EMITTERS)
def test_an_input_without_mlirs_classes(mlir, tmp_path, generator, text):
    source = tmp_path / "Other.td"
    source.write_text(text)
    error = refusal(mlir, source, generator)
    assert (error is not None) == bool(tblgen(mlir, source, f"-{generator}").returncode)
    assert error is None or ("never defines" in error.message and "include" in error.hint)
