"""What the watcher notices. Every wait is for an event or a condition."""

import os
import queue
import shutil
import signal
from pathlib import Path

import pytest

from tests.helpers.projects import DIALECT, OPS, OUTPUTS, run, write
from tests.helpers.watching import names, records


def says(project, text):
    return text in project.output("Ops.h.inc").read_text()


def assert_still_following(project, watch, *, at_once=False):
    """With `at_once`, the next build must be this edit's, so none came in between."""
    project.append("include/Ops.td", 'def Demo_LastOp : Demo_Op<"last">;\n')
    while records(event := watch.build()) != [("Demo_LastOp", "added")]:
        assert not at_once, event
    project.assert_equals_clean()


@pytest.mark.parametrize("words", [(), ("--poll",)])
def test_a_save_rebuilds_only_what_depends_on_it(project, start, words):
    watch = start(project.root, *words).ready()
    assert names(watch.first["outcomes"]["ran"]) == sorted(OUTPUTS)
    project.spy.take()
    project.edit("include/Ops.td", "pushes", "shoves")
    event = watch.build()
    assert names(event["files"]) == ["Ops.td"]
    assert records(event) == [("Demo_PushOp", "changed")]
    assert names(event["outcomes"]["spared"]) == ["Types.h.inc"]
    assert project.spy.take() == ["gen-op-decls", "gen-op-defs"]
    project.write("include/Unrelated.td", "class Unrelated;\n")
    assert_still_following(project, watch, at_once=True)
    project.spy.take()
    project.ninja()
    assert project.spy.take() == []
    project.assert_idle()


def test_each_way_of_saving(project, watch):
    source, spare = project.root / "include/Ops.td", project.root / "include/.Ops.td.swap"

    def move_over(text):
        spare.write_text(text)
        spare.replace(source)

    def move_aside_and_write(text):
        source.replace(spare)
        source.write_text(text)

    def move_an_old_file_over(text):
        spare.write_text(text)
        os.utime(spare, (1, 1))
        spare.replace(source)

    for save in (source.write_text, move_over, move_aside_and_write, move_an_old_file_over):
        save(OPS.replace("pushes", save.__name__))
        watch.until(lambda save=save: says(project, save.__name__))
    project.assert_equals_clean()


def test_new_and_shadowing_includes(project, watch):
    project.write("include/more/Extra.td", 'def Demo_PopOp : Demo_Op<"pop">;\n')
    project.append("include/Ops.td", 'include "more/Extra.td"\n')
    assert records(watch.build()) == [("Demo_PopOp", "added")]
    project.edit("include/more/Extra.td", '"pop"', '"drop"')
    watch.until(lambda: says(project, "demo.drop"))
    project.write("override/more/Extra.td", 'def Demo_PopOp : Demo_Op<"shadow">;\n')
    watch.until(lambda: says(project, "demo.shadow"))
    shutil.rmtree(project.root / "override")
    watch.until(lambda: says(project, "demo.drop"))
    project.assert_equals_clean()


def test_a_broken_source_is_reported_once_and_the_watch_goes_on(project, watch):
    before = project.mtimes()
    project.append("include/Dialect.td", "def Broken : Nothing;\n")
    printed = watch.build(succeeded=False)["printed"]
    assert printed.count("Dialect.td:5:14: error: Couldn't find class 'Nothing'") == 1
    assert project.mtimes() == before
    project.write("include/Dialect.td", f'{DIALECT}include "Later.td"\n')
    assert "cannot find the included file 'Later.td'" in watch.build(succeeded=False)["printed"]
    project.write("include/Later.td", 'def Demo_LateOp : Demo_Op<"late">;\n')
    watch.until(lambda: says(project, "demo.late"))
    project.assert_equals_clean()


def test_starting_on_a_broken_source(project, start):
    project.append("include/Dialect.td", "def Broken : Nothing;\n")
    watch = start(project.root).ready()
    assert not watch.first["succeeded"]
    assert "error: Couldn't find class" in watch.first["printed"]
    assert "FAILED" not in watch.first["printed"]
    project.write("include/Dialect.td", DIALECT)
    watch.build()
    project.assert_equals_clean()


def test_the_project_file(project, watch):
    good = (project.root / "odsbuild.toml").read_text()
    project.write("odsbuild.toml", f"{good}nonsense\n")
    assert "not valid TOML" in watch.build(succeeded=False)["printed"]
    project.write("odsbuild.toml", f'{good}[[target]]\ninput = "New.td"\noutputs."New.inc" = "gen-dialect-decls"\n')
    assert "New.td does not exist" in watch.build(succeeded=False)["printed"]
    project.write("New.td", 'include "Dialect.td"\n')
    watch.until(project.output("New.inc").exists)
    project.append("New.td", "// followed too\n")
    assert names(watch.build()["outcomes"]["spared"]) == ["New.inc"]


def test_a_checkout_of_hundreds_of_files_is_one_rebuild(project, start, require):
    def git(*words):
        run([require("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words], project.root)

    parts = [f"parts/{number % 10}/Part{number}.td" for number in range(300)]
    project.append("include/Ops.td", "".join(f'include "{part}"\n' for part in parts))
    git("init", "-q")
    for version in ("old", "new"):
        for number, part in enumerate(parts):
            (project.root / "include" / part).parent.mkdir(parents=True, exist_ok=True)
            (project.root / "include" / part).write_text(f'defvar Part{number} = "{version}";\n')
        git("add", "include")
        git("commit", "-qm", version)
    watch = start(project.root).ready()
    git("checkout", "-q", "HEAD~")
    event = watch.build()
    assert len(event["files"]) == len(event["records"]) == len(parts)
    assert_still_following(project, watch, at_once=True)


def test_a_folder_that_is_deleted_and_made_again(project, watch):
    shutil.rmtree(project.root / "include")
    assert "cannot read this input file" in watch.build(succeeded=False)["printed"]
    project.write("include/Dialect.td", DIALECT)
    project.write("include/Ops.td", OPS.replace("pushes", "is back"))
    watch.until(lambda: says(project, "is back"))
    assert_still_following(project, watch)


def test_the_whole_project_deleted_and_made_again(project, start):
    watch = start(project.root, "--then", "touch ran", as_json=False)

    def read_to(text):
        while text not in watch.line():
            pass

    read_to("Watching")
    shutil.rmtree(project.root)
    read_to("odsbuild.toml: error: it does not exist")
    assert not project.root.exists()
    project.with_demo()
    read_to("touch ran succeeded")
    assert (project.root / "ran").exists()
    project.assert_equals_clean()


def test_a_deleted_build_tree(project, watch):
    shutil.rmtree(project.tree)
    project.edit("include/Ops.td", "pushes", "shoves")
    watch.build()
    project.assert_equals_clean()
    assert_still_following(project, watch)


def test_the_next_build_restores_an_edited_output(project, watch):
    write(project.output("Types.h.inc"), "by hand\n")
    assert_still_following(project, watch, at_once=True)


def test_a_deleted_output_is_made_again(project, watch):
    for _ in range(2):
        project.output("Ops.cpp.inc").unlink()
        event = watch.build()
        assert names(event["files"]) == names(event["changed"]) == ["Ops.cpp.inc"]
        project.assert_equals_clean()
    assert_still_following(project, watch, at_once=True)


def test_a_command_that_takes_an_output_away_does_not_set_itself_off(project, start):
    watch = start(project.root, "--then", "mv build/gen/Ops.h.inc taken")
    watch.build()
    watch.event("then")
    watch.event("watching")
    with pytest.raises(queue.Empty):
        watch.line(seconds=1)
    project.edit("include/Ops.td", "pushes", "shoves")
    assert names(watch.build()["files"]) == ["Ops.td"]


def test_linked_folders_and_files(project, start, tmp_path):
    for name in ("one", "two"):
        write(tmp_path / name / "Ops.td", OPS.replace("pushes", f"from {name}"))
        (tmp_path / name / "Dialect.td").symlink_to("../Dialect.td")
    write(tmp_path / "Dialect.td", DIALECT)
    shutil.rmtree(project.root / "include")
    (project.root / "include").symlink_to(tmp_path / "one")
    watch = start(project.root).ready()
    write(tmp_path / "Dialect.td", DIALECT.replace('"demo"', '"linked"'))
    watch.until(lambda: says(project, "linked.push"))
    (project.root / "next").symlink_to(tmp_path / "two")
    (project.root / "next").replace(project.root / "include")
    watch.until(lambda: says(project, "from two"))
    assert_still_following(project, watch)


def test_events_that_the_kernel_dropped(project, watch):
    limit = Path("/proc/sys/fs/inotify/max_queued_events")
    if not limit.exists() or int(limit.read_text()) > 100_000:
        pytest.skip("needs an inotify queue that can be filled")
    noise = [project.root / "include" / name for name in "ab"]
    for path in noise:
        path.touch()
    watch.process.send_signal(signal.SIGSTOP)
    try:
        for number in range(int(limit.read_text()) + 100):
            os.utime(noise[number % 2])  # in turn, as the kernel merges repeats
        project.edit("include/Ops.td", "pushes", "was not announced")
    finally:
        watch.process.send_signal(signal.SIGCONT)
    assert records(watch.build()) == [("Demo_PushOp", "changed")]
    assert_still_following(project, watch)


def test_a_write_that_raises_no_event(project, watch, tmp_path):
    """Through a hard link in another folder, as a write from the other side of a mount would."""
    os.link(project.root / "include/Ops.td", tmp_path / "other")
    watch.build()
    write(tmp_path / "other", OPS.replace("pushes", "came quietly"))
    watch.until(lambda: says(project, "came quietly"))


def test_a_generated_source(empty_project, start):
    """Only Ninja can order the stages, and what the build writes must not set it off again."""
    project = empty_project.with_demo(include_dirs=("include", "build"), target='depends = ["Made.td"]')
    project.append("include/Ops.td", 'include "Made.td"\n')
    project.write("Made.in", 'def Demo_MadeOp : Demo_Op<"made">;\n')
    project.write(
        "build.ninja", "include odsbuild.ninja\nrule copy\n  command = cp $in $out\nbuild Made.td: copy ../Made.in\n"
    )
    project.odsbuild("configure", "--fragment", "build/odsbuild.ninja")
    watch = start(project.root).ready()
    assert says(project, "demo.made")
    project.edit("Made.in", '"made"', '"remade"')
    assert names(watch.build()["files"]) == ["Made.in"]
    assert says(project, "demo.remade")
    assert_still_following(project, watch, at_once=True)


def test_a_plug_in_and_the_native_backend(empty_project, start):
    project = empty_project.with_demo(
        outputs={**OUTPUTS, "Names.txt": ["gen-names"]}, top='backend = "native"\nemitters = ["names.py"]'
    )
    plugin = (
        'from odsbuild.api import emitter\n@emitter("gen-names", reads=["Op"])\ndef names(context):\n    return "{}"\n'
    )
    project.write("names.py", plugin.format("first"))
    watch = start(project.root).ready()
    project.edit("include/Ops.td", "pushes", "shoves")
    watch.until(lambda: says(project, "shoves"))
    project.write("names.py", "not python at all")
    assert "names.py" in watch.build(succeeded=False)["printed"]
    project.write("names.py", plugin.format("second"))
    watch.until(lambda: project.output("Names.txt").read_text() == "second")
