"""Random ops, types and attributes: both backends give one verdict, and ours compiles wherever mlir-tblgen's does."""

import os
import re
import subprocess

from odsbuild.support.errors import OdsbuildError
from tests.native.generate import generate, tblgen
from tests.native.random_definitions import CPP_HEAD, HEAD, HEAD_OUTPUTS, definition

SEED = int(os.environ.get("ODSBUILD_TEST_SEED", 1))
# kind: (how many make a batch, the flag that picks one of them)
KINDS = {
    "op": (40, "-op-include-regex=^n{}[.]"),
    "typedef": (15, "-typedefs-dialect=n{}"),
    "attrdef": (15, "-attrdefs-dialect=n{}"),
}
SECTIONS = "#define GET_OP_CLASSES\n#define GET_TYPEDEF_CLASSES\n#define GET_ATTRDEF_CLASSES\n"
# Each file of types or attributes has static functions by these names.
DISPATCHER = re.compile(r"\bgenerated(?=(?:Type|Attribute)P)")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("batch", range(25 if metafunc.config.getoption("--exhaustive") else 1))


class Compiler:
    """Clang, on many definitions at once: most of its time goes into MLIR's headers."""

    def __init__(self, mlir, clang, folder):
        (folder / "Head.td").write_text(HEAD)
        outputs = (tblgen(mlir, folder / "Head.td", flag).stdout.decode() for flag in HEAD_OUTPUTS)
        self.head = CPP_HEAD + "".join(SECTIONS + text for text in outputs)
        self.command = [clang, "-std=c++17", "-fsyntax-only", "-w", "-ferror-limit=0", f"-I{mlir.include_dirs[0]}"]

    def errors(self, outputs):
        """The first error of each definition that has one. `outputs` holds the two files of each."""
        parts = (
            f'#line 1 "n{number}"\n{SECTIONS}{DISPATCHER.sub(f"dispatch{number}", text)}'
            for number, texts in outputs.items()
            for text in texts
        )
        done = subprocess.run(
            [*self.command, "-xc++", "-"], input=self.head + "".join(parts), capture_output=True, text=True
        )
        errors = {}
        for report in re.split(r"(?m)^(?=\S+: (?:fatal )?error: )", done.stderr)[1:]:
            # An error in one of MLIR's templates has a note that leads back to the definition.
            culprit = re.search(r"(?m)^n(\d+):", report) or re.search(r"\bn(\d+)::", report)
            assert culprit, report
            errors.setdefault(int(culprit[1]), "\n".join(report.splitlines()[:3]))
        assert bool(errors) == bool(done.returncode), done.stderr
        return errors


def builders(header):
    """The parameter types of each `build` of an op, each marked if it has a default."""
    found = set()
    for parameters in re.findall(r"static void build\((.*)\);", re.sub(r"/\*.*?\*/", "", header)):
        without_values = re.sub(r" = (?:\{[^}]*\}|[^,{])+", "=", parameters)
        found.add(re.sub(r"\s|\b\w+(?==?(?:, |$))", "", without_values))
    return found


def outputs_of_tblgen(mlir, folder, kind, number, text):
    source = folder / f"n{number}.td"  # its name goes into those of the static functions
    source.write_text(HEAD + text)
    outputs = []
    for part in ("decls", "defs"):
        done = tblgen(mlir, source, f"-gen-{kind}-{part}", KINDS[kind][1].format(number))
        if done.returncode:
            return done
        outputs.append(done.stdout.decode())
    return outputs


def native_outputs(mlir, source, kind, number):
    try:
        return [
            generate(mlir, source, f"gen-{kind}-{part}", KINDS[kind][1].format(number)) for part in ("decls", "defs")
        ]
    except OdsbuildError as error:
        return error


def test_the_native_output_compiles_wherever_tblgens_does(mlir, require, tmp_path, batch):
    kinds = [kind for kind, (count, _) in KINDS.items() for _ in range(count)]
    kinds = dict(enumerate(kinds, batch * len(kinds)))
    texts = {number: definition(kind, number, SEED) for number, kind in kinds.items()}
    source = tmp_path / "All.td"
    source.write_text(HEAD + "\n".join(texts.values()))
    theirs, ours, faults, accepted_wrongly = {}, {}, {}, {}
    for number, kind in kinds.items():
        expected = outputs_of_tblgen(mlir, tmp_path, kind, number, texts[number])
        found = native_outputs(mlir, source, kind, number)
        if isinstance(expected, list):
            theirs[number] = expected
            if isinstance(found, list):
                ours[number] = found
                if kind == "op" and (differing := builders(expected[0]) ^ builders(found[0])):
                    faults[number] = f"only one backend has {min(differing)}"
            else:
                faults[number] = f"only we refuse it: {found.message}"
        elif isinstance(found, list) and expected.returncode > 0:
            accepted_wrongly[number] = f"only mlir-tblgen refuses it: {expected.stderr.decode()[:300]}"

    compiler = Compiler(mlir, require("clang++"), tmp_path)
    faults |= compiler.errors(ours)
    print(f"both accept {len(ours)} of {len(kinds)}, and {len(ours.keys() - faults.keys())} compile")
    assert len(ours.keys() - faults.keys()) > len(kinds) / 3
    # Clang reports a fault in a template only for its first user, so the others may show in a later round.
    while faults and (excused := compiler.errors({number: theirs[number] for number in faults})):
        assert not any("redefinition of '__mlir" in error for error in excused.values()), "two definitions clash"
        faults = {number: fault for number, fault in faults.items() if number not in excused}
    faults |= accepted_wrongly
    assert not faults, "\n\n".join(f"{texts[number]}\n{fault}" for number, fault in faults.items())
