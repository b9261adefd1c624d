"""One suite for the sample, run on what each backend generates."""

import shutil
import subprocess
from pathlib import Path

import pytest

from odsbuild.cache.store import Cache
from tests.helpers.sample import SAMPLE, check

SUITE = Path(__file__).parent / "sample_suite"
CANONICAL = (SUITE / "canonical.mlir").read_bytes()


@pytest.fixture(scope="session")
def answers(sample):
    """What suite/calls.cpp finds, linked with the sample's own objects."""
    (sample.build / "calls.cpp").write_text((SUITE / "calls.cpp").read_text())
    if sample.uses_cmake:
        with open(sample.source / "CMakeLists.txt", "a") as lists:
            lists.write("add_executable(calls build/calls.cpp)\ntarget_link_libraries(calls PRIVATE calc)\n")
        sample.ninja("calls")
    else:
        (sample.build / "calls.ninja").write_text(
            "include ../build.ninja\nbuild calls.o: cxx calls.cpp\nbuild calls: link calls.o CalcDialect.o CalcOps.o\n"
        )
        sample.ninja("calls", file="calls.ninja")
    return dict(line.split(": ", 1) for line in check(sample.build / "calls").splitlines())


def assert_answers(answers, expected):
    assert {question: answers[question] for question in expected} == expected


def test_the_backend_asked_for_generated_the_classes(sample):
    for name in ("CalcOps", "CalcOpsTypes", "CalcOpsDialect", "CalcAttrs"):
        text = sample.generated(f"Calc/{name}.h.inc")
        assert ("native backend" in text) == (sample.backend == "native")


def test_a_second_build_has_nothing_to_do(sample):
    assert "no work to do" in sample.ninja()


@pytest.mark.parametrize(
    "via", [[], ["--mlir-print-op-generic"], ["--emit-bytecode"]], ids=["text", "generic", "bytecode"]
)
def test_round_trip(sample, via):
    assert sample.run(stdin=sample.run(*via, stdin=CANONICAL)).strip() == CANONICAL.strip()


@pytest.mark.parametrize("example", sorted((SAMPLE / "examples").glob("*.mlir")), ids=lambda path: path.stem)
def test_examples_round_trip(sample, example):
    assert b"calc.print" in sample.run("--verify-roundtrip", example)


def test_diagnostics(sample):
    assert sample.run("--split-input-file", "--verify-diagnostics", SUITE / "invalid.mlir").count(b"module") == 0


def test_folding_and_the_pass(sample):
    printed = sample.run("--canonicalize", "--calc-estimate-cost", SAMPLE / "examples/fold.mlir").decode()
    assert "calc.constant 49 : !calc.int<32>" in printed
    assert "calc.add" not in printed
    assert "calc.cost = 25" in printed


def test_builders_and_accessors(answers):
    expected = {
        "default rounding": "zero",
        "set rounding": "up",
        "adaptor rounding": "up",
        "printed values": "2",
        "has label": "0",
        "explicit result type": "!calc.int<12>",
        "implicit location": "#calc.range<1 to 5>",
        "module verifies": "1",
    }
    assert_answers(answers, expected)


def test_traits_inject_code(answers):
    expected = {
        "add computes": "13",
        "mul computes": "42",
        "mul cost": "3",
        "integer bytes": "2",
        "fixed bytes": "4",
        "range holds 5": "1",
        "range holds 6": "0",
    }
    assert_answers(answers, expected)


def test_types_and_attributes_know_their_traits(answers):
    expected = {
        "traits of !calc.int<12>": "native radix-2 internal .",
        "traits of !calc.fixed<width = 32, scale = 3>": "native radix-10 predicate .",
        "traits of i32": ".",
        "range is an interval": "1",
        "value is an interval": "0",
    }
    assert_answers(answers, expected)


def test_only_the_native_backend_checks_a_predicate_trait(sample):
    text = '%0 = calc.input "x" : !calc.fixed<width = 12>'
    result = subprocess.run([sample.tool], input=text, capture_output=True, text=True)
    is_rejected = "failed to verify that the width is a whole number of bytes" in result.stderr
    assert is_rejected == bool(result.returncode) == (sample.backend == "native")


def test_builders_infer_result_types(answers):
    expected = {
        "add type": "!calc.int<12>",
        "collective mul type": "!calc.fixed<width = 32, scale = 3>",
        "widen type": "!calc.int<24>",
        "constant type": "!calc.fixed<width = 32, scale = 3>",
        "repeat type": "tuple<!calc.int<12>, !calc.fixed<width = 32, scale = 3>>",
        "repeat regions": "1",
    }
    assert_answers(answers, expected)


def test_the_adaptor_verifier_checks_once_natively_and_twice_with_tblgen(sample, answers):
    expected = {"nameless input verifies": "0", "its own invariants hold": "1" if sample.backend == "native" else "0"}
    assert_answers(answers, expected)


def test_the_native_backend_runs_the_adaptor_before_even_the_counts(sample):
    nameless_with_no_result = b'"calc.input"() : () -> ()'
    error = subprocess.run([sample.tool], input=nameless_with_no_result, capture_output=True).stderr.decode()
    assert ("requires attribute" if sample.backend == "native" else "requires one result") in error


@pytest.mark.exhaustive
def test_a_second_checkout_compiles_nothing_and_has_the_plain_objects(mlir, tmp_path):
    """It builds the sample twice. tests/cxx/test_other_places.py has the quick cases."""
    options = [f"-DMLIR_DIR={mlir.library_dir}/cmake/mlir", "-DCMAKE_CXX_FLAGS=-DNDEBUG", "-GNinja"]
    module = f"-DCMAKE_PROJECT_INCLUDE={check('odsbuild', 'cmake-file').strip()}"
    for name in ("first", "second"):
        shutil.copytree(SAMPLE, tmp_path / name, ignore=shutil.ignore_patterns("bazel-*", "build", "build-*"))
        check("cmake", "-B", "build", module, *options, cwd=tmp_path / name)
        Cache().ledger.zero()
        check("ninja", "-j1", "-C", tmp_path / name / "build")
    tree = tmp_path / "second/build"
    objects = {path: path.read_bytes() for path in tree.rglob("*.cpp.o")}
    counters = {name: count for name, count in Cache().ledger.counters().items() if name.startswith("cxx.")}
    assert (counters.keys(), counters["cxx.skipped"]) == ({"cxx.skipped", "cxx.seconds_saved"}, len(objects))
    check("cmake", "-DODSBUILD_CXX=OFF", tree)
    check("ninja", "-j1", "-C", tree)
    assert objects == {path: path.read_bytes() for path in objects}
