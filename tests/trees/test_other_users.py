"""A tree that two users build in turn, as with `sudo ninja install`."""

import os

import pytest

from tests.helpers.cmake import ALL, DOC
from tests.helpers.projects import run

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's files")
OTHER = 12345


def give_away(paths):
    for path in paths:
        os.lchown(path, OTHER, OTHER)


@pytest.fixture
def as_a_user(require):
    """Runs a command as root without root's rights. Another user might not reach this Python."""
    return lambda *words: run([require("setpriv"), "--bounding-set=-all", "--inh-caps=-all", *words])


def replaceable_files(tree):
    """All but those that keep their owner, since odsbuild, CMake or Ninja writes them in place."""
    in_place = ("locks", "pools", "rules", "outputs", ".ninja_log", ".ninja_deps")
    files = (path for path in (tree / ".odsbuild").rglob("*") if path.is_file())
    return [path for path in files if path.name not in in_place and path.parent.name not in in_place]


def test_another_users_files_in_a_cmake_tree(small, as_a_user):
    small.declare().configure()
    small.build()
    give_away([*replaceable_files(small.tree), small.tree / "Passes.md"])
    assert "odsbuild: caching" in as_a_user("cmake", small.tree).text
    small.say("two")
    as_a_user("cmake", "--build", small.tree)
    assert "two" in small.text()
    small.assert_idle()


def test_another_users_files_in_a_project_tree(built, as_a_user):
    give_away([*replaceable_files(built.tree), built.tree / "build.ninja", *map(built.output, built.outputs)])
    built.append("odsbuild.toml", "# a remark\n")
    built.edit("include/Ops.td", "pushes", "shoves")
    as_a_user("ninja", "-C", built.tree)
    built.assert_equals_clean()
    built.assert_idle()


@pytest.mark.parametrize("batch", ["ON", "OFF"])
def test_root_leaves_a_users_tree_and_cache_to_that_user(small, cache_dir, batch):
    """The plain tool rewrites an output in place, so that keeps its owner."""
    small.declare(DOC + ALL).configure(f"-DODSBUILD_BATCH={batch}")
    small.build()
    give_away([small.tree, *small.tree.rglob("*"), cache_dir, *cache_dir.rglob("*")])
    small.say("two", "lib/parts/it's.td")
    small.write("lib/parts/Word.td", 'include "parts/it\'s.td"\n')
    small.build()
    assert "two" in small.text()
    made = [small.tree / "Passes.md", *(small.tree / ".odsbuild").rglob("*"), *cache_dir.rglob("*")]
    assert [path for path in made if path.lstat().st_uid != OTHER and not path.is_symlink()] == []
