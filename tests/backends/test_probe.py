"""What a generator reads is tested on the actual tool: by a probe before any record key, and by real runs after."""

import json
import os
import shutil
import subprocess

import pytest

from odsbuild.backends import tblgen
from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.engine.keying import keying_of
from odsbuild.engine.view import View
from odsbuild.keys.reads import TABLE, Reads
from odsbuild.trees.opening import open_tree
from tests.helpers.projects import CHECK, OUTPUTS, run

# A fork that adds to gen-pass-doc what a command finds in the printed records or in the input.
FORK = """\
# odsbuild-reads: @TBLGEN
[ "$1" = -gen-pass-doc ] || exec @TBLGEN "$@"
@TBLGEN "$@" || exit
shift; for input; do :; done
@TBLGEN -print-records "$@" | {}; true"""
# name: (the command, the text after the pass, which has OLD in it and then NEW)
FORKS = {
    "another class": ("grep '^def .*// .*Note'", "class Note; def OLD : Note;"),
    "a class that comes later": (
        "grep '^def .*// .*Note'",
        "#ifdef NEW\nclass Note; def N : Note;\n#endif\n#define OLD",
    ),
    "a record by name": ("grep -A1 '^def Banner '", 'def Banner { string text = "OLD"; }'),
    "records with some value": ("grep -B1 'kind = 7' | grep ^def", "class Note { int kind = 7; } def OLD : Note;"),
    "lines": ('grep -n "def P :" "$input" | cut -d: -f1', ""),
}


def declare(project, tool, outputs=None, top=""):
    return project.declare(outputs or {"P.md": ["gen-pass-doc"]}, "P.td", [], top=f'tblgen = "{tool}"\n{top}')


def plain_output(project, tool, generator="gen-pass-doc"):
    return run([tool, f"-{generator}", f"-I{project.mlir.include_dirs[0]}", project.root / "P.td"]).stdout


def keying(project):
    (output, *_) = open_tree(str(project.tree)).outputs()
    return keying_of(output.job, View(Cache(mode="read-only")), output.journal)


@pytest.mark.parametrize("name", FORKS)
def test_a_fork_that_reads_more(passes, script, name):
    command, text = FORKS[name]
    tool = script("mlir-tblgen", FORK.format(command))
    passes.append("P.td", f"{text}\n")
    declare(passes, tool).build()
    before = passes.output("P.md").read_bytes()
    passes.write("P.td", "#define NEW\n" + (passes.root / "P.td").read_text().replace("OLD", "Newer"))
    passes.ninja()
    assert before != passes.output("P.md").read_bytes() == plain_output(passes, tool)
    assert keying(passes).is_on_records == (name != "records with some value")


def test_a_fork_is_still_spared_what_it_does_not_read(passes, script, ask):
    command, text = FORKS["another class"]
    passes.append("P.td", f"{text}\n")
    declare(passes, script("mlir-tblgen", FORK.format(command))).build()
    passes.append("P.td", "class Other; def O : Other;\n")
    assert ask(passes.root, "build")["outcomes"]["spared"] == ["gen/P.md"]


def test_a_read_that_the_probed_input_does_not_provoke(passes, script):
    tool = script("mlir-tblgen", FORK.format("""{ grep -q noted "$input" && grep '^def .*// .*Note'; }"""))
    declare(passes, tool).build()
    assert keying(passes).is_on_records
    passes.append("P.td", "class Note; def noted;\n")
    for name in ("Old", "New"):
        passes.append("P.td", f"def {name} : Note;\n")
        passes.ninja()
        assert passes.output("P.md").read_bytes() == plain_output(passes, tool)
    assert "names the class Note" in keying(passes).reason


def test_a_program_that_names_one_more_class_is_on_whole_files_where_that_has_records(passes, ask):
    tool = passes.root / "mlir-tblgen"
    with open(passes.mlir.tblgen, "rb") as stock:
        tool.write_bytes(stock.read().replace(b"\0OpDocGroup\0", b"\0NoteGroups\0"))
    tool.chmod(0o755)
    declare(passes, tool).build()
    for text, outcome in (("class Other; def O : Other;", "spared"), ("class NoteGroups; def N : NoteGroups;", "ran")):
        passes.append("P.td", f"{text}\n")
        assert ask(passes.root, "build")["outcomes"][outcome] == ["gen/P.md"]
    assert "names the class NoteGroups" in keying(passes).reason


@pytest.mark.parametrize("generator", ["gen-op-decls", "gen-op-interface-decls", "gen-type-constraint-decls"])
def test_the_probe_finds_the_table_unaided(empty_project, monkeypatch, generator):
    project = empty_project.with_demo()
    project.edit("include/Ops.td", "$value);", "$value); let results = (outs I32);")
    project.append("include/Ops.td", 'def Shaped : OpInterface<"Shaped">;\n')
    project.append("include/Ops.td", 'def Small : AnyTypeOf<[I8]> { let cppFunctionName = "isSmall"; }\n')
    monkeypatch.setattr(tblgen.TblgenBackend, "_known_reads", lambda *_: Reads([]))
    job = Job(
        tool=project.mlir.tblgen,
        cwd=str(project.root),
        input=project.source,
        output=str(project.root / "out"),
        generator=generator,
        include_dirs=["include", *project.mlir.include_dirs],
        defines=[],
        options=[],
    )
    view = View(Cache())
    assert view.backends.of(job).test_reads(job, view.keys(job))
    assert repr(view.backends.of(job).reads(job)) == repr(TABLE.generators[generator])


def test_the_table_follows_the_version():
    assert [("Op" in TABLE.generators_of(version)["gen-typedef-doc"].classes) for version in (22, 23, 24)] == [0, 1, 1]
    assert [TABLE.describes("mlir-tblgen", version) for version in (18, 19, 24)] == [False, True, True]


@pytest.mark.parametrize("mode", ["on", "off"])
def test_each_generator_is_probed_once(empty_project, monkeypatch, mode):
    monkeypatch.setenv("ODSBUILD_CACHE", mode)
    project = empty_project.with_demo()
    project.build()
    assert project.spy.take_probes() == sorted(2 * [words[0] for words in OUTPUTS.values()])
    project.spy.take()
    if mode == "on":
        shutil.rmtree(project.tree)
    project.edit("include/Ops.td", "push", "shove")
    project.build()
    assert (project.spy.take(), project.spy.take_probes()) == (["gen-op-decls", "gen-op-defs"], [])


def test_launchers_that_start_together_share_one_probe(passes, spy):
    launchers = []
    for number in range(6):
        passes.write(f"{number}.td", f'include "P.td"\ndef Q{number} : Pass<"q">;\n')
        words = ["-gen-pass-doc", f"-I{passes.mlir.include_dirs[0]}", f"{number}.td", "-o", f"{number}.md"]
        launchers.append(["odsbuild-tblgen", spy.path, *words])
    assert [each.wait() for each in [subprocess.Popen(words, cwd=passes.root) for words in launchers]] == [0] * 6
    assert spy.take_probes() == ["gen-pass-doc"] * 2
    spy.take()
    passes.append("P.td", "class Unused;\n")
    for words in launchers:
        run(words, passes.root)
    assert spy.take() == [CHECK] * 6


def test_a_broken_first_input_teaches_nothing(passes, spy):
    passes.append("P.td", "def Broken : Nothing;\n")
    declare(passes, spy.path).build(status=1)
    assert spy.take_probes() == []
    passes.edit("P.td", " : Nothing", "")
    passes.build()
    assert keying(passes).is_on_records


@pytest.fixture
def misled(passes, script):
    """Two stale outputs, of a fork whose extra read no probe can see: it depends on a value that comes later."""
    tool = script("mlir-tblgen", FORK.format("grep 'kind = 7'"))
    passes.write("Q.td", 'include "P.td"\n')
    passes.append("P.td", "def Late { int kind = 6; }\n")
    passes.declare({"P.md": ["gen-pass-doc"]}, "P.td", ["."], top=f'tblgen = "{tool}"')
    passes.append("odsbuild.toml", '[[target]]\ninput = "Q.td"\noutputs."Q.md" = "gen-pass-doc"\n')
    passes.build()
    passes.edit("P.td", "6", "7")
    passes.ninja()
    assert b"kind = 7" not in passes.output("Q.md").read_bytes()
    passes.tool = tool
    return passes


def assert_on_whole_files_for_good(project, cache_dir):
    for edit in ("7", "8", "7"):
        project.write("P.td", (project.root / "P.td").read_text()[:-5] + f"{edit}; }}\n")
        project.ninja()
        for name in ("P.md", "Q.md"):
            assert project.output(name).read_bytes() == plain_output(project, project.tool)
        shutil.rmtree(cache_dir)
    project.assert_idle()
    assert "from the same records" in keying(project).reason


def test_a_real_run_contradicts_a_record_key(misled, cache_dir):
    shutil.rmtree(cache_dir)
    misled.output("P.md").unlink()
    assert "keys this tool on whole files" in misled.ninja().text
    assert "whole files" not in misled.ninja().text
    assert b"kind = 7" in misled.output("Q.md").read_bytes()
    assert_on_whole_files_for_good(misled, cache_dir)


def test_verify_contradicts_a_record_key(misled, cache_dir):
    assert "keys this tool on whole files" in misled.odsbuild("verify", "P.md", status=1).text
    misled.build()
    misled.odsbuild("verify")
    assert_on_whole_files_for_good(misled, cache_dir)


TABLES = """\
include "llvm/TableGen/SearchableTable.td"
class Row<int n> { bits<8> Key = n; }
def First : Row<1>;
def Rows : GenericTable { let FilterClass = "Row"; let Fields = ["Key"]; }
"""
TABLE_CLASSES = ["GenericTable", "GenericEnum", "SearchIndex", "SearchableTable", "Intrinsic", "Instruction"]


@pytest.fixture
def own(passes, require):
    """llvm-tblgen as a project's own tool. `own.say(...)` declares what its one generator reads."""

    def say(reads, **fields):
        tools = {"llvm-tblgen": {"generators": {"gen-searchable-tables": reads}, **fields}}
        passes.write("reads.json", json.dumps({"format": 1, "tools": tools}, indent=2))

    passes.tool, passes.say = require("llvm-tblgen"), say
    passes.write("P.td", TABLES)
    passes.write("reads.json", '{"tools": {}}')
    return declare(passes, passes.tool, {"T.inc": ["gen-searchable-tables"]}, 'generator_reads = "reads.json"')


def outcomes_of_edits(project, ask):
    """After an edit that the generator does not read, and one that it does."""
    outcomes = []
    for text in (f"def Other{os.urandom(4).hex()};", f"def Row{os.urandom(4).hex()} : Row<2>;"):
        project.append("P.td", f"{text}\n")
        outcomes += [name for name, outputs in ask(project.root, "build")["outcomes"].items() if outputs]
        assert project.output("T.inc").read_bytes() == plain_output(project, project.tool, "gen-searchable-tables")
    return outcomes


def test_an_own_tool_is_on_whole_files_until_its_reads_are_declared(own, ask):
    own.build()
    assert outcomes_of_edits(own, ask) == ["ran", "ran"]
    assert "generator_reads" in keying(own).remedy
    own.say({"classes": [*TABLE_CLASSES, "Row"]})
    assert "warning" not in own.ninja().text
    assert keying(own).is_on_records
    assert outcomes_of_edits(own, ask) == ["spared", "ran"]
    own.say({"classes": [*TABLE_CLASSES, "Row", "More"]})
    own.ninja()
    (story,) = ask(own.root, "explain")["outputs"]
    assert (story["outcome"], [each["name"] for each in story["settings"]]) == ("ran", ["declared reads"])


def test_the_probe_mends_a_declaration_and_says_so(own, ask):
    own.say({"classes": TABLE_CLASSES})
    assert "its declaration lacks the class Row" in own.build().text
    assert outcomes_of_edits(own, ask) == ["spared", "ran"]


def test_a_declaration_adds_to_the_table(passes, ask):
    declared = {"generators": {"gen-pass-doc": "gen-op-decls"}, "generator_options": ["-long-string-literals"]}
    passes.write("reads.json", b"\xef\xbb\xbf" + json.dumps({"tools": {"mlir-tblgen": declared}}).encode() + b"\r\n")
    passes.append("P.td", "class Op;\n")
    outputs = {"P.md": ["gen-pass-doc", "-long-string-literals"]}
    declare(passes, passes.mlir.tblgen, outputs, 'generator_reads = "reads.json"').build()
    for text, outcome in (("def A;", "spared"), ("def B : Op;", "ran"), ('def C : Pass<"c">;', "ran")):
        passes.append("P.td", f"{text}\n")
        assert ask(passes.root, "build")["outcomes"][outcome] == ["gen/P.md"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"tools": {},\n}', "reads.json:3:1: error: this is not JSON"),
        (b"\xff\xff{", "not JSON in UTF-8"),
        ("[]", "must be an object with 'tools'"),
        ('{"format": 2, "more": 1}', "unknown format 2"),
        ('{"tools": {"t": {}}}', "'t' has no 'generators'"),
        ('{"tools": {"t": {"generators": {"g": {\n"clases": []}}}}}', "reads.json:2: error: unknown field 'clases'"),
        ('{"tools": {"t": {"generators": {"g": {"classes": "Op"}}}}}', "'classes' must be a list of names"),
        ('{"tools": {"t": {"generators": {"g": "gen-op-decl"}}}}', "did you mean 'gen-op-decls'"),
        (None, "reads.json does not exist"),
    ],
)
def test_a_bad_file_of_reads(own, text, message):
    own.write("reads.json", text or "")
    if text is None:
        (own.root / "reads.json").unlink()
    done = own.build(status=None)
    assert done.returncode != 0
    assert message in done.text


def test_the_launcher_takes_declared_reads(own):
    words = [f"--odsbuild-tree={own.tree}", "--odsbuild-reads=reads.json", own.tool, "-gen-searchable-tables", "P.td"]
    own.say({"classes": [*TABLE_CLASSES, "Row"]})
    for text in ("", "def Other;\n"):
        own.append("P.td", text)
        run(["odsbuild-tblgen", *words, f"-I{own.mlir.include_dirs[0]}", "-o", "T.inc", "-d", "T.d"], own.root)
    assert Cache().ledger.counters()["generate.spared.unrelated"] == 1
    assert f"{own.root}/reads.json" in (own.root / "T.d").read_text()
