import os
from pathlib import Path

import pytest

from odsbuild.cache import upkeep
from odsbuild.cache.format import BLOB
from odsbuild.cache.settings import cache_directory, parse_size
from odsbuild.cache.store import Cache
from odsbuild.support.errors import UsageError
from odsbuild.support.hashing import digest

KEY, OTHER = digest(b"key"), digest(b"other")


def test_blobs_are_compressed_and_addressed_by_content():
    cache, data = Cache(), b"class Op;\n" * 10_000
    name = cache.put_blob(data)
    assert name == digest(data)
    assert cache.get_blob(name) == data
    assert os.path.getsize(cache.path(BLOB, name)) < len(data) / 10


def test_a_file_cut_or_flipped_at_any_byte_is_a_miss():
    cache = Cache()
    cache.put("output", KEY, {"content": "x"})
    blob = cache.put_blob(b"content")
    for path, read in (
        (Path(cache.path("output", KEY)), lambda: cache.get("output", KEY)),
        (Path(cache.path(BLOB, blob)), lambda: cache.get_blob(blob)),
    ):
        whole = path.read_bytes()
        for at in range(len(whole)):
            for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
                path.write_bytes(damaged)
                assert read() is None
        path.write_bytes(whole)
        assert read()


def test_an_entry_under_another_key_is_a_miss():
    cache = Cache()
    cache.put("output", KEY, {"for": "key"})
    cache.put("output", OTHER, {"for": "other"})
    os.replace(cache.path("output", KEY), cache.path("output", OTHER))
    assert cache.get("output", OTHER) is None


def test_a_name_that_is_no_digest_reads_nothing(cache_dir):
    (cache_dir / "secret").write_text("x")
    assert Cache().get_blob("../../secret") is None
    assert (cache_dir / "secret").exists()


def test_the_least_recently_used_goes_first():
    with Cache(max_size=55_000) as cache:
        names = [cache.put_blob(os.urandom(10_000)) for _ in range(5)]
    for age, name in enumerate(names):
        os.utime(cache.path(BLOB, name), (age, age))
    with Cache(max_size=55_000) as cache:
        assert cache.get_blob(names[0])
        newest = cache.put_blob(os.urandom(10_000))
    assert {file.key for file in upkeep.stored_files(cache.root)} == {names[0], names[3], names[4], newest}


def test_a_damaged_ledger_does_not_lift_the_bound():
    with Cache() as cache:
        for _ in range(5):
            cache.put_blob(os.urandom(10_000))
    Path(cache.ledger.path).write_bytes(b"junk")
    with Cache(max_size=25_000) as cache:
        cache.count("anything")
    assert sum(file.size for file in upkeep.stored_files(cache.root)) <= 25_000


def test_clear_spares_files_that_are_not_ours(cache_dir):
    cache = Cache()
    ours = Path(cache.path(BLOB, cache.put_blob(b"x")))
    foreign = [cache_dir / "notes.txt", ours.with_name("notes.txt")]
    for path in foreign:
        path.write_text("mine")
    upkeep.clear(cache.root)
    assert not ours.exists()
    assert all(path.exists() for path in foreign)


def test_sizes():
    assert [parse_size(text, "size") for text in ("4096", "2k", "1.5GiB", "3 MB")] == [4096, 2048, 3 << 29, 3 << 20]
    for text in ("big", "-1", "1KK", "nan", "inf"):
        with pytest.raises(UsageError):
            parse_size(text, "size")


def test_a_relative_cache_home_does_not_count(monkeypatch):
    monkeypatch.delenv("ODSBUILD_CACHE_DIR")
    monkeypatch.setenv("HOME", "/home/me")
    for home, expected in (("/fast", "/fast/odsbuild"), ("cache", "/home/me/.cache/odsbuild")):
        monkeypatch.setenv("XDG_CACHE_HOME", home)
        assert cache_directory() == expected
