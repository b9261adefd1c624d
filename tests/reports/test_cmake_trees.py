"""The reports and the watcher on a CMake build tree, with no odsbuild.toml anywhere."""

import os

import pytest

from tests.helpers.projects import DIALECT, run, write
from tests.helpers.watching import Watch, records, save
from tests.trees.test_cmake_module import CMakeProject


@pytest.fixture
def project(tmp_path, mlir, require):
    for program in ("cmake", "ninja", "git"):
        require(program)
    return CMakeProject(tmp_path / "a project", mlir)


def names(outputs):
    return {os.path.basename(output["output"]) for output in outputs}


def test_reports(project, ask, read, tmp_path):
    def report(*words, **options):
        return ask(tmp_path, *words, "-B", project.tree, **options)

    for words in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-qm", "1"],
    ):
        run(["git", *words], project.root)
    project.configure()
    assert "nothing has been generated" in run(["odsbuild", "graph", "-B", project.tree], status=2).text
    run(["ninja", "include/Demo/Ops.h.inc"], project.tree)
    assert "include/Demo/DemoOps.md" in report("affected", "Demo_Op")["unknown_outputs"]
    project.build()
    foreseen = names(report("affected", "Demo_Op")["outputs"])
    assert "OpsTypes.h.inc" not in foreseen

    write(project.root / "lib/parts/Deep.td", DIALECT.replace("mnemonic, traits>", '"x" # mnemonic, traits>'))
    assert names(report("affected", "--since", "HEAD")["outputs"]) == foreseen
    assert {output["status"] for output in report("verify", status=1)["outputs"]} == {"identical", "outdated"}
    project.build()
    assert names(output for output in report("explain")["outputs"] if output["outcome"] == "ran") == foreseen
    chain = "Ops.h.inc <- Demo_PushOp <- Demo_Op (Deep.td:4, changed)"
    assert chain in read(tmp_path, "explain", "Ops.h.inc", "-B", project.tree)
    assert "└── parts/Deep.td" in read(tmp_path, "graph", "-B", project.tree)
    assert {output["status"] for output in report("verify")["outputs"]} == {"identical"}
    assert report("doctor")["succeeded"]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_watch(project, tmp_path, require, generator):
    deep, extra = project.root / "lib/parts/Deep.td", project.root / "lib/more/Extra.td"
    write(extra, 'def Demo_PopOp : Demo_Op<"pop">;\n')
    project.configure(generator=generator)
    if generator == "Ninja":
        save(deep, f"{DIALECT}broken")  # so that no job is known at first
    else:
        require("make")
        project.build()
    watch = Watch(tmp_path, "-B", project.tree)
    try:
        assert watch.ready().first["succeeded"] == (generator != "Ninja")
        save(deep, f"{DIALECT}// mended\n")
        watch.build()
        save(deep, f'{DIALECT}include "more/Extra.td"\n')
        assert records(watch.build()) == [("Demo_PopOp", "added")]
        project.assert_right()
        if generator == "Ninja":
            lists = project.root / "include/Demo/CMakeLists.txt"
            addition = "set(LLVM_TARGET_DEFINITIONS Ops.td)\nmlir_tablegen(New.inc -gen-op-decls)\n"
            addition += "add_public_tablegen_target(New)\n"
            write(lists, lists.read_text() + addition)
            watch.until((project.tree / "include/Demo/New.inc").exists)
    finally:
        watch.stop()
    # The build tool must have come to know of the include that only the watcher saw.
    write(extra, 'def Demo_PopOp : Demo_Op<"drop">;\n')
    project.build()
    project.assert_right()
