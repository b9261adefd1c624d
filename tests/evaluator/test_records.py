"""The public view of records: `odsbuild.api` and `odsbuild records`."""

import json
import re
from pathlib import Path

import pytest

from odsbuild import api
from tests.helpers.projects import run

TEXT = """\
class Shape<int n> {
  int sides = n;
  string label = "é";
  bits<3> mask = {1, ?, 0};
  list<Shape> parts = [];
  dag tree = ?;
}
class Round;
def Dot : Shape<0>, Round;
let label = "outer" in
def Square : Shape<4> {
  let parts = [Dot, Shape<1>];
  let tree = (Dot:$root 1:$a, "s", $b);
  field int open = !size(!if(mask{1}, "a", "b"));
}
#ifdef MORE
def Extra;
#endif
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "shapes.td").write_text(TEXT, encoding="utf-8")
    return tmp_path / "shapes.td"


def test_values_are_plain_python(path):
    records = api.load_records(path)
    dot, square = records["Dot"], records["Square"]
    assert [dot[field] for field in dot.fields] == [0, "é", [0, None, 1], [], None]
    assert square.dag("tree") == api.Dag(dot, ((1, "a"), ("s", None), (None, "b")), "root")
    assert [(part.name, part.is_anonymous) for part in square.records("parts")] == [
        ("Dot", False),
        ("anonymous_0", True),
    ]
    assert isinstance(square["open"], api.Unresolved)
    assert (dot.optional_dag("tree"), dot.optional_string("absent"), dot.get("absent")) == (None, None, None)
    assert (dot.superclasses, dot.is_a("Round"), square.is_a("Round")) == (["Shape", "Round"], True, False)
    assert (square.type_of("parts"), "sides" in square, square.bit("sides")) == ("list<Shape>", True, True)


def test_finding_records(path):
    records = api.load_records(path, defines=["MORE"])
    assert [record.name for record in records] == ["Dot", "Square", "anonymous_0", "Extra"]
    assert records.derived_from("Round") == [records.find("Dot")]
    assert (records.derived_from("Absent"), records.find("Absent"), "Extra" in records) == ([], None, True)


def test_a_list_that_was_read_cannot_change_the_record(path):
    square = api.load_records(path)["Square"]
    square.records("parts").clear()
    assert len(square.records("parts")) == 2


@pytest.mark.parametrize(
    ("getter", "field", "message"),
    [
        ("string", "sides", "field 'sides' of record 'Square' is an integer, not a string"),
        ("strings", "parts", "an element of field 'parts' of record 'Square' is a record, not a string"),
        ("integer", "mask", "is a list, not an integer"),
        ("record", "side", "did you mean 'sides'?"),
    ],
)
def test_a_wrong_read_is_located(path, getter, field, message):
    with pytest.raises(api.RecordError) as failure:
        getattr(api.load_records(path)["Square"], getter)(field)
    assert "shapes.td:11:5: error: " in str(failure.value)
    assert message in str(failure.value)


def test_the_manual_covers_the_api():
    manual = (Path(__file__).parents[2] / "docs/emitters.md").read_text(encoding="utf-8")
    members = [
        name for cls in (api.Record, api.Context) for name in vars(cls) if name[0] != "_" and name != "definition"
    ]
    missing = [
        name for name in (*api.__all__, *members) if not re.search(rf"\b{name.removeprefix('optional_')}\b", manual)
    ]
    assert not missing


def test_listing(path):
    assert run(["odsbuild", "records", path.name, "-DMORE"], path.parent).text.splitlines() == [
        "Dot : Shape, Round  // shapes.td:9",
        "Square : Shape  // shapes.td:11",
        "Extra  // shapes.td:17",
        "3 records",
    ]
    assert run(["odsbuild", "records", path, "--class", "Round"]).text.endswith("shapes.td:9\n1 record\n")


def test_each_field_shows_where_it_was_set(path):
    lines = run(["odsbuild", "records", path.name, "Sq*"], path.parent).text.splitlines()
    assert lines[:3] == [
        "def Square : Shape {  // shapes.td:11",
        "  int sides = 4;  // shapes.td:2",
        '  string label = "outer";  // shapes.td:10',
    ]
    assert "  list<Shape> parts = [Dot, anonymous_0];  // shapes.td:12" in lines


def test_json_is_that_of_llvm_tblgen(path, require):
    expected = json.loads(run([require("llvm-tblgen"), "--dump-json", path]).stdout)
    assert json.loads(run(["odsbuild", "records", path, "--json"]).stdout) == expected
    assert json.loads(run(["odsbuild", "records", path, "Dot", "--json"]).stdout).keys() & {"Dot", "Square"} == {"Dot"}


def test_the_projects_include_directories_are_searched(empty_project):
    assert "Demo_PushOp" in empty_project.with_demo().odsbuild("records", "include/Ops.td", "--class", "Op").text


@pytest.mark.parametrize(
    ("words", "message"),
    [(["Squar"], "did you mean 'Square'"), (["Shape"], "--class Shape"), (["--class=X"], "no class")],
)
def test_a_wrong_name(path, words, message):
    assert message in run(["odsbuild", "records", path, *words], status=2).text


def test_bad_input(path):
    path.write_text("def A : B;\n")
    assert "shapes.td:1:9: error: unknown class 'B'" in run(["odsbuild", "records", path], status=1).text


def test_arguments_that_would_be_misread(tmp_path):
    (path := tmp_path / "A.td").write_text("def A;")
    for arguments in ({"include_dirs": "include"}, {"defines": "WIDE"}):
        with pytest.raises(TypeError, match="must be lists"):
            api.load_records(path, **arguments)
    with pytest.raises(api.OdsbuildError, match="not 'WIDE=1'"):
        api.load_records(path, defines=["WIDE=1"])
