"""What a release stored must keep opening. These bytes are version 1: add to them, and never edit them."""

import json
from pathlib import Path

from odsbuild.build.tree import open_tree
from odsbuild.cache import upkeep
from odsbuild.cache.store import Cache
from odsbuild.support.sealed import seal

STORED = json.loads(Path(__file__).with_name("stored-v1.json").read_text())


def unpack(part, root, rewrite=lambda data: data):
    for name, text in STORED[part].items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(rewrite(text.encode("latin-1")))


def test_a_version_1_cache_opens(cache_dir):
    unpack("cache", cache_dir)
    cache = Cache()
    files = upkeep.stored_files(cache)
    assert {file.kind for file in files} == {"blob", "check", "outline", "output", "statements"}
    assert all(map(upkeep.is_intact, files))
    for file in files:
        if file.kind == "output":
            assert b"Enum Utility Declarations" in cache.get_blob(cache.get("output", file.key)["content"])
    assert cache.ledger.counters()["generate.ran.new"] == 1


def test_a_version_1_build_tree_opens_and_builds(empty_project):
    def relocate(data):
        heading, _, payload = data.split(b"\n", 2)
        return seal(heading.decode().removeprefix("odsbuild "), payload.replace(b"/project", bytes(empty_project.root)))

    unpack("sources", empty_project.root)
    unpack("tree", empty_project.root, relocate)
    (entry,) = open_tree(str(empty_project.tree)).entries()
    assert (entry.job.generator, entry.state["outcome"]) == ("gen-enum-decls", "ran")
    empty_project.build()
    assert "Enum Utility Declarations" in empty_project.output("Enums.h.inc").read_text()
