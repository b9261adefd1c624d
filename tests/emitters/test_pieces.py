"""One edit emits one piece, and nothing that a piece used can go stale."""

import pytest

WEIGHTS = """
    @emitter("gen-fruit", reads=["Fruit"])
    def fruit(context):
        return " ".join(context.each(context.records("Fruit"), line))

    def line(fruit):
        return f"{fruit.name}={fruit['weight']}#{fruit.record('colour')['rgb']}"
"""


def test_an_edit_emits_only_the_pieces_that_it_reaches(project):
    assert project.with_emitter(WEIGHTS).text() == "Apple=150#f00 Lime=60#0f0"
    assert project.pieces == (2, 0)
    project.edit("include/Fruit.td", "<60", "<65")
    assert project.text() == "Apple=150#f00 Lime=65#0f0"
    assert project.pieces == (1, 1)
    project.edit("include/Fruit.td", "f00", "e00")
    assert project.text() == "Apple=150#e00 Lime=65#0f0"
    assert project.pieces == (1, 1)


def test_new_numbers_for_anonymous_records_change_no_piece(project):
    before = project.with_emitter(WEIGHTS.replace("['rgb']", ".name")).text()
    project.edit("include/Fruit.td", "def Apple", 'def Plum : Fruit<9, Colour<"00f">>;\ndef Apple')
    assert project.text().endswith(f" {before}")
    assert project.pieces == (1, 2)


def test_an_edit_to_an_unread_record_is_checked_but_emits_nothing(project):
    project.with_emitter(WEIGHTS).text()
    project.edit("include/Fruit.td", "size = 1", "size = 2")
    project.text()
    assert (project.work["generate.spared.unrelated"], project.pieces) == (1, (0, 0))
    project.edit("include/Fruit.td", "size = 2", 'size = "big"')
    assert "Fruit.td:6:" in project.failure()


def test_a_comment_needs_no_evaluation(project):
    project.with_emitter(WEIGHTS).text()
    project.append("include/Fruit.td", "// ripe\n")
    project.text()
    assert (project.work["generate.spared.layout"], project.work["generate.evaluations"]) == (1, 0)


def test_an_input_is_evaluated_once_for_all_its_outputs(project):
    project.with_emitter(WEIGHTS).append("odsbuild.toml", '"other.txt" = ["gen-fruit", "-unread=1"]\n')
    project.text()
    assert (project.work["generate.evaluations"], project.pieces) == (1, (2, 2))


SHARE = "'{} of {}'.format(fruit['weight'], TOTAL)"
TOTAL = "sum(each['weight'] for each in context.records('Fruit'))"
# Each way by which a piece can come to know the weight of all fruit.
SMUGGLERS = {
    "closure": ("", f"total = {TOTAL}; piece = lambda fruit: {SHARE.replace('TOTAL', 'total')}"),
    "default": ("", f"piece = lambda fruit, TOTAL={TOTAL}: {SHARE}"),
    "partial": ("from functools import partial", f"piece = partial(lambda TOTAL, fruit: {SHARE}, {TOTAL})"),
    "global": ("", f"global TOTAL; TOTAL = {TOTAL}; piece = lambda fruit: {SHARE}"),
    "context": ("", f"piece = lambda fruit: {SHARE.replace('TOTAL', TOTAL)}"),
    "records": (
        "",
        "all = context.records('Fruit'); piece = lambda fruit: "
        + SHARE.replace("TOTAL", "sum(each['weight'] for each in all)"),
    ),
    "method": (
        f"class Scale:\n    def show(self, fruit): return {SHARE.replace('TOTAL', 'self.total')}",
        f"scale = Scale(); scale.total = {TOTAL}; piece = scale.show",
    ),
    "class variable": (
        "class Scale: pass",
        f"Scale.total = {TOTAL}; piece = lambda fruit: {SHARE.replace('TOTAL', 'Scale.total')}",
    ),
    "other module": ("import scale", f"scale.TOTAL = {TOTAL}; piece = lambda fruit: scale.show(fruit)"),
    "opaque object": (
        "from array import array",
        f"held = array('i', [{TOTAL}]); piece = lambda fruit: {SHARE.replace('TOTAL', 'held[0]')}",
    ),
}


@pytest.mark.parametrize("way", SMUGGLERS)
def test_what_a_piece_knows_of_other_records_is_tracked(project, way):
    top, setup = SMUGGLERS[way]
    project.write("tools/scale.py", f"def show(fruit): return {SHARE}\n")
    body = f"    {setup}\n    return ', '.join(context.each(context.records('Fruit'), piece))\n"
    project.with_emitter(f"{top}\n@emitter('gen-fruit', reads=['Fruit'])\ndef fruit(context):\n{body}")
    assert project.text() == "150 of 210, 60 of 210"
    project.edit("include/Fruit.td", "<60", "<70")
    assert project.text() == "150 of 220, 70 of 220"


@pytest.mark.portable
def test_ordinary_helpers_do_not_prevent_reuse(project):
    project.with_emitter("""
        import enum, functools, re, string, typing
        from dataclasses import dataclass
        WORD, ROW = re.compile("[A-Z]"), string.Template("$a")
        class Size(enum.Enum):
            BIG = 1
        class Pair(typing.NamedTuple):
            name: str
        @dataclass(frozen=True)
        class Model:
            pair: Pair
            @property
            def initial(self): return WORD.match(self.pair.name)[0]
        @functools.cache
        def shout(text): return ROW.substitute(a=text) + Size.BIG.name
        @emitter("gen-fruit", reads=["Fruit"])
        def fruit(context):
            return " ".join(context.each(context.records("Fruit"), lambda f: shout(Model(Pair(f.name)).initial)))
    """)
    assert project.text() == "ABIG LBIG"
    project.edit("include/Fruit.td", "Lime", "Kiwi")
    assert (project.text(), project.pieces) == ("ABIG KBIG", (1, 1))


def test_a_piece_with_side_effects_always_runs(project):
    project.with_emitter("""
        @emitter("gen-fruit", reads=["Fruit"])
        def fruit(context):
            seen = []
            context.each(context.records("Fruit"), lambda fruit: seen.append(fruit.name))
            return " ".join(seen)
    """).text()
    project.edit("include/Fruit.td", "Lime", "Kiwi")
    assert project.text() == "Apple Kiwi"


def test_options_and_absent_records_are_tracked(project):
    source = """
        @emitter("gen-fruit", reads=["Fruit", "Basket"])
        def fruit(context):
            piece = lambda fruit: f"{context.option('unit')}{context.find('Basket') is not None}"
            return " ".join(context.each(context.records("Fruit"), piece))
    """
    assert project.with_emitter(source, ["-unit=g"]).text() == "gFalse gFalse"
    assert project.with_emitter(source, ["-unit=oz"]).text() == "ozFalse ozFalse"
    project.append("include/Fruit.td", "def Basket;\n")
    assert project.text() == "ozTrue ozTrue"


def test_two_functions_on_one_line_have_their_own_pieces(project):
    project.with_emitter("""
        @emitter("gen-fruit", reads=["Fruit"])
        def fruit(context):
            all = context.records("Fruit")
            return str([context.each(all, lambda f: (1, f.name)), context.each(all, lambda f: (2, f.name))])
    """)
    assert project.text() == "[[[1, 'Apple'], [1, 'Lime']], [[2, 'Apple'], [2, 'Lime']]]"


def test_locations_follow_comments_when_declared(project):
    project.with_emitter("""
        @emitter("gen-fruit", reads=["Fruit"], locations=True)
        def fruit(context):
            return str(context.each(context.records("Fruit"), lambda fruit: fruit.location.line))
    """)
    assert project.text() == "[4, 5]"
    project.edit("include/Fruit.td", "def Lime", "// sour\ndef Lime")
    assert (project.text(), project.pieces) == ("[4, 6]", (1, 1))


def test_records_that_refer_to_each_other(project):
    project.with_emitter("""
        @emitter("gen-fruit", reads=["Ring", "Link"])
        def fruit(context):
            rings = context.each(context.records("Ring"), lambda ring: ring.record("link").record("back")["n"])
            return str(rings + context.each(context.records("Link"), lambda link: link.record("back")["n"]))
    """)
    project.append("include/Fruit.td", "class Ring; class Link<Ring r> { Ring back = r; }\n")
    project.append("include/Fruit.td", "def A : Ring { Ring me = A; Link link = Link<me>; int n = 1; }\n")
    assert project.text() == "[1, 1]"
    project.edit("include/Fruit.td", "n = 1", "n = 2")
    assert project.text() == "[2, 2]"


def test_damaged_pieces_are_emitted_again(project, cache_dir):
    project.with_emitter(WEIGHTS).text()
    for entry in cache_dir.glob("v*/piece/*/*"):
        entry.write_bytes(entry.read_bytes()[:-5])
    project.edit("include/Fruit.td", "<60", "<65")
    assert (project.text(), project.pieces) == ("Apple=150#f00 Lime=65#0f0", (2, 0))


def test_a_piece_that_asked_for_a_class_is_emitted_again_when_it_appears(project):
    source = """
        @emitter("gen-fruit", reads=["Fruit", "Basket"])
        def fruit(context):
            return " ".join(context.each(context.records("Fruit"), lambda _: str(context.has_class("Basket"))))
    """
    assert project.with_emitter(source).text() == "False False"
    project.append("include/Fruit.td", "class Basket;\n")
    assert project.text() == "True True"


def test_edits_in_llvm_23s_tablegen_reach_the_output_and_others_are_spared(project):
    source = """
        @emitter("gen-fruit", reads=["Menu"])
        def fruit(context):
            return " ".join(context.records("Menu")[0].strings("items"))
    """
    project.with_emitter(source).append(
        "include/Fruit.td",
        'class Menu { list<string> items = ["tea"]; }\n'
        'let append items = !foreach(f, !sort(g, [Apple, Lime], g.weight), !switch(f, Lime: "lime", "apple")) in\n'
        "def Lunch : Menu;\n",
    )
    assert project.text() == "tea lime apple"
    project.edit("include/Fruit.td", "<60", "<200")
    assert project.text() == "tea apple lime"
    project.edit("include/Fruit.td", "let append", "let prepend")
    assert project.text() == "apple lime tea"
    project.edit("include/Fruit.td", "size = 1", "size = 2")
    assert project.text() == "apple lime tea"
    assert project.work["generate.spared.unrelated"] == 1
