"""`odsbuild-tblgen` beside the tool itself, on the same command lines."""

import os
import shutil
import signal

import pytest

from odsbuild.cache.store import Cache
from tests.helpers.projects import OPS, run, write

DECLS = ["-gen-op-decls", "-I", "include", "@MLIR", "include/Ops.td"]


@pytest.fixture
def project(empty_project):
    return empty_project.with_demo()


def spell(project, words):
    return [f"-I{project.mlir.include_dirs[0]}" if word == "@MLIR" else word for word in words]


def launch(project, *words, status=0):
    return run(["odsbuild-tblgen", project.spy.path, *spell(project, words)], project.root, status)


def observe(project, command):
    out = project.root / "out.inc"
    out.unlink(missing_ok=True)
    done = run(command, project.root, None, input=b"def FromStdin;")
    return done.returncode, done.stdout, done.stderr, out.read_bytes() if out.exists() else None


def assert_like_the_tool(project, words):
    words = spell(project, words)
    expected = observe(project, [project.spy.path, *words])
    assert observe(project, ["odsbuild-tblgen", project.spy.path, *words]) == expected
    project.spy.take()
    assert observe(project, ["odsbuild-tblgen", project.spy.path, *words]) == expected
    return project.spy.take()


@pytest.mark.parametrize(
    "words",
    [
        DECLS,
        [*DECLS, "-o", "-"],
        ["--gen-op-defs", "-Iinclude", "@MLIR", "include/Ops.td", "--o=out.inc", "--write-if-changed"],
        ["include/Ops.td", "-I=include", "@MLIR", "-D", "A", "-DB", "-gen-dialect-decls", "-dialect", "demo"],
        ["-gen-typedef-defs", "--typedefs-dialect=demo", "-I", "include", "@MLIR", "include/Ops.td", "-o", "out.inc"],
        ["-I", "include", "@MLIR", "include/Ops.td", "-o", "out.inc"],
        ["@args.rsp", "@MLIR"],
    ],
)
@pytest.mark.portable
def test_answers_from_the_cache(project, words):
    project.write("args.rsp", "-gen-op-decls '-I' inc\\lude\n@more.rsp")
    project.write("more.rsp", '"include/Ops.td" -o out.inc')
    assert assert_like_the_tool(project, words) == []


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["-print-records"], "no_input_file"),
        ([*DECLS, "include/Dialect.td"], "no_input_file"),
        ([*DECLS, "-no-such-flag"], "unknown_option"),
        ([*DECLS, "-o"], "missing_value"),
        ([*DECLS, "-d", "out.d"], "unusual_output"),
        ([*DECLS, "-o", "out.inc", "-d", "-"], "unusual_output"),
        ([*DECLS, "-o", "out.inc", "-d", "out.inc"], "unusual_output"),
        ([*DECLS, "-o", "/dev/null"], "unusual_output"),
        ([*DECLS, "-o", "no/such/folder.inc"], "unusual_output"),
        ([*DECLS, "-gen-op-defs"], "repeated_option"),
        ([*DECLS, "--version"], "not_a_generator_run"),
        (["-gen-op-decls", "include/Ops.td"], "unscannable_input"),
        (["@missing.rsp"], "response_file"),
    ],
)
@pytest.mark.portable
def test_hands_over_what_it_does_not_understand(project, words, reason):
    assert assert_like_the_tool(project, words) != []
    assert Cache().ledger.counters()[f"generate.passed.{reason}"] == 2


def test_failures_are_the_tools_and_are_not_stored(project):
    project.append("include/Ops.td", "def Broken : Nothing;\n")
    assert assert_like_the_tool(project, [*DECLS, "-o", "out.inc"]) == ["gen-op-decls"]


def test_warnings_are_replayed(project):
    project.append("include/Ops.td", 'dump "hello";\n')
    assert assert_like_the_tool(project, DECLS) == []
    assert b"hello" in launch(project, *DECLS).stderr
    in_tree = [
        "odsbuild-tblgen",
        f"--odsbuild-tree={project.tree}",
        project.spy.path,
        *spell(project, DECLS),
        "-o",
        "x",
    ]
    for _ in range(2):
        assert b"hello" in run(in_tree, project.root).stderr


def test_documentation_links_to_an_input_inside_llvms_tree(project):
    project.write("mlir/include/mlir/Ops.td", OPS)
    for source in ("include/Ops.td", "mlir/include/mlir/Ops.td"):
        assert_like_the_tool(project, ["-gen-op-doc", "-Iinclude", "@MLIR", str(project.root / source)])


def test_a_file_that_an_unknown_option_writes_is_never_lost(project):
    tool = project.root / "own-tblgen"
    work = 'echo side > "${2#*=}"; for out; do :; done; echo main > "$out"'
    write(tool, f"#!/bin/sh\n# odsbuild-reads:\ncase $1 in -gen-own) {work};; esac\n")
    tool.chmod(0o755)
    words = spell(project, ["-gen-own", "-also=side.inc", "-Iinclude", "@MLIR", "include/Ops.td", "-o", "out.inc"])
    for _ in range(2):
        run(["odsbuild-tblgen", tool, *words], project.root)
        (project.root / "side.inc").unlink()


@pytest.mark.portable
def test_dies_of_the_tools_signal(project):
    project.spy.hook("kill -SEGV $$")
    launch(project, *DECLS, status=-signal.SIGSEGV)


def test_shares_entries_with_odsbuild_build(built):
    words = ["-gen-op-decls", f"-I{built.root}/include", "@MLIR", built.root / "include/Ops.td"]
    assert launch(built, *words).stdout == built.output("Ops.h.inc").read_bytes()
    assert built.spy.take() == []


def test_absolute_paths_share_entries_wherever_the_tool_runs(project):
    words = spell(project, ["-print-records", f"-I{project.root}/include", "@MLIR", project.root / "include/Ops.td"])
    for cwd, runs in ((project.root, ["print-records"]), (project.spy.path.parent, [])):
        run(["odsbuild-tblgen", project.spy.path, *words], cwd)
        assert project.spy.take() == runs


def test_relative_spellings_reach_rewriters(project):
    project.append(
        "include/Ops.td",
        'include "mlir/IR/PatternBase.td"\ndef : Pat<(Demo_PushOp $x), (Demo_PushOp $x)>;\n',
    )
    for source in ("include/Ops.td", str(project.root / "include/Ops.td"), "./include/Ops.td"):
        assert_like_the_tool(project, ["-gen-rewriters", "-Iinclude", "@MLIR", source])


def test_the_output_is_touched_only_where_the_tool_would(project):
    out = project.root / "out.inc"
    launch(project, *DECLS, "-o", out)
    os.utime(out, (1, 1))
    launch(project, *DECLS, "-o", out, "--write-if-changed")
    assert out.stat().st_mtime == 1
    launch(project, *DECLS, "-o", out)
    assert out.stat().st_mtime > 1


@pytest.mark.portable
def test_the_depfile_is_escaped_and_written_on_hits(project):
    (project.root / "include").rename(project.root / "a b#$")
    (project.root / "early").mkdir()
    words = ["-gen-op-decls", "-Iearly", "-Ia b#$", "@MLIR", "a b#$/Ops.td", "-o", "o ut.inc", "-d", "out.d"]
    for runs in (["gen-op-decls"], []):
        launch(project, *words)
        assert project.spy.take() == runs
        target, *listed = (project.root / "out.d").read_text().replace(" \\\n  ", "\t").split("\n")[0].split("\t")
        assert target == "o\\ ut.inc:"
        assert {f"{project.root}/{name}" for name in ("a\\ b\\#$$/Ops.td", "a\\ b\\#$$/Dialect.td", "early")} <= set(
            listed
        )
        (project.root / "out.d").unlink()


def test_make_goes_on_without_a_path_that_only_our_depfile_lists(project, require):
    (project.root / "early").mkdir()
    words = " ".join(spell(project, ["-Iearly", *DECLS]))
    project.write(
        "Makefile", f"out.inc:\n\todsbuild-tblgen {project.spy.path} {words} -o $@ -d out.d\n-include out.d\n"
    )
    run([require("make")], project.root)
    (project.root / "early").rmdir()
    run([require("make")], project.root)


def test_side_outputs_go_to_the_tool(project, require):
    tool = require("llvm-tblgen")
    project.write(
        "Target.td",
        'include "llvm/Target/Target.td"\nlet Namespace = "T" in def R0 : Register<"r0">;\n'
        'def G : RegisterClass<"T", [i32], 32, (add R0)>;\n'
        "def I : InstrInfo;\ndef T : Target { let InstructionSet = I; }\n",
    )
    made = {}
    for command in ([tool], ["odsbuild-tblgen", tool], ["odsbuild-tblgen", tool]):
        shutil.rmtree(project.root / "out", ignore_errors=True)
        (project.root / "out").mkdir()
        run([*command, *spell(project, ["-gen-register-info", "@MLIR", "Target.td", "-o", "out/R.inc"])], project.root)
        files = {path.name: path.read_bytes() for path in (project.root / "out").iterdir()}
        assert len(files) > 1
        assert made.setdefault("tool", files) == files
    assert Cache().ledger.counters()["generate.passed.side_outputs"] == 2
    project.spy = None
    project.declare({"R.inc": ["gen-register-info"]}, source="Target.td", top=f'tblgen = "{tool}"')
    assert "; 1 changed on disk" in project.build().text


def test_a_file_named_by_an_unknown_option_is_part_of_the_key(project):
    tool = project.root / "own-tblgen"
    write(tool, '#!/bin/sh\n# odsbuild-reads:\ncase $1 in -gen-own) cat "${2#*=}";; esac\n')
    tool.chmod(0o755)
    project.write("Empty.td", "")
    for text in ("one", "two"):
        project.write("settings", text)
        assert run(["odsbuild-tblgen", tool, "-gen-own", "-config=settings", "Empty.td"], project.root).text == text


def test_an_include_cycle_is_refused_at_once(project):
    project.write("include/Ops.td", f'include "Ops.td"\n{OPS}')
    assert "include cycle" in launch(project, *DECLS, status=1).text


def test_usage_and_a_missing_tool():
    assert "Example" in run(["odsbuild-tblgen"], status=2).text
    assert "cannot find" in run(["odsbuild-tblgen", "no-such-tblgen"], status=127).text


@pytest.mark.parametrize(
    ("limit", "words"),
    [("ulimit -f 1", []), ("export TMPDIR=/proc/absent", ["-o", "out.inc"])],
    ids=["only a pipe takes the output", "there is nowhere for scratch files"],
)
def test_the_tool_answers_where_only_the_launcher_lacks_room(project, limit, words):
    limited = ["sh", "-c", f'{limit}; exec "$@"', "sh"]
    command = [project.mlir.tblgen, *spell(project, DECLS), *words]
    expected = observe(project, [*limited, *command])
    assert expected[0] == 0
    assert observe(project, [*limited, "odsbuild-tblgen", *command]) == expected
