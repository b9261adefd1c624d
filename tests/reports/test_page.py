"""The page of `odsbuild report`, opened from its file in headless Chromium."""

import base64
import re

import pytest

from odsbuild.reports.page.rendering import render
from tests.helpers.browser import Browser
from tests.helpers.projects import run
from tests.helpers.toy import Toy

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
    assert browser.texts(".figures b")[0] == "2 of 4"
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
    browser.click("#causes button")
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
    return value + MARKUP if isinstance(value, str) and key not in ("kind", "outcome", "level", "sets") else value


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
        step = {"name": each["object"], "source": each["source"], "kind": "compile", "outcome": outcome}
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
