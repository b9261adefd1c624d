"""How `backend = "native"` shares the work with the tool."""

import re

import pytest

from tests.helpers.projects import OUTPUTS

NATIVE = 'backend = "native"'


def test_only_the_generators_that_it_lacks_go_to_the_tool(empty_project):
    empty_project.with_demo(outputs={**OUTPUTS, "Enums.h.inc": ["gen-enum-decls"]}, target=NATIVE).build()
    assert empty_project.spy.take() == ["gen-enum-decls"]
    assert "class PushOp" in empty_project.output("Ops.h.inc").read_text()
    empty_project.assert_idle()


def test_a_misspelt_flag_is_refused(empty_project):
    empty_project.with_demo(outputs={"Ops.h.inc": ["gen-op-decls", "-op-include-regx=a"]}, target=NATIVE)
    assert "did you mean '-op-include-regex'" in empty_project.build(status=2).text


def test_another_version_of_mlir_is_refused(empty_project):
    spy = empty_project.spy.path
    spy.write_text(spy.read_text().replace("\n", '\n[ "$1" = --version ] && exec echo "LLVM version 19.1.0"\n', 1))
    printed = empty_project.with_demo(target=NATIVE).build(status=2).text
    assert re.search(r"odsbuild.toml:\d+:\d+: error: .* uses MLIR 19", printed)
    assert 'backend = "tblgen"' in printed


@pytest.mark.parametrize(("action", "status", "warns"), [("warn", 0, True), ("none", 0, False), ("error", 1, True)])
def test_deprecated_records_are_reported_as_by_the_tool(empty_project, action, status, warns):
    empty_project.with_demo(outputs={"Ops.h.inc": ["gen-op-decls", f"-on-deprecated={action}"]}, target=NATIVE)
    empty_project.append("include/Ops.td", 'def Old : I<3>, Deprecated<"use I8">;\n')
    empty_project.append("include/Ops.td", 'def Demo_OldOp : Demo_Op<"old"> { let results = (outs Variadic<Old>); }\n')
    for done in (empty_project.build(status=None), empty_project.clean_run("Ops.h.inc")):
        assert (done.returncode, "use I8" in done.text) == (status, warns)
        assert bool(re.search(r"Ops.td:8:\d+: ", done.text)) == warns


def test_a_repeated_define_is_reported_as_by_the_tool(empty_project):
    empty_project.with_demo(outputs={"Ops.h.inc": ["gen-op-decls"]}, target=NATIVE)
    empty_project.append("include/Ops.td", "#define TWICE\n#define TWICE\n")
    for done in (empty_project.build(), empty_project.clean_run("Ops.h.inc")):
        assert len(re.findall(r"Ops.td:8:\d+: warning: .*TWICE", done.text)) == 1
