"""The two backends behave alike on a dialect that uses every element of ODS's formats.

Valid IR, and that IR with one token changed, must give the same output and the same diagnostics.
"""

import re
import subprocess
from bisect import bisect
from pathlib import Path

import pytest

from tests.helpers.sample import build_copy

pytestmark = pytest.mark.xdist_group("formats")

FORMATS = Path(__file__).parent / "all_formats"
VALID = [line for line in (FORMATS / "valid.txt").read_text().splitlines() if not line.startswith("//")]
VALUES = "%i, %j, %f, %x, %b, %box, %t = unrealized_conversion_cast to i32, i32, f32, index, i1, !s.box<i8>, !s.token"
MARKER = "// -----\n"
TOKEN = re.compile(r'"[^"]*"|[%@^!#]?[\w.]+|->|\S')
# A token that matches on the left is also tried as each of those on the right.
STAND_INS = {
    r"\d+": ["0", "13", '"text"'],
    r"[if]\d+|index": ["i64", "f32"],
    r"%[ij]": ["%i", "%f"],
    r'"[^"]*"': ["1"],
    r"[a-z]\w*": ["other"],
}


@pytest.fixture(scope="module")
def tools(compiler, require, tmp_path_factory):
    # The sample is built with the system's compiler, so Clang gets its turn here.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", require("clang++"))
        return [
            build_copy(FORMATS, tmp_path_factory.mktemp(name), name, "formats-opt") for name in ("tblgen", "native")
        ]


def module(line):
    return f"module attributes {{test.value = {line}}} {{}}\n" if line[0] in "!#" else f"{VALUES}\n{line}\n"


def outcomes(tool, lines, *flags):
    """What the tool prints for each line: the IR, or the diagnostics."""
    text = MARKER.join(map(module, lines))
    command = [tool.tool, "--split-input-file", "--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false"]
    result = subprocess.run([*command, *flags], input=text, capture_output=True, text=True, errors="replace")
    assert result.returncode in (0, 1), f"{tool.backend}: {result.stderr[-2000:]}"
    printed = [chunk.lstrip() for chunk in result.stdout.split(MARKER.strip())]
    marker_lines = [number for number, line in enumerate(text.splitlines(True), 1) if line == MARKER]
    diagnostics = re.findall(r"^<stdin>:(\d+)(:\d+: .*)", result.stderr, re.MULTILINE)
    assert sum("error:" in message for _, message in diagnostics) == result.stderr.count("error:"), result.stderr
    for number, message in diagnostics:
        printed[bisect(marker_lines, int(number))] += message + "\n"
    assert len(printed) == len(lines)
    return printed


def mutations(line):
    for token in TOKEN.finditer(line):
        stand_ins = next((texts for pattern, texts in STAND_INS.items() if re.fullmatch(pattern, token[0])), [])
        for text in ("", f"{token[0]} {token[0]}", *stand_ins):
            yield line[: token.start()] + text + line[token.end() :]
    # Whole entries of a dictionary or a struct: this is how a required attribute goes missing.
    for entry in re.finditer(r"\w+ = [^,{}<>]+(, )?", line):
        yield line[: entry.start()] + line[entry.end() :]


def generic_forms(tool):
    """The valid ops as one line each in the generic syntax, which reaches the verifier whatever is wrong."""
    ops = [line for line in VALID if line[0] not in "!#"]
    for text in outcomes(tool, ops, "--mlir-print-op-generic"):
        body = " ".join(row.partition("//")[0].strip() for row in text.strip().splitlines()[2:-1])
        yield re.sub(r"%0#(\d)", lambda value: VALUES.split()[int(value[1])].rstrip(","), body)


def assert_alike(tools, lines, *flags):
    expected, actual = (outcomes(tool, lines, *flags) for tool in tools)
    differences = [
        f"{line}\n-- tblgen:\n{theirs}-- native:\n{ours}"
        for line, theirs, ours in zip(lines, expected, actual, strict=True)
        if theirs != ours
    ]
    assert not differences, f"{len(differences)} of {len(lines)} differ:\n" + "\n".join(differences[:10])
    return expected


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]], ids=["custom", "generic"])
def test_valid_ir_prints_alike(tools, flags):
    assert [text for text in assert_alike(tools, VALID, *flags) if "error:" in text] == []


# Properties became native to the bytecode in version 5, and segment sizes in version 6.
@pytest.mark.parametrize("version", [5, 6])
def test_each_backend_reads_the_others_bytecode(tools, version):
    # MLIR cannot read back an optional group that starts with a custom directive: it parses the wrong branch.
    text = "".join(f"module {{ {module(line)} }}\n" for line in VALID if "trial" not in line).encode()
    written = [tool.run("--emit-bytecode", f"--emit-bytecode-version={version}", stdin=text) for tool in tools]
    assert written[0] == written[1]
    assert tools[1].run(stdin=written[0]) == tools[0].run(stdin=written[1]) == tools[0].run(stdin=text)


@pytest.mark.parametrize("syntax", ["custom", "generic"])
def test_damaged_ir_gets_the_same_diagnostics(tools, syntax):
    originals = VALID if syntax == "custom" else generic_forms(tools[0])
    lines = list(dict.fromkeys(mutation.strip() for line in originals for mutation in mutations(line) if mutation))
    results = assert_alike(tools, lines)
    assert sum("error:" in text for text in results) > len(results) / 2
