"""`odsbuild cache` and its subcommands."""

from __future__ import annotations

import json
import os
import re
import sys
from typing import TypedDict

import click

from odsbuild.cache import upkeep
from odsbuild.cache.settings import parse_size
from odsbuild.cache.store import Cache
from odsbuild.cli.completion import complete_output
from odsbuild.cli.options import (
    any_build_dir_option,
    build_dir_option,
    json_option,
    print_json,
    refuse_idle,
    refuse_idle_tree,
)
from odsbuild.cli.terminal import BAD, BUSY, FAINT, GOOD, NAME, Span, Terminal, ago, count, duration, short, size
from odsbuild.engine.journal import CAUSES, RESTORED
from odsbuild.reports.health import cache as reports
from odsbuild.reports.model.lookup import find_outputs, known_outputs
from odsbuild.support.errors import BUILD_FAILED, OdsbuildError, UsageError, did_you_mean
from odsbuild.trees.opening import open_tree

_SHORT_KEY = 12
_MOST_CONTENT_LINES = 20
_AGE_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_HITS = {**CAUSES, RESTORED: "the cache held the result"}


@click.group()
def cache() -> None:
    """Inspect and manage the cache, which all checkouts share.

    \b
    Example:
      odsbuild cache stats
    """
    refuse_idle_tree(cache, click.get_current_context())


@cache.command(short_help="Show hits, misses, time saved and size.")
@any_build_dir_option
@click.option("--zero", is_flag=True, help="Print the counters, then set them to zero.")
@json_option
def stats(zero: bool, as_json: bool) -> None:
    """Show hits by kind, misses by cause, the time saved and the size.

    \b
    Example:
      odsbuild cache stats --zero
    """
    store = _writable("zero the counters") if zero else Cache()
    found = reports.statistics(store)
    if zero and found.counters:
        store.ledger.zero()
    if as_json:
        print_json(found.to_json())
        return
    terminal = Terminal()
    terminal.line((found.directory, "bold"), "" if found.mode == "on" else f" ({found.mode})")
    terminal.table([*_generator_rows(found), *_compiler_rows(found), *_size_rows(found)], right=[1])
    if zero:
        terminal.line("\nThe counters are now zero.")


def _section(title: str, value: str, note: str = "", style: str = "bold") -> list[list[Span]]:
    return [["", "", ""], [(title, style), (value, style), note]]


def _rows(counts: dict[str, int], notes: dict[str, str]) -> list[list[Span]]:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return [[f"  {name.replace('_', ' ')}", f"{n:,}", (notes.get(name, ""), FAINT)] for name, n in ranked if n]


def _generator_rows(found: reports.Statistics) -> list[list[Span]]:
    hits, misses = sum(found.hits.values()), sum(found.misses.values())
    rate = f"{hits / (hits + misses):.0%} of outputs; " if hits + misses else ""
    rows = _section(
        "Hits", f"{hits:,}", f"{rate}{duration(found.seconds_saved)} of generator time saved", f"bold {GOOD}"
    )
    rows += _rows(found.hits, _HITS)
    rows += _section(
        "Misses", f"{misses:,}", f"{duration(found.seconds_spent)} of generator time spent", f"bold {BUSY}"
    )
    rows += _rows(found.misses, CAUSES)
    others = {
        "checks": found.checks,
        "failures": found.failures,
        "pieces reused": int(found.counters.get("pieces.reused", 0)),
        "pieces emitted": int(found.counters.get("pieces.emitted", 0)),
        "damaged entries": int(found.counters.get("cache.damaged", 0)),
        "failed writes": int(found.counters.get("cache.write_failed", 0)),
    }
    notes = {"checks": "runs of the front end alone, to find errors", "pieces reused": "records not emitted again"}
    if any(others.values()):
        rows += _section("Other", "") + _rows(others, notes)
    if passed := sum(found.passed_through.values()):
        rows += _section("Left to the tool", f"{passed:,}") + _rows(found.passed_through, {})
    return rows


def _compiler_rows(found: reports.Statistics) -> list[list[Span]]:
    cxx = found.cxx
    counts = {"compiled": cxx["compiled_whole"], "compiled with slices": cxx["compiled_with_slices"]}
    for title, numbers in (
        ("passed: ", cxx["passed_through"]),
        ("fallback: ", cxx["fallbacks"]),
        ("not stored: ", cxx["not_stored"]),
        ("base ", cxx["bases"]),
        ("no base: ", cxx["without_base"]),
        ("", {"split": cxx["split"]}),
        ("not split: ", cxx["not_split"]),
    ):
        counts.update({f"{title}{name}": number for name, number in numbers.items()})
    if not cxx["compiles_avoided"] and not any(counts.values()):
        return []
    saved = f"{duration(cxx['seconds_saved'])} of compiler time saved"
    return _section("Compiles avoided", f"{cxx['compiles_avoided']:,}", saved, f"bold {GOOD}") + _rows(counts, {})


def _size_rows(found: reports.Statistics) -> list[list[Span]]:
    rows = _section("Size", size(found.bytes), f"of at most {size(found.max_bytes)}")
    for kind, usage in found.kinds.items():
        note = ": ".join(filter(None, (count(usage.files, "file"), reports.KINDS.get(kind))))
        rows.append([f"  {kind}", size(usage.bytes), (note, FAINT)])
    return rows


class ListJson(TypedDict):
    """What `cache list --json` prints."""

    entries: list[reports.ListedJson]


@cache.command("list")
@any_build_dir_option
@click.option("--kind", default="output", show_default=True, help="A kind that `cache stats` names, or `all`.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the N most recently used.")
@json_option
def list_entries(kind: str, limit: int | None, as_json: bool) -> None:
    """List the entries, the most recently used first.

    \b
    Example:
      odsbuild cache list --kind all --limit 20
    """
    entries = reports.listing(Cache(), None if kind == "all" else kind, limit)
    if not entries and kind not in (known := ["all", *reports.KINDS]):
        hint = did_you_mean(kind, known) or f"the kinds are {', '.join(known)}"
        raise UsageError(f"no entry is of the kind '{kind}'", hint=hint)
    if as_json:
        print_json(ListJson(entries=[each.to_json() for each in entries]))
        return
    terminal = Terminal()
    if not entries:
        terminal.line("The cache is empty." if kind == "all" else f"The cache holds no {kind} entry.")
    rows: list[list[Span]] = [
        [(entry.key[:_SHORT_KEY], NAME), entry.kind, size(entry.bytes), ago(entry.last_used), entry.summary]
        for entry in entries
    ]
    terminal.table(rows, headings=["key", "kind", "size", "used", "what"], right=[2])


class ShowJson(TypedDict):
    """What `cache show --json` prints."""

    entries: list[reports.ShownJson]


@cache.command(short_help="Show an entry's key and content.")
@build_dir_option
@click.option("--all", "show_all", is_flag=True, help="List every file and record, and print all the content.")
@click.option("--content", "only_content", is_flag=True, help="Print nothing but the content, byte for byte.")
@json_option
@click.argument("name", metavar="KEY|OUTPUT", shell_complete=complete_output)
def show(build_dir: str, show_all: bool, only_content: bool, as_json: bool, name: str) -> None:
    """Show the parts of an entry's key, and its content. The first digits of KEY are enough.

    \b
    Example:
      odsbuild cache show CalcOps.h.inc
    """
    if as_json:
        refuse_idle("with --json", {"--content": only_content})
    if reports.is_key(name):
        found = reports.show_key(Cache(), name)
    else:
        tree = open_tree(build_dir)
        found = [reports.show_output(Cache(), entry) for entry in find_outputs(tree, known_outputs(tree), name)]
    if as_json:
        print_json(ShowJson(entries=[each.to_json() for each in found]))
    elif only_content:
        contents = [shown.content for shown in found if shown.content is not None]
        if not contents:
            raise OdsbuildError(f"the cache holds no content for '{name}'", hint="leave out --content to see the entry")
        click.echo(b"".join(contents), nl=False)
    else:
        terminal = Terminal()
        for shown in found:
            _print_entry(terminal, shown, None if show_all else _MOST_CONTENT_LINES)


def _print_entry(terminal: Terminal, shown: reports.Shown, most: int | None) -> None:
    def section(title: str, lines: list[str], limit: int | None) -> None:
        terminal.line("\n", (title, "bold"))
        terminal.block("\n".join(lines[:limit]))
        if limit is not None and len(lines) > limit:
            terminal.line((f"  and {len(lines) - limit:,} more (--all)", FAINT))

    keyed = f", keyed on {shown.keyed_on}" if shown.keyed_on else ""
    terminal.line((shown.key, f"bold {NAME}"), f" {shown.kind}{keyed}")
    width = None if most is None else 200
    terminal.table(
        [f"  {name}", (value if isinstance(value, str) else json.dumps(value))[:width] or "(none)"]
        for name, value in shown.parts.items()
    )
    few = most and most // 2
    if shown.records:
        # The input's own come last in the key, and are the ones worth reading.
        lines = [f"{place.name} ({os.path.basename(place.file)}:{place.line})" for place in reversed(shown.records)]
        section(f"{count(len(lines), 'record')} in the key, the last first", lines, few)
    if shown.files:
        lines = [f"{digest[:_SHORT_KEY]}  {short(path)}" for path, digest in shown.files.items()]
        section(f"Made from {count(len(lines), 'file')}", lines, few)
    if shown.content is not None:
        text = "(binary: --content prints it)" if b"\0" in shown.content else shown.content.decode("utf-8", "replace")
        section(f"Content, {size(len(shown.content))}", [line[:width] for line in text.splitlines()], most)
    elif shown.keyed_on:
        terminal.line(("\nIts content has been pruned.", BUSY))


class CheckJson(TypedDict):
    """What `cache verify --json` prints."""

    checked: int
    problems: list[reports.ProblemJson]
    repaired: bool


@cache.command(short_help="Check every file against its checksum.")
@any_build_dir_option
@click.option("--repair", is_flag=True, help="Remove what is damaged. The next build makes it again.")
@json_option
def verify(repair: bool, as_json: bool) -> None:
    """Check every file against its checksum. The exit status is 1 if damage remains.

    \b
    Example:
      odsbuild cache verify --repair
    """
    checked, problems = reports.check(_writable("repair it") if repair else Cache(), repair=repair)
    damaged = sum(problem.problem == reports.DAMAGED for problem in problems)
    if as_json:
        print_json(CheckJson(checked=checked, problems=[each.to_json() for each in problems], repaired=repair))
    else:
        terminal = Terminal()
        terminal.table(
            [(each.problem, BAD if each.problem == reports.DAMAGED else BUSY), each.path] for each in problems
        )
        action = f"; removed {count(len(problems), 'file')}" if repair else "; --repair removes the files above"
        terminal.line(f"Checked {count(checked, 'file')}: {damaged or 'none'} damaged{action if problems else ''}.")
    if damaged and not repair:
        sys.exit(BUILD_FAILED)


@cache.command(short_help="Remove old entries.")
@click.option("--max-size", metavar="SIZE", help="Remove the least recently used, down to this size, such as 500M.")
@click.option("--older-than", metavar="AGE", help="Remove what has not been used for this long, such as 12h or 30d.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@json_option
def prune(max_size: str | None, older_than: str | None, dry_run: bool, as_json: bool) -> None:
    """Remove old entries. With no option, down to $ODSBUILD_CACHE_MAX_SIZE.

    \b
    Example:
      odsbuild cache prune --older-than 30d --max-size 1G
    """
    store = Cache() if dry_run else _writable("prune it")
    limit = store.max_size if max_size is None else parse_size(max_size, "--max-size")
    age = None if older_than is None else _parse_age(older_than)
    removed = upkeep.prune(store.root, max_size=limit, older_than=age, dry_run=dry_run)
    _report_removal(store, removed, dry_run=dry_run, as_json=as_json)


@cache.command(short_help="Remove every entry.")
@json_option
def clear(as_json: bool) -> None:
    """Remove every entry. Files that odsbuild did not write stay, and so do the counters.

    \b
    Example:
      odsbuild cache clear
    """
    store = _writable("clear it")
    _report_removal(store, upkeep.clear(store.root), dry_run=False, as_json=as_json)
    if left := upkeep.stored_files(store.root):
        hint = "check the directory's permissions, and that no build is running"
        raise OdsbuildError(f"{count(len(left), 'file')} remain, such as {left[0].path}", hint=hint)


class RemovedJson(TypedDict):
    """A file that was removed from the cache."""

    key: str
    kind: str
    bytes: int


class RemovalJson(TypedDict):
    """What `cache prune --json` or `cache clear --json` prints."""

    dry_run: bool
    removed: list[RemovedJson]
    freed_bytes: int
    remaining_bytes: int


def _report_removal(store: Cache, removed: list[upkeep.StoredFile], *, dry_run: bool, as_json: bool) -> None:
    freed, gone = sum(file.size for file in removed), {file.path for file in removed}
    left = sum(file.size for file in upkeep.stored_files(store.root) if file.path not in gone)
    if as_json:
        files = [RemovedJson(key=file.key, kind=file.kind, bytes=file.size) for file in removed]
        print_json(RemovalJson(dry_run=dry_run, removed=files, freed_bytes=freed, remaining_bytes=left))
    else:
        verb = "Would remove" if dry_run else "Removed"
        click.echo(f"{verb} {count(len(removed), 'file')} ({size(freed)}), leaving {size(left)}.")


def _writable(purpose: str) -> Cache:
    store = Cache()
    if store.mode != "on":
        hint = "leave out --no-cache and --read-only-cache, and unset $ODSBUILD_CACHE"
        raise UsageError(f"the cache is {store.mode}, so odsbuild will not {purpose}", hint=hint)
    return store


def _parse_age(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower())
    if match is None:
        raise UsageError(
            f"--older-than is '{text}', which is not an age", hint="write it like 90s, 45m, 12h, 30d or 2w"
        )
    return float(match[1]) * _AGE_UNITS[match[2]]
