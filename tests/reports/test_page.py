"""The page of `odsbuild report`, opened from its file in headless Chromium."""

import base64
import re
import shutil

import pytest

from odsbuild.reports.page.rendering import render
from odsbuild.support.resources import rules_path
from tests.cxx.split.dialect import C
from tests.helpers.browser import Browser
from tests.helpers.projects import run
from tests.helpers.toy import Toy
from tests.reports.test_split_files import with_sources

MARKUP = "</script><!--<img src=x onerror=window.ran=1>&amp;$data\udcff"
# The least contrast of any text with the colour behind it, by the formula of WCAG.
LEAST_CONTRAST = """(() => {
  const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  const light = (colour) => {
    const [red, green, blue] = colour.match(/[\\d.]+/g).map((value) => linear(value / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith("rgba") ? behind(node.parentElement) : colour;
  };
  const nodes = [...document.body.querySelectorAll(":not(script)")];
  const texts = nodes.filter((node) => [...node.childNodes].some((child) => child.nodeValue?.trim()));
  const ratios = texts.map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
})()"""

DIALECT = """\
cmake_minimum_required(VERSION 3.20)
project(toy CXX)
list(APPEND CMAKE_MODULE_PATH "{mlir.library_dir}/cmake/llvm")
include(TableGen)
include_directories(include "{mlir.include_dirs[0]}" "${{CMAKE_BINARY_DIR}}")
set(MLIR_TABLEGEN_EXE "{mlir.tblgen}")
set(LLVM_TARGET_DEFINITIONS include/Ops.td)
odsbuild_tablegen(Toy/Ops.h.inc -gen-toy-decls EMITTERS emitters.py)
odsbuild_tablegen(Toy/Ops.cpp.inc -gen-toy-defs EMITTERS emitters.py)
tablegen(MLIR Toy/RealOps.h.inc -gen-op-decls)
tablegen(MLIR Toy/Types.h.inc -gen-typedef-decls)
add_custom_target(generated DEPENDS ${{TABLEGEN_OUTPUT}})
add_executable(app src/main.cpp src/user.cpp)
add_dependencies(app generated)
"""
MANY_STEPS = 3000


@pytest.fixture(scope="module")
def browser(require, tmp_path_factory):
    opened = Browser(require("chromium"), tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture
def toy(tmp_path, mlir, require):
    for program in ("ninja", "g++"):
        require(program)
    project = Toy(tmp_path / "toy", mlir)
    project.make()
    project.edit("include/Passes.td", '"int", "1"', '"int", "11"')
    project.make()
    return project


def assert_sound(browser, path):
    assert browser.heard("Runtime.exceptionThrown", "Log.entryAdded") == []
    assert [each["request"]["url"] for each in browser.heard("Network.requestWillBeSent")] == [path.as_uri()]
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not re.search(r"undefined|NaN|\bfalse\b|\bnull\b|\[object", browser.texts("main")[0])


def counts(browser, card):
    """The numbers of a card in the summary, which must add up to its heading's."""
    numbers, words = (browser.texts(f"{card} {part}") for part in ("b", "span:first-child"))
    assert sum(map(int, numbers)) == int(browser.texts(f"{card} h3")[0].split()[0])
    return {word: int(number) for word, number in zip(words, numbers, strict=True) if int(number)}


def opened(browser, project, width=1200):
    project.odsbuild("report")
    browser.open(path := project.tree / "odsbuild-report.html", width=width)
    assert_sound(browser, path)
    return path


def test_a_real_build(toy, browser, read):
    assert read(toy.root, "report") == "odsbuild: wrote build/odsbuild-report.html\n"
    path = toy.tree / "odsbuild-report.html"
    backgrounds = set()
    for scheme, width in (("dark", 375), ("light", 1200)):
        browser.open(path, scheme, width)
        assert_sound(browser, path)
        assert browser.evaluate(LEAST_CONTRAST) >= 4.5
        backgrounds.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    assert counts(browser, "#files") == {"compiled": 2, "skipped": 1, "untouched": 1}
    assert browser.texts("#critical-path code")[-1] == "all.o"
    assert "SortOptions defaultOrder(/*<b>*/);" in browser.texts("#hotspots .quote code")
    assert {"include/Passes.h", "defaultOrder"} <= set(browser.texts("#hotspots code"))
    assert "3 objects tracked by declaration" in browser.texts("#coverage b")
    browser.point_at(".bar.compiled")
    assert re.match(r"(fold|clean)\.cpp: compiled", browser.texts(".pointed")[0])

    browser.type("#records input", "cLEAN")
    assert browser.texts("#reach code") == ["Clean", "gen/Passes.h.inc", "clean.cpp"]
    browser.type("#records input", "nothing like it")
    assert "No record matches" in browser.texts("#records")[0]
    browser.click("#causes a")
    assert sorted(browser.texts("#reach code")) == ["Toy_Pass", "clean.cpp", "fold.cpp", "gen/Passes.h.inc"]
    assert_sound(browser, path)

    assert "is not a regular file" in toy.odsbuild("report", "-o", "build", status=2).text
    assert toy.odsbuild("report", "-o", "-").stdout.startswith(b"<!DOCTYPE html>")


def with_markup(value, key=""):
    """All that a project can choose: every string but the words that odsbuild picks from a list."""
    if isinstance(value, dict):
        return {name: with_markup(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [with_markup(each, key) for each in value]
    return (
        value + MARKUP
        if isinstance(value, str) and key not in ("kind", "outcome", "ending", "level", "sets")
        else value
    )


def with_many_objects(data, number):
    """The same tree, had it that many files and records, built on eight cores."""
    sources = [f"{data['project']}/lib/Part{at // 50}/File{at}.cpp" for at in range(number)]
    compiles = [
        {"object": f"{at}.o", "source": source, "piece": "", "cpu_seconds": 1 + at % 9}
        for at, source in enumerate(sources)
    ]
    ends, steps = [0] * 8, []
    for at, each in enumerate(compiles):
        lane = ends.index(min(ends))
        outcome, seconds = ("skipped", 0.1) if at % 3 else ("compiled", each["cpu_seconds"])
        step = {"name": each["object"], "source": each["source"], "piece": "", "kind": "compile", "outcome": outcome}
        steps.append({**step, "start": ends[lane], "seconds": seconds, "inner": False, "critical": at == 6})
        ends[lane] += seconds
    sets = [base64.b64encode((2 ** (at + 1) - 1).to_bytes(number // 8 + 1, "little")).decode() for at in range(number)]
    costs = [{"name": f"Big_Op{at}", "outputs": 0, "compiles": at, "objects": at + 1} for at in range(number)]
    records = [{**data["records"][0], **cost, "cpu_seconds": 5 * cost["objects"]} for cost in costs]
    status = {**data["status"], "seconds": max(ends)}
    status["groups"][0]["sources"] = data["coverage"]["compiles"][0]["files"] = sources
    return {**data, "status": status, "steps": steps, "compiles": compiles, "records": records, "sets": sets}


def test_names_stay_text_and_many_objects_stay_few_elements(toy, browser, ask, tmp_path):
    data, path = ask(toy.root, "report"), tmp_path / "page.html"
    path.write_bytes(render(with_markup(data)))
    browser.open(path)
    assert_sound(browser, path)
    assert browser.evaluate("[window.ran ?? 0, document.images.length, document.scripts.length]") == [0, 0, 2]
    for section in ("build", "hotspots", "records", "coverage"):
        assert MARKUP[:-1] in browser.texts(f"#{section}")[0]

    path.write_bytes(render(with_many_objects(data, 5000)))
    browser.open(path)
    assert len(browser.texts(".bar")) == 5000
    assert browser.evaluate("document.querySelectorAll(':not(.bar)').length") < 1500
    browser.type("#records input", "big_op12")
    assert "compiles 13 files" in browser.texts("#reach")[0]
    browser.click("#reach .more:not([hidden])")
    assert len(browser.texts("#reach td code")) == 1 + 13
    browser.click("#steps summary")
    browser.type("#steps input", "file4999 skipped")
    assert browser.texts("#steps code") == ["lib/Part99/File4999.cpp"]
    browser.click("#timeline button:last-child")
    assert (
        browser.evaluate(
            "(({scrollWidth, clientWidth}) => scrollWidth / clientWidth)(document.querySelector('.viewport'))"
        )
        == 2
    )
    assert_sound(browser, path)


def test_a_tree_that_was_never_built(empty_project, browser):
    project = empty_project.with_demo()
    run(["sh", "-c", "odsbuild configure && odsbuild report -o page.html"], project.root)
    browser.open(project.root / "page.html")
    assert_sound(browser, project.root / "page.html")
    assert "No build of this tree is on record." in browser.texts("#build p")
    assert "Demo_PushOp" in browser.texts("#records button")


@pytest.fixture(scope="module")
def edited(tmp_path_factory, mlir, require):
    """The page of a dialect that CMake has built in fast mode, and again after an edit to one op."""
    require("cmake")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ODSBUILD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        project = with_sources(tmp_path_factory.mktemp("dialect"), mlir, require)
        shutil.rmtree(project.tree)
        project.write("CMakeLists.txt", DIALECT.format(mlir=mlir))
        settings = [f"-DCMAKE_PROJECT_INCLUDE={rules_path('odsbuild-fast.cmake')}", "-DODSBUILD_OPS_PER_SHARD=2"]
        run(["cmake", "-GNinja", "-B", "build", "-DCMAKE_CXX_COMPILER_WORKS=1", *settings], project.root)
        project.ninja()
        project.edit("include/Ops.td", '"12"', '"99"')
        project.ninja()
        project.odsbuild("report")
    return project.tree / "odsbuild-report.html"


@pytest.mark.xdist_group("edited dialect")
class TestAnEditToOneOp:
    @pytest.fixture(autouse=True)
    def _opened(self, browser, edited):
        browser.open(edited)
        assert_sound(browser, edited)

    def test_its_cost_is_one_figure_and_back_returns(self, browser):
        ((cause, _, _, compiler, _),) = browser.rows("#causes")
        assert cause.startswith(f"Toy_{C}")
        browser.point_at("#causes a")
        before = browser.evaluate("scrollY")
        browser.click("#causes a")
        assert f"compiles 1 file ({compiler} in the compiler)" in browser.texts("#reach")[0]
        assert 0 < browser.box("#reach")["top"] < 450
        browser.back()
        assert (browser.evaluate("scrollY"), browser.evaluate("location.hash")) == (before, "")

    def test_a_record_is_found_by_any_of_its_names(self, browser):
        for name in (f"toy.{C}", f"toy::{C}", f"::toy::{C}", f"toy_{C}"):
            browser.type("#records input", "")
            browser.type("#records input", name)
            assert browser.texts("#reach h3") == [f"Toy_{C}"]

    def test_each_output_is_one_step(self, browser):
        browser.click("#steps summary")
        for name, outcome in (("Types.h.inc", "spared"), ("RealOps.h.inc", "ran"), ("Toy/Ops.cpp.inc", "ran")):
            browser.type("#steps input", name)
            assert [row[1] for row in browser.rows("#steps")] == [outcome]

    def test_the_steps_are_those_that_one_knows(self, browser):
        path = browser.texts("#critical-path code")
        assert path[-2:] == ["src/main.cpp (join)", "app"]
        assert "Links the file's 3 pieces" in browser.texts("#critical-path")[0]
        browser.click("#steps summary")
        browser.click("#steps .more")
        names = browser.texts("#steps code")
        assert {f"src/main.cpp ({piece})" for piece in ("rest", "shard1", "shard2")} <= set(names)
        assert [name for name in names if "odsbuild" in name or name.endswith(".o")] == []
        assert "src/main.cpp: its rest and 2 shards" in browser.texts("#coverage code")

    def test_the_summary(self, browser):
        assert counts(browser, "#files") == {"compiled": 1, "untouched": 1}
        assert counts(browser, "#outputs") == {"generated": 3, "spared": 1}
        meanings = browser.texts("#outputs .counts div")
        assert "spared: its files changed, but no record that it depends on" in meanings
        assert "restored: it was due, and the cache held the result" in meanings
        assert "for the longest step, " in browser.texts(".figures .card")[1]

    def test_the_advice_accounts_for_each_file_and_no_remedy_repeats(self, browser):
        hotspots = browser.evaluate("data.hotspots.hotspots")
        cards = browser.texts(".hotspot")
        assert len(cards) == len(hotspots) > 1
        for card, hotspot in zip(cards, hotspots, strict=True):
            if hotspot["records"][0]["name"].endswith("Op"):
                assert all(name.rpartition("/")[2].removesuffix(".o") in card for name in hotspot["objects"])
        remedies = browser.texts(".remedy")
        assert len(remedies) == len(set(remedies)) > 0
        assert "could be split" not in "".join(cards)

    def test_on_a_phone(self, browser, edited):
        browser.open(edited, width=360)
        assert_sound(browser, edited)
        for section in ("hotspots", "records", "coverage"):
            browser.click(f"nav a[href='#{section}']")
            assert browser.box("header")["bottom"] <= 0 <= browser.box(f"#{section} h2")["top"]
        browser.click("#steps summary")
        names = "[...document.querySelectorAll('td:first-child :is(code, .code)')]"
        lines = "name.offsetHeight / parseFloat(getComputedStyle(name).fontSize)"
        heights = browser.evaluate(f"{names}.map((name) => [name.textContent, {lines}])")
        assert heights
        assert [name for name, height in heights if len(name) <= 30 and height > 2] == []


def test_a_failed_build(toy, browser):
    toy.append("fold.cpp", "Mistake <b>;\n")
    toy.make(status=1)
    opened(browser, toy, width=360)
    assert browser.evaluate(LEAST_CONTRAST) >= 4.5
    assert browser.texts("#trouble :is(h3, code)") == ["The build failed", "fold.cpp"]
    assert re.match(r"\S*fold.cpp:4: .Mistake. does not name a type", browser.texts("#trouble pre")[0])
    assert counts(browser, "#files") == {"failed": 1, "untouched": 3}

    toy.edit("fold.cpp", "Mistake <b>", "int plain = 1")
    toy.make(status=1)
    opened(browser, toy)
    assert browser.texts("#trouble :is(h3, code)") == ["The build failed", "all.o"]
    assert browser.texts("#critical-path code") == ["fold.cpp", "all.o"]
    browser.point_at(".bar.failed")
    assert browser.texts(".pointed")[0].startswith("all.o: failed")


def test_the_timeline_of_a_wide_build_with_thousands_of_steps(toy, browser):
    rules = "rule wait\n  command = sleep $seconds; : >$out\nrule note\n  command = : >$out\n"
    rules += "".join(f"build slow{at}: wait plain.o\n  seconds = 2\n" for at in range(20))
    rules += "".join(f"build quick{at}: note slow{at % 20}\n" for at in range(MANY_STEPS - 21))
    toy.append("build.ninja", f"{rules}build many: phony {' '.join(f'quick{at}' for at in range(MANY_STEPS - 21))}\n")
    toy.append("plain.cpp", "int more;\n")
    toy.ninja("-f", "../build.ninja", "-j20", "many")
    path = opened(browser, toy)
    assert browser.texts("#steps summary") == ["All 3,000 steps, the longest first"]
    assert browser.evaluate("document.querySelectorAll(':not(.bar)').length") < 1500
    assert {f"slow{at}" for at in range(20)} <= set(browser.texts(".bar"))

    browser.evaluate("[...document.querySelectorAll('.bar')].find((bar) => bar.textContent === 'slow7').id = 'slow'")
    place = browser.point_at("#slow", 0.9)
    browser.call("Input.dispatchMouseEvent", type="mouseWheel", deltaX=0, deltaY=-100, modifiers=2, **place)
    browser.settle()
    for _ in range(4):
        browser.click("#timeline button:last-child")
    bar, view = browser.box("#slow"), browser.box(".viewport")
    assert browser.box(".sheet")["width"] > 30 * view["width"]
    assert bar["x"] + 0.9 * bar["width"] == pytest.approx(place["x"], abs=40)
    label = "((range) => (range.selectNodeContents(slow), range.getBoundingClientRect().x))(new Range())"
    assert bar["left"] < view["left"] <= browser.evaluate(label) < view["left"] + 10
    assert browser.texts("#slow") == ["slow7"]
    browser.click("#steps summary")
    browser.type("#steps input", "quick2978")
    assert browser.texts("#steps code") == ["quick2978"]
    assert_sound(browser, path)
