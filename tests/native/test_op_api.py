"""MLIR's own dialects: the native op header stands in for the installed one, with the same API as Clang sees it."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from odsbuild.support.errors import OdsbuildError
from tests.helpers.sweeps import spread
from tests.native.generate import compile_errors, generate, tblgen

# Dialect -> its hand-written header, under mlir/Dialect/<dialect>/IR, and its namespace.
DIALECTS = {
    "Arith": ("Arith.h", "arith"),
    "Complex": ("Complex.h", "complex"),
    "ControlFlow": ("ControlFlowOps.h", "cf"),
    "Func": ("FuncOps.h", "func"),
    "Index": ("IndexOps.h", "index"),
    "Math": ("Math.h", "math"),
    "MemRef": ("MemRef.h", "memref"),
    "SCF": ("SCF.h", "scf"),
    "Tensor": ("Tensor.h", "tensor"),
    "Vector": ("VectorOps.h", "vector"),
}
USUAL_DIALECTS = ("ControlFlow", "Func")
USUAL_FILES = ("ArithOps.td", "GPUOps.td", "MemRefOps.td", "SCFOps.td", "TosaOps.td")

# What the dialects' own sources have ahead of the definitions.
PRELUDE = """
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"
using namespace mlir;
using namespace mlir::{namespace};
#define GET_OP_CLASSES
#include "definitions.inc"
"""
FUNCTIONS = ("CXXMethodDecl", "CXXConstructorDecl", "CXXConversionDecl")


@pytest.fixture(params=spread(USUAL_DIALECTS, [name for name in DIALECTS if name not in USUAL_DIALECTS]))
def dialect(request):
    return request.param


class Installed:
    """A dialect, and a directory ahead of the installed headers that holds one backend's output for it."""

    def __init__(self, mlir, dialect, overlay):
        self.mlir, self.overlay, self.root = mlir, overlay, Path(mlir.include_dirs[0])
        header, self.namespace = DIALECTS[dialect]
        self.stem = f"mlir/Dialect/{dialect}/IR/{dialect}Ops"
        self.include = f'#include "mlir/Dialect/{dialect}/IR/{header}"\n'
        (overlay / self.stem).parent.mkdir(parents=True)

    def use(self, backend):
        source = self.root / f"{self.stem}.td"
        for name, generator in ((f"{self.stem}.h.inc", "gen-op-decls"), ("definitions.inc", "gen-op-defs")):
            if backend == "native":
                text = generate(self.mlir, source, generator)
            else:
                text = tblgen(self.mlir, source, f"-{generator}").stdout.decode()
            (self.overlay / name).write_text(text)

    def api(self, compiler):
        """Every base class and public member of every class in the dialect's namespace."""
        options = ["-ast-dump=json", f"-ast-dump-filter=mlir::{self.namespace}::", "-skip-function-bodies"]
        command = [compiler, "-std=c++17", "-fsyntax-only", f"-I{self.overlay}", f"-I{self.root}", "-xc++", "-"]
        command += [word for option in options for word in ("-Xclang", option)]
        dump = subprocess.run(command, input=self.include, capture_output=True, text=True)
        assert dump.returncode == 0, dump.stderr
        assert str(self.overlay / f"{self.stem}.h.inc") in dump.stdout
        nodes = json.loads("[" + re.sub(r"(?m)^}\n{", "},{", dump.stdout) + "]")
        return {fact for node in nodes for fact in facts(node, "")}


def spelling(cpp_type):
    return re.sub(r"(?<![\w>])::|\b(mlir|llvm)::|\s", "", cpp_type.get("desugaredQualType", cpp_type["qualType"]))


def facts(node, scope):
    kind, name, children = node["kind"], f"{scope}::{node.get('name')}", node.get("inner", [])
    if node.get("isImplicit"):
        return
    if kind in FUNCTIONS:
        defaults = tuple("init" in child for child in children if child["kind"] == "ParmVarDecl")
        marks = (
            node.get("storageClass"),
            node.get("constexpr"),
            any("Deprecated" in each["kind"] for each in children),
        )
        yield "method", name, spelling(node["type"]), node.get("mangledName"), defaults, marks
    elif kind in ("ClassTemplateDecl", "FunctionTemplateDecl", "TypeAliasTemplateDecl", "NamespaceDecl"):
        for child in children:
            yield from facts(child, scope)
    elif kind == "CXXRecordDecl":
        yield "bases", name, tuple(spelling(base["type"]) for base in node.get("bases", []))
        is_public = node["tagUsed"] == "struct"
        for child in children:
            if child["kind"] == "AccessSpecDecl":
                is_public = child["access"] == "public"
            elif is_public:
                yield from facts(child, name)
    elif kind in ("FieldDecl", "VarDecl", "TypeAliasDecl", "UsingDecl"):
        yield kind, name, spelling(node["type"]) if "type" in node else ""


def test_the_header_has_tblgens_public_members_and_traits(mlir, require, dialect, tmp_path):
    installed = Installed(mlir, dialect, tmp_path)
    installed.use("tblgen")
    expected = installed.api(require("clang++"))
    assert any(fact[0] == "method" and fact[1].endswith("Op::create") for fact in expected)
    assert any(fact[0] == "bases" and "OpInvariants" in str(fact) for fact in expected)
    installed.use("native")
    actual = installed.api(require("clang++"))
    assert sorted(expected - actual, key=str) == sorted(actual - expected, key=str) == []


def test_the_definitions_compile_where_tblgens_do(mlir, require, dialect, tmp_path):
    """Some call functions that are private to MLIR's own sources. Then both must lack the same ones."""
    installed = Installed(mlir, dialect, tmp_path)
    unit = installed.include + PRELUDE.format(namespace=installed.namespace)
    installed.use("native")
    if errors := compile_errors(require("clang++"), installed.root, tmp_path, unit):
        assert all(re.search("undeclared identifier|in the global namespace", error) for error in errors), errors
        installed.use("tblgen")
        assert errors <= compile_errors(require("clang++"), installed.root, tmp_path, unit)


def test_every_op_file_that_tblgen_takes_gives_the_same_classes(mlir, exhaustive):
    sources = sorted(Path(mlir.include_dirs[0]).glob("mlir/Dialect/**/*Ops.td"))
    accepted, refused = 0, []
    for source in sources if exhaustive else [source for source in sources if source.name in USUAL_FILES]:
        expected = tblgen(mlir, source, "-gen-op-decls")
        if expected.returncode:
            continue
        try:
            header = generate(mlir, source, "gen-op-decls")
        except OdsbuildError as error:
            refused.append(str(error))
            continue
        accepted += 1
        heads = [re.findall(r"(?m)^class \w+ : public .*", text) for text in (header, expected.stdout.decode())]
        assert heads[0] == heads[1], source
    print(f"accepted {accepted} of {accepted + len(refused)}")
    assert accepted
    assert refused == []
