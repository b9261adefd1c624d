"""Describes an interface as lines of text, so that "has at least what the release had" is a comparison of sets."""

import json
import re

from tests.compatibility.storage import opened
from tests.helpers.projects import run

# Other keys are data: paths, digests, and the names of records and of a tool's options.
FIELD = re.compile(r"(?![0-9a-f]{32}$)!?[a-z][a-z_]*([ .][a-z_]+)*")
# What a new run stores, and the steps that it gives Ninja, are odsbuild's own business.
INTERNAL = re.compile(
    r"stored "
    r"|json \(cache stats\) \.(kinds\.(?!output\b)|counters\.(cxx|generate)\.)"
    r"|json \(cache stats\) \.cxx\.(bases|without_base|not_split|fallbacks|not_stored)\."
    r"|ninja (rule |variable odsbuild_(step|dollar)$)"
)
TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def shape(value, path):
    """The JSON type at each path. An array of mixed types is a tuple, whose positions count."""
    yield f"{path}: {TYPES.get(type(value), 'null')}"
    if isinstance(value, dict):
        for key, item in value.items():
            is_field = FIELD.fullmatch(key) and not path.endswith(".options")
            yield from shape(item, f"{path}.{key if is_field else '*'}")
    elif isinstance(value, list):
        is_tuple = len({TYPES.get(type(item)) for item in value}) > 1
        for position, item in enumerate(value):
            yield from shape(item, f"{path}[{position if is_tuple else ''}]")


def stored_shapes(root):
    for path in root.rglob("*"):
        label, payload = opened(path.read_bytes()) if path.is_file() else (None, b"")
        if label and payload.startswith(b'{"'):
            yield from shape(json.loads(payload), f"stored ({re.sub(r' [0-9a-f]{32}$', '', label)}) ")


def command_line(*command):
    """The options, their choices and the subcommands that `--help` lists."""
    text, name = run([*command, "--help"]).text, " ".join(command)
    yield f"command {name}"
    for options, value in re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)([ =][A-Z\[]\S*)?", text, re.MULTILINE):
        for option in options.split(", "):
            yield f"command {name} {option}{' VALUE' if value else ''}"
            if choices := re.fullmatch(r" \[(.*)\]", value):
                yield from (f"command {name} {option} {choice}" for choice in choices[1].split("|"))
    for subcommand in re.findall(r"^  ([a-z][\w-]*)  ", text.partition("\nCommands:")[2], re.MULTILINE):
        yield from command_line(*command, subcommand)


def ninja_names(manifest):
    text = manifest.read_text()
    yield from (f"ninja rule {name}" for name in re.findall(r"^rule (\w+)", text, re.MULTILINE))
    yield from (f"ninja variable {name}" for name in re.findall(r"^(odsbuild\w*) =", text, re.MULTILINE))
    yield from (f"ninja target {name}" for name in re.findall(r"^build (\w+): phony", text, re.MULTILINE))


def listed(text):
    """The facts in a file that has one a line, with `#` before a comment."""
    return {re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()} - {""}


def missing(released, today):
    """The released facts that no longer hold. A field that was only seen as null may have any type."""
    fields = {f"{fact.rpartition(': ')[0]}: null" for fact in today}
    return sorted(set(released) - set(today) - fields)


def complaints(released, retired, today):
    """Each promise that is broken without being retired, and each retirement that is not one."""
    gone = set(missing(released, today))
    return [
        *(f"lost: {fact}" for fact in sorted(gone - retired) if not INTERNAL.match(fact)),
        *(f"retired, but never released: {fact}" for fact in sorted(retired - released)),
        *(f"retired, but still there: {fact}" for fact in sorted((retired & released) - gone)),
    ]
