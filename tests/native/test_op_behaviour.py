"""One dialect, built from each backend's ops, does the same at run time: on good IR, on broken IR, and in builders."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from tests.native.generate import generate, tblgen

pytestmark = pytest.mark.xdist_group("features")

FEATURES = Path(__file__).parent / "op_features"
CASES = (FEATURES / "cases.mlir").read_text().splitlines()
WRAPPER = (
    '"test.body"() ({{ ^entry(%a: i32, %b: i32, %f: f32, %t: tensor<2xf32>): {} {} '
    '^one: "test.end"() : () -> () ^two: "test.end"() : () -> () }}) : () -> ()'
)
TOKEN = re.compile(r'"[^"]*"|->|[%^@]?\w[\w.]*|\S')
LOOKALIKES = (
    ["%a", "%f", "%t", "%a, %b"],
    ["i32", "f32", "i64", "tensor<2xf32>", "i32, i32"],
    ["0", "1", "2", "-1", '"x"', "unit", "[]"],
    ["small", '"very large"', "read", '"read|write"', '"large"', '"tiny"', "fast"],
)


def check(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def tools(mlir, require, tmp_path_factory):
    """The driver, linked with each backend's ops."""
    root = tmp_path_factory.mktemp("features")
    source = FEATURES / "Features.td"
    compiler = [require("clang++"), "-std=c++17", *(f"-isystem{path}" for path in mlir.include_dirs), f"-I{root}"]
    libraries = [f"-L{mlir.library_dir}", f"-Wl,-rpath,{mlir.library_dir}", "-lMLIR", "-lLLVM"]
    check(*compiler, "-c", FEATURES / "driver.cpp", cwd=root)
    parts = {"h": "decls", "cpp": "defs"}
    for extension, part in parts.items():
        (root / f"Enums.{extension}.inc").write_bytes(tblgen(mlir, source, f"-gen-enum-{part}").stdout)
    for backend in ("tblgen", "native"):
        (root / backend).mkdir()
        for extension, part in parts.items():
            if backend == "native":
                text = generate(mlir, source, f"gen-op-{part}")
            else:
                text = tblgen(mlir, source, f"-gen-op-{part}").stdout.decode()
            (root / backend / f"Ops.{extension}.inc").write_text(text)
        strict = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"] if backend == "native" else []
        check(
            *compiler,
            *strict,
            "-I.",
            FEATURES / "features.cpp",
            "../driver.o",
            *libraries,
            "-o",
            "features",
            cwd=root / backend,
        )
    return root / "tblgen/features", root / "native/features"


def wrap(case):
    return WRAPPER.format(case, "" if "features.branch" in case else '"test.end"() : () -> ()')


def reports(tools, inputs):
    """What both tools say of each input, which must be the same."""
    expected, actual = (check(tool, input="\n".join(inputs) + "\n").split("-----\n")[:-1] for tool in tools)
    for text, theirs, ours in zip(inputs, expected, actual, strict=True):
        assert ours == theirs or "crashed" in theirs, text
    return actual


def mutations(case):
    """Every way to drop, double or swap one token, or to put a similar one in its place."""
    for match in TOKEN.finditer(case):
        token = match[0]
        similar = [other for group in LOOKALIKES if token in group for other in group if other != token]
        for replacement in ("", f"{token} {token}", *similar):
            yield case[: match.start()] + replacement + case[match.end() :]


def entry_mutations(case):
    """Every way to drop an entry of a dictionary, or to give it a value of another kind."""
    for match in re.finditer(r"(\w+) = (?:array<[^>]*>|[^,}]+)(, )?", case):
        for replacement in ("", *(f"{match[1]} = {value}{match[2] or ''}" for value in ("1 : i8", '"text"', "[]"))):
            yield case[: match.start()] + replacement + case[match.end() :]


def sample(inputs, exhaustive):
    return inputs if exhaustive else random.Random(0).sample(inputs, 900)


def printed(report, title):
    """The op under test, on one line, out of the module that the driver printed."""
    body = re.search(rf'{title}: .*?\^bb0\(.*?\):\n(.*?)(?:"test.end"|\^bb1:)', report, re.DOTALL)[1]
    names = {"%arg0": "%a", "%arg1": "%b", "%arg2": "%f", "%arg3": "%t", "^bb1": "^one", "^bb2": "^two"}
    return re.sub(r"%arg\d|\^bb[12]", lambda match: names[match[0]], " ".join(body.split()))


def test_good_ir_prints_and_serialises_alike(tools):
    for case, report in zip(CASES, reports(tools, list(map(wrap, CASES))), strict=True):
        assert "error:" not in report, case
        assert printed(report, "reread") == printed(report, "custom")


def test_broken_custom_syntax_gets_the_same_diagnostics(tools, exhaustive):
    inputs = [wrap(mutated) for case in CASES for mutated in (*mutations(case), *entry_mutations(case))]
    said = "".join(reports(tools, sample(inputs, exhaustive)))
    for message in ("at most once", "enum values for attribute", "invalid value for property", "expected key entry"):
        assert message in said


def test_broken_generic_ir_gets_the_same_diagnostics(tools, exhaustive):
    generic = [printed(report, "generic") for report in reports(tools, list(map(wrap, CASES)))]
    inputs = [wrap(mutated) for case in generic for mutated in (*mutations(case), *entry_mutations(case))]
    said = "".join(reports(tools, sample(inputs, exhaustive)))
    for message in ("requires attribute", "failed to satisfy constraint", "must be variadic of", "Invalid attribute"):
        assert message in said


def test_builders_and_accessors_do_the_same(tools):
    expected, actual = (check(tool, "builders") for tool in tools)
    assert actual == expected
    assert "'features.attributes' op requires attribute 'number'" in actual
    assert actual.count('"features.') == 15
