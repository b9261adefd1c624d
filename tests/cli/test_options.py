"""No option is taken and then ignored."""

import pytest

from tests.conftest import invoke


@pytest.mark.parametrize(
    ("words", "idle"),
    [
        ("configure --manifest mine.ninja", "--manifest"),
        ("configure --manifest=", "--manifest"),
        ("configure --ninja-dir .", "--ninja-dir"),
        ("configure --fragment=", "--fragment"),
        ("configure --fragment new/", "--fragment"),
        ("graph --json --format dot", "--format"),
        ("cache show abcd --json --content", "--content"),
        ("-B tree init", "-B"),
        ("-B tree bazel", "-B"),
        ("-B tree cmake-file", "-B"),
        ("-B tree cache clear", "-B"),
    ],
)
def test_an_option_that_can_have_no_effect_is_wrong_usage(empty_project, words, idle):
    done = invoke(empty_project.with_demo().root, words.split())
    assert (done.exit_code, f"Error: {idle} " in done.output) == (2, True), done.output
    assert not empty_project.tree.exists()


def test_ninja_dir_must_exist_unless_configuring_makes_it(empty_project):
    project = empty_project.with_demo()
    words = ["configure", "--fragment", "build/ods.ninja", "--ninja-dir"]
    for wrong in ("biuld", "odsbuild.toml"):
        assert f"{wrong} is not a directory" in project.odsbuild(*words, wrong, status=2).text
    assert not project.tree.exists()
    assert "run Ninja in build/" in project.odsbuild(*words, "build").text
