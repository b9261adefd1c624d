"""MLIR's installed types, attributes and dialects: the members that mlir-tblgen gives, and C++ that compiles."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from odsbuild.backends.mlir import ToolNotFoundError, find_mlir
from tests.native.generate import compile_errors, generate, tblgen

TITLES = {"TypeDef Declarations": "typedef", "AttrDef Declarations": "attrdef", "Dialect Declarations": "dialect"}
# Between them: custom builders and storage, interfaces, constraints, struct formats and discardable attributes.
COMPARED = (
    "BuiltinTypes",
    "LLVMOpsAttrDefs",
    "GPUOpsDialect",
    "ROCDLOpsDialect",
    "SparseTensorAttrDefs",
    "PtrOpsTypes",
)
COMPILED = ("PtrOpsTypes",)
PRELUDE = """
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"
using namespace mlir;
#define GET_TYPEDEF_CLASSES
#define GET_ATTRDEF_CLASSES
"""


@cache
def installed_headers():
    """Name -> (include root, header, kind), for each generated header of types, attributes or a dialect."""
    found = {}
    try:
        roots = [Path(directory) for directory in find_mlir().include_dirs]
    except ToolNotFoundError:
        roots = []
    for root in roots:
        for header in sorted(root.glob("mlir/**/*.h.inc")):
            with header.open(errors="replace") as file:
                start = file.read(2000)
            for title, kind in TITLES.items():
                if title in start and re.search(r"^(///|class (?!Asm))", start, re.MULTILINE):
                    found[header.name.removesuffix(".h.inc")] = root, header, kind
    return found


def pytest_generate_tests(metafunc):
    wanted = COMPILED if "compile" in metafunc.function.__name__ else COMPARED
    names = installed_headers() if metafunc.config.getoption("--exhaustive") else ()
    metafunc.parametrize("installed", dict.fromkeys([*wanted, *names]), indirect=True)


@pytest.fixture
def installed(request, mlir):
    """The include root, the header and the kind of one case. The MLIR that tests use has all the named ones."""
    assert request.param in installed_headers(), f"{request.param}.h.inc is not under {mlir.include_dirs}"
    return installed_headers()[request.param]


def pass_over(header, reason):
    """Only the exhaustive sweep may leave a header out. A named one has to be tested."""
    assert header.name.removesuffix(".h.inc") not in (*COMPARED, *COMPILED), reason
    pytest.skip(reason)


def origin(mlir, header, kind):
    """The .td file and the flag from which the installed header was made."""
    text = header.read_bytes()
    dialect = re.search(rb'(?:dialectName = |return ::llvm::StringLiteral\()"(\w+)"', text)[1].decode()
    flag = f"-dialect={dialect}" if kind == "dialect" else f"-{kind}s-dialect={dialect}"
    for source in sorted(header.parent.glob("*.td"), key=lambda path: not header.name.startswith(path.stem)):
        if tblgen(mlir, source, f"-gen-{kind}-decls", flag).stdout == text:
            return source, flag
    return pass_over(header, "its .td file is not installed")


def members(header):
    """Each class's bases and the text of its members, whatever their order and layout."""
    text = re.sub(r"//.*|/\*(?s:.*?)\*/", "", header)
    text = re.sub(r'::llvm::StringLiteral\(("\w+")\)', r"\1", text)
    scopes, pending, found = [], "", []
    for token in re.findall(r"(?:public|protected|private):|\w+|\S", text):
        if token.endswith(":") and token != ":":
            scopes[-1][1] = token
        elif token == "{":
            is_class = re.search(r"(^| )(class|struct|namespace) [^()]*$", pending)
            found.append((tuple(map(tuple, scopes)), pending))
            scopes.append([pending.split()[-1] if pending and not is_class else pending, "" if is_class else "body"])
            pending = ""
        elif token in ";}":
            found.append((tuple(map(tuple, scopes)), pending))
            pending = ""
            if token == "}":
                scopes.pop()
        else:
            pending = f"{pending} {token}".strip()
    return Counter(
        (
            scope[-1][0].split(" : public")[0] if scope else "",
            scope[-1][1] if scope else "",
            member.replace(": : mlir", "mlir"),
        )
        for scope, member in found
        if member and not any(access == "body" for _, access in scope)
    )


def test_the_members_are_tblgens(mlir, installed):
    _, header, kind = installed
    source, flag = origin(mlir, header, kind)
    expected = members(header.read_text())
    assert any("class" in member for *_, member in expected)
    actual = members(generate(mlir, source, f"gen-{kind}-decls", flag))
    assert sorted(expected - actual) == sorted(actual - expected) == []


def test_the_definitions_compile_where_tblgens_do(mlir, require, installed, tmp_path):
    """Some need functions from MLIR's own sources. Then both must lack the same ones."""
    root, header, kind = installed
    source, flag = origin(mlir, header, kind)
    included = header.relative_to(root)
    by_hand = {path.relative_to(root): path.read_text() for path in sorted(header.parent.glob("*.h"))}
    users = [path for path, text in by_hand.items() if f'"{included}"' in text]
    if not users:
        pass_over(header, "no installed header includes it")
    dialects = [path for path, text in by_hand.items() if 'Dialect.h.inc"' in text]
    includes = "".join(f'#include "{path}"\n' for path in (*dialects[:1], users[0]))
    unit = f'{includes}{PRELUDE}#include "definitions.inc"\n'
    (tmp_path / included).parent.mkdir(parents=True)
    (tmp_path / included).write_text(generate(mlir, source, f"gen-{kind}-decls", flag))
    (tmp_path / "definitions.inc").write_text(generate(mlir, source, f"gen-{kind}-defs", flag))
    if errors := compile_errors(require("clang++"), root, tmp_path, unit):
        print(f"{len(errors)} errors, such as: {min(errors)}")
        assert not any("file not found" in error for error in errors)
        (tmp_path / included).unlink()
        (tmp_path / "definitions.inc").write_bytes(tblgen(mlir, source, f"-gen-{kind}-defs", flag).stdout)
        assert errors <= compile_errors(require("clang++"), root, tmp_path, unit)
