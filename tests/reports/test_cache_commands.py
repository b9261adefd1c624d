import os
import time
from pathlib import Path

from odsbuild.cache.store import Cache
from odsbuild.cache.upkeep import stored_files
from tests.helpers.projects import OPS, OUTPUTS


def test_stats(built, ask, read):
    for text in (OPS.replace("pushes", "shoves"), OPS, f"{OPS}// remark\n"):
        built.write("include/Ops.td", text)
        built.build()
    text = read(built.root, "cache", "stats")
    stats = ask(built.root, "cache", "stats", "--zero")
    assert stats["hits"] == {"restored": 2, "unrelated": 2, "layout": 3}
    assert stats["misses"] == {"new": 3, "records": 2}
    assert stats["seconds_saved"] > 0
    assert stats["bytes"] == sum(os.path.getsize(file.path) for file in stored_files(Cache().root))
    assert "58% of outputs" in text
    after = ask(built.root, "cache", "stats")
    assert (after["counters"], after["bytes"]) == ({}, stats["bytes"])


def test_list_and_show_every_kind(built, ask, read):
    Cache().put("future", "f" * 32, {"anything": [1]})
    used = {file.path: file.last_used for file in stored_files(Cache().root)}
    entries = ask(built.root, "cache", "list", "--kind", "all")["entries"]
    assert {"output", "blob", "outline", "statements", "tool", "future"} <= {entry["kind"] for entry in entries}
    for entry in {entry["kind"]: entry for entry in entries}.values():
        assert f"{entry['key']} {entry['kind']}" in read(built.root, "cache", "show", entry["key"][:10])
    assert "Ops.h.inc: gen-op-decls of Ops.td, by records" in read(built.root, "cache", "list")
    assert len(ask(built.root, "cache", "list", "--limit", "2")["entries"]) == 2

    (shown,) = ask(built.root, "cache", "show", "Ops.h.inc")["entries"]
    assert shown["parts"]["generator"] == "gen-op-decls"
    names = {record["name"] for record in shown["records"]}
    assert "Demo_PushOp" in names
    assert "Demo_CupType" not in names
    assert ask(built.root, "cache", "show", shown["key"])["entries"] == [shown]
    assert read(built.root, "cache", "show", "Ops.h.inc", "--content") == built.output("Ops.h.inc").read_text()
    assert used == {file.path: file.last_used for file in stored_files(Cache().root)}


def test_verify_and_repair(built, ask, read):
    assert ask(built.root, "cache", "verify")["problems"] == []
    (shown,) = ask(built.root, "cache", "show", "Ops.h.inc")["entries"]
    blob = Path(Cache().path("blob", Cache().get("output", shown["key"])["content"]))
    blob.write_bytes(blob.read_bytes()[:-1])
    problems = ask(built.root, "cache", "verify", status=1)["problems"]
    assert [problem["problem"] for problem in problems] == ["damaged", "content missing", "content missing"]
    assert blob.exists()
    assert "removed 3 files" in read(built.root, "cache", "verify", "--repair")
    assert ask(built.root, "cache", "verify")["problems"] == []
    assert "is not in the cache" in built.odsbuild("cache", "show", "Ops.h.inc", status=1).text


def test_prune_and_clear(tmp_path, cache_dir, ask, read):
    with Cache() as cache:
        keys = [cache.put_blob(os.urandom(1000)) for _ in range(4)]
    for days, key in enumerate(keys):
        os.utime(cache.path("blob", key), (time.time() - days * 86400,) * 2)
    foreign = [cache_dir / "notes.txt", Path(cache.path("blob", keys[0])).with_name("mine")]
    for path in foreign:
        path.write_text("keep")

    def removed(*words):
        return [file["key"] for file in ask(tmp_path, "cache", *words)["removed"]]

    assert removed("prune") == []
    assert removed("prune", "--older-than", "36h", "--dry-run") == [keys[3], keys[2]]
    assert removed("prune", "--older-than", "2.5d") == [keys[3]]
    assert removed("prune", "--max-size", "2.5K") == [keys[2]]
    assert read(tmp_path, "cache", "clear").startswith("Removed 2 files")
    assert stored_files(cache.root) == []
    assert all(path.read_text() == "keep" for path in foreign)


def test_an_absent_cache_is_not_made(tmp_path, monkeypatch, read):
    monkeypatch.setenv("ODSBUILD_CACHE_DIR", str(tmp_path / "none"))
    for words in (["stats", "--zero"], ["list"], ["verify", "--repair"], ["prune"], ["clear"]):
        assert read(tmp_path, "cache", *words)
    assert not (tmp_path / "none").exists()


def test_the_switches(built):
    stored = {file.path for file in stored_files(Cache().root)}
    built.odsbuild("--no-cache", "build", "-B", "bypassed")
    assert len(built.spy.take()) == len(OUTPUTS)
    built.odsbuild("--read-only-cache", "build", "-B", "reading")
    assert built.spy.take() == []
    assert "will not clear it" in built.odsbuild("--read-only-cache", "cache", "clear", status=2).text
    assert stored == {file.path for file in stored_files(Cache().root)}


def test_wrong_usage(empty_project):
    for words, message in (
        (["prune", "--older-than", "5"], "not an age"),
        (["prune", "--max-size", "lots"], "not a size"),
        (["list", "--kind", "outptu"], "did you mean 'output'"),
        (["show", "abcdef"], "no key in the cache starts with"),
    ):
        assert message in empty_project.odsbuild("cache", *words, status=2).text
