"""Finding plug-ins, keying on their source, and reporting what goes wrong in them."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from odsbuild.api import OdsbuildError
from tests.helpers.projects import run

SAMPLE = Path(__file__).parents[2] / "sample_project"


def returning(expression, top="", declared='reads=["Fruit"]'):
    return f'{top}\n@emitter("gen-fruit", {declared})\ndef fruit(context):\n    return {expression}\n'


def test_ninja_alone_follows_the_source_and_its_local_imports(project):
    project.write("tools/words/__init__.py", "")
    project.write("tools/words/first.py", "def word():\n    from late import WORD\n    return WORD\n")
    project.write("tools/late.py", "WORD = 'one'\n")
    project.with_emitter(returning("word()", "from words.first import word")).build()
    project.assert_idle()
    project.edit("tools/late.py", "one", "two")
    project.ninja()
    assert project.output("fruit.txt").read_text() == "two"
    project.edit("tools/fruit.py", "return word()", "return word() * 2")
    project.ninja()
    assert project.output("fruit.txt").read_text() == "twotwo"
    project.assert_idle()
    assert not list(project.root.rglob("__pycache__"))


ADD_PATH = "sys.path.insert(0, os.path.join(os.path.dirname(__file__), '..', 'scripts'))"
BY_PATH = """
def by_path():
    spec = importlib.util.spec_from_file_location("util", os.path.dirname(__file__) + "/../scripts/deep.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module
"""
IMPORTS = f"import importlib.util, os, sys\n{BY_PATH}"


@pytest.mark.parametrize(
    "top",
    [
        f"{ADD_PATH}\nimport util\ndel sys.path[0]\nhelper = lambda: util",
        f"{ADD_PATH}\ndef helper():\n    import util\n    return util",
        f"{ADD_PATH}\nutil = importlib.import_module('util')\nhelper = lambda: util",
        "util = by_path()\nhelper = lambda: util",
    ],
    ids=["at the top", "in a function", "by a computed name", "by its path"],
)
def test_modules_from_another_folder_are_in_the_key(project, top):
    project.write("scripts/util.py", "from deep import WORD\n")
    project.write("scripts/deep.py", "WORD = 'one'\n")
    before = sys.path.copy()
    assert project.with_emitter(returning("helper().WORD", IMPORTS + top)).text() == "one"
    project.edit("scripts/deep.py", "one", "three")
    assert project.text() == "three"
    assert sys.path == before


@pytest.mark.parametrize(
    ("expression", "message"),
    [("by_path().WORD", "add it to its `files`"), (f"{ADD_PATH} or __import__('deep').WORD", "extend `sys.path` at")],
)
def test_a_module_that_only_a_run_finds_is_refused(project, expression, message):
    project.write("scripts/deep.py", "WORD = 'one'\n")
    assert message in project.with_emitter(returning(expression, IMPORTS)).failure()


def test_ninja_alone_sees_a_file_appear_that_an_import_looked_for(project):
    top = """
import contextlib, os, words.first
found = []
with contextlib.suppress(OSError): found += [open(os.path.dirname(__file__) + "/../local/t.txt").read()]
with contextlib.suppress(ImportError): from words.second import WORD; found += [WORD]
with contextlib.suppress(ImportError): from more.third import WORD; found += [WORD]
"""
    project.write("tools/words/first.py", "")
    project.with_emitter(returning("' '.join(found)", top)).build()
    for name, text, expected in (
        ("local/t.txt", "one", "one"),
        ("tools/words/second.py", "WORD = 'two'", "one two"),
        ("tools/more/third.py", "WORD = 'three'", "one two three"),
    ):
        project.write(name, text)
        project.ninja()
        assert project.output("fruit.txt").read_text() == expected
    project.assert_idle()


def test_a_package_with_a_linked_folder(project):
    project.write("tools/words/__init__.py", "")
    project.write("shared/first.py", "WORD = 'one'\n")
    (project.root / "tools/words/linked").symlink_to("../../shared")
    (project.root / "shared/back").symlink_to("../tools/words")
    assert project.with_emitter(returning("WORD", "from words.linked.first import WORD")).text() == "one"
    project.edit("shared/first.py", "one", "three")
    assert project.text() == "three"


def test_a_second_checkout_shares_the_output(project, tmp_path):
    project.with_emitter(returning("'text'")).text()
    twin = type(project)(tmp_path / "twin", project.mlir).with_emitter(returning("'text'"))
    assert twin.text() == "text"
    assert (twin.work["generate.restored.new"], twin.work["generate.evaluations"]) == (1, 0)


@pytest.mark.parametrize(
    "source",
    [
        returning("TEXT", "from pathlib import Path\nTEXT = Path(__file__).with_name('t.txt').read_text()"),
        returning(
            "Path(__file__).with_name('t.txt').read_text()", "from pathlib import Path", "reads=[], files=['t.txt']"
        ),
    ],
    ids=["read on import", "declared"],
)
def test_data_files_are_in_the_key(project, source):
    project.write("tools/t.txt", "one")
    assert project.with_emitter(source).text() == "one"
    project.write("tools/t.txt", "two")
    assert project.text() == "two"


def test_a_data_file_is_edited_while_the_emitter_runs(project):
    top = """
import os
DATA = os.path.dirname(__file__) + "/t.txt"
def read():
    if os.path.exists(DATA + ".new"): os.rename(DATA + ".new", DATA)
    return open(DATA).read()
"""
    project.with_emitter(returning("read()", top, "reads=[], files=['t.txt']")).write("tools/t.txt.new", "two")
    for expected in ("two", "one"):
        project.write("tools/t.txt", "one")
        assert project.text() == expected


def test_an_import_that_comes_to_find_another_installation(project, tmp_path):
    project.with_emitter(returning("WORD", "try: from peel import WORD\nexcept ImportError: WORD = 'none'"))
    (tmp_path / "first").mkdir()
    for site, word in (("first", "none"), ("first", "thin"), ("second", "waxed")):
        if word != "none":
            project.write(tmp_path / site / "peel.py", f"WORD = '{word}'\n")
        project.odsbuild("build", env={**os.environ, "PYTHONPATH": str(tmp_path / site)})
        assert project.output("fruit.txt").read_text() == word


def test_an_entry_point_and_the_libraries_that_it_imports(project, tmp_path):
    site = tmp_path / "site"
    files = {
        "pips-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: pips\nVersion: 1.0\n",
        "pips-1.0.dist-info/entry_points.txt": "[odsbuild.emitters]\ngen-fruit = pips.table:fruit\n",
        "pips/__init__.py": "COUNT = 1\n",
        "pips/table.py": returning("peel.SKIN * COUNT", "from odsbuild.api import *\nfrom . import COUNT\nimport peel"),
        "peel.py": "SKIN = 'thin'\n",
    }
    for name, text in files.items():
        project.write(site / name, text)
    project.with_emitter("").declare({"fruit.txt": ["gen-fruit"]}, "include/Fruit.td")
    environment = {**os.environ, "PYTHONPATH": str(site)}
    project.odsbuild("build", env=environment)
    assert project.output("fruit.txt").read_text() == "thin"
    for name, old, new, expected in (
        ("pips/__init__.py", "1", "2", "thinthin"),
        ("peel.py", "thin", "waxed", "waxed" * 2),
    ):
        project.edit(site / name, old, new)
        run(["ninja"], project.tree, env=environment)
        assert project.output("fruit.txt").read_text() == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("str(context.records('Tool'))", "it reads 'Tool', which it does not declare"),
        ("str(context.find('Knife'))", 'add "Knife" to its `reads`'),
        ("str(context.find('Absent'))", 'add "Absent" to its `reads`'),
        ("str(context.find('Apple').location)", "locations=True"),
        ("swallow(lambda: context.records('Tool'))", "it reads 'Tool'"),
        ("open(__file__ + '.txt').read()", "add it to its `files`"),
        ("open(__file__ + '.out', 'w').name", "it writes"),
        ("str(os.listdir(os.path.dirname(__file__)))", "it lists a directory"),
        ("str(os.system('true'))", "it runs a program"),
        ("os.environ.get('FRUIT', '')", "it reads $FRUIT"),
    ],
)
def test_an_undeclared_read_is_refused(project, expression, message):
    top = "import os\ndef swallow(read):\n    try: return read()\n    except Exception: return ''"
    printed = project.with_emitter(returning(expression, top)).failure()
    assert message in printed
    assert "the emitter 'gen-fruit' failed" in printed


def test_an_exception_names_the_emitter_and_the_record_and_keeps_the_output(project):
    project.with_emitter(
        returning("str(context.each(context.records('Fruit'), lambda fruit: 600 // fruit['weight']))")
    ).build()
    before = project.mtimes()
    project.edit("include/Fruit.td", "<60", "<0")
    printed = project.ninja(status=1).text
    assert "Fruit.td:5:5: error: the emitter 'gen-fruit' failed on record 'Lime': ZeroDivisionError" in printed
    assert "tools/fruit.py:5, in <lambda>" in printed
    assert (project.output("fruit.txt").read_text(), project.mtimes()) == ("[4, 10]", before)
    project.ninja(status=1)
    project.edit("include/Fruit.td", "<0", "<6")
    project.ninja()
    assert project.output("fruit.txt").read_text() == "[4, 100]"


@pytest.mark.parametrize(
    ("expression", "messages"),
    [
        ("str(sum(1 / 0 for each in context.records('Fruit')))", ["failed on record 'Apple': ZeroDivisionError"]),
        ("{}['key']", ["fruit.py:5: error: the emitter 'gen-fruit' failed: KeyError: 'key'"]),
        ("context.find('Lime')['wieght']", ["Fruit.td:5:5: error: record 'Lime' has no field", "mean 'weight'"]),
        ("context.find('Lime').string('weight')", ["is an integer, not a string", "in the emitter 'gen-fruit'"]),
        ("reject(context.find('Lime'))", ["Fruit.td:5:5: error: too sour", "on record 'Lime'", "hint: add sugar"]),
        ("None", ["must return a str, not NoneType"]),
        ("context.each(context.records('Fruit'), lambda fruit: fruit)", ["record 'Apple'", "string or JSON data"]),
        ("__import__('sys').exit(0)", ["SystemExit"]),
        ("''.join(map(fruit.function, [context]))", ["RecursionError"]),
    ],
)
def test_failures_are_explained(project, expression, messages):
    top = "def reject(record): raise EmitterError('too sour', record, hint='add sugar')"
    printed = project.with_emitter(returning(expression, top)).failure()
    for message in messages:
        assert message in printed


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def broken(:\n", "fruit.py:2: error: cannot load the emitters"),
        ("import no_such_module\n", "ModuleNotFoundError"),
        ("", "defines no emitter"),
        (returning("''", declared='reads="Fruit"'), "`reads` must be a list of strings"),
        (returning("''", declared="reads=[], files=['absent.txt']"), "absent.txt, which cannot be read"),
        (returning("''") + "other = emitter('gen-fruit', reads=[])(str)\n", "two emitters are named"),
        (returning("''").replace("gen-fruit", "gen-fruits"), "did you mean 'gen-fruits'"),
        (returning("''").replace("gen-fruit", "gen-op-decls"), "has the name of one of the tool's"),
    ],
)
def test_a_plugin_that_cannot_be_used(project, source, message):
    with pytest.raises(OdsbuildError) as failure:
        project.with_emitter(source).update()
    assert message in str(failure.value)


def test_warnings_are_replayed_from_the_cache(project):
    project.with_emitter(returning("'text'")).append("include/Fruit.td", 'dump "ripe";\n')
    first = project.update()
    shutil.rmtree(project.tree)
    assert "Fruit.td:8:1: note: ripe" in first
    assert (project.update(), project.work["generate.evaluations"]) == (first, 0)


def test_a_build_with_only_the_tool_imports_no_evaluator(empty_project):
    script = """if True:
        import sys
        from odsbuild.trees.project import configure, steps
        from odsbuild.cache.store import Cache
        plan = configure.configure("build", configure.new_settings("odsbuild.toml"))
        assert steps.triage(plan, 0, Cache()) == steps.emit(plan, "0", Cache()) == 0
        print(*sys.modules)
    """
    modules = run([sys.executable, "-c", script], empty_project.with_demo().root).text.split()
    assert "odsbuild.syntax.lexer" in modules
    assert "odsbuild.evaluator.values" not in modules
    empty_project.assert_equals_clean()


def test_the_sample_prints_its_op_table(tmp_path, mlir, require):
    run(["odsbuild", "-C", SAMPLE, "build", "-B", tmp_path])
    run([require("c++"), f"-I{tmp_path}/gen", SAMPLE / "src/calc-ops.cpp", "-o", tmp_path / "calc-ops"])
    rows = [" ".join(line.split()) for line in run([tmp_path / "calc-ops"]).text.splitlines()]
    assert rows[0] == "calc.add lhs, rhs Adds two numbers"
    assert len(rows) == (SAMPLE / "include/Calc/CalcOps.td").read_text().count("\ndef ")


def test_what_an_emitter_prints_stays_out_of_its_output(project):
    project.with_emitter("""
        print("loading")

        @emitter("gen-fruit", reads=[])
        def fruit(context):
            print("running")
            return "text"
    """)
    launcher = ["odsbuild-tblgen", "--odsbuild-emitter=tools/fruit.py"]
    done = run([*launcher, project.mlir.tblgen, "-gen-fruit", "include/Fruit.td"], project.root)
    assert (done.stdout, done.stderr) == (b"text", b"loading\nrunning\n")
