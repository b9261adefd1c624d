"""The order in which a compiler instantiates what a text asks for, read from GCC's call graph or Clang's time trace.

A file has code of its own between any two steps of that work. So the text ends with `MARKS`, which stand for that
code, and an instance keeps its place only if it keeps its order among the others and follows the same mark.
"""

from __future__ import annotations

import marshal
import os
import re

from odsbuild.cxx.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    # What tells it from the others, its name in C++, and whether it is a function.
    Instance = tuple[str, str, bool]

# GCC goes breadth first, so each depth has a mark. Tables, static members and virtual functions come after all that.
MARKS = b"""
template <int odsbuild_depth> struct odsbuild_mark {
  static int odsbuild_member;
  virtual void odsbuild_virtual() {}
  static void odsbuild_step() { odsbuild_mark<odsbuild_depth - 1>::odsbuild_step(); odsbuild_mark(); }
};
template <int odsbuild_depth> int odsbuild_mark<odsbuild_depth>::odsbuild_member;
template <> struct odsbuild_mark<0> { static void odsbuild_step() {} };
inline void odsbuild_mark_start() { odsbuild_mark<20>::odsbuild_step(); }
"""
_MARK, _STEP = "odsbuild_mark", "odsbuild_step"
_INLINED = "always_inline"
_NODE = regex(r"\n(\S.*)/\d+ \((.*)\)(?: @\w+)?\n  Type: (?:variable|(function) definition)")
_EVENT = regex(
    rb'"ts":(\d+),"ph":"X","dur":\d+,"name":"(?:PerformPendingInstantiations"|(?:InstantiateFunction|EvaluateAsInitializer)"'
    rb',"args":\{"detail":"(.*?)"(?:,"file":"(.*?)","line":(\d+))?\}\})'
)
_PLACE = regex(r" at [^()]*:\d+:\d+\)")
_ARGUMENTS = regex(r"<[^<>]*>")
_OWN_NAME = regex(r"(\w+)(?:\((?![*&])|$)")
# A symbol need not spell these out.
_UNSPELLED = regex(r"\b(?:operator|decltype|allocator|basic_\w+|string)\b")
_CAPITALISED = regex(r"\b[A-Z]\w+")
# It has a number in place of an enumerator's name, or an expression in place of a value.
_HAS_VALUE = regex(r"L[NS\d]|X")


def in_graph(graph: str) -> list[Instance]:
    """All of GCC's functions and variables. Most are told by their symbols."""
    table = graph[: graph.find("\nRemoving unused symbols:")]
    return [(symbol, name, bool(kind)) for symbol, name, kind in reversed(_NODE.findall(table))]


def in_trace(trace: bytes, texts_of: Callable[[str], list[list[bytes]]]) -> list[Instance]:
    """Those that Clang put off until the end of the text. It emits any other where it is first needed.

    `texts_of` gives the lines of each visit to a file, preprocessed.
    """
    found: list[Instance] = []
    end = trace.rfind(b'"name":"PerformPendingInstantiations"')
    # Each event is listed after those inside it.
    events = _EVENT.findall(trace, 0, trace.find(b"}", end))
    first, outer = int(events.pop()[0]) if events else 0, float("inf")
    for start, detail, path, line in reversed(events):
        if first <= int(start) <= outer and detail:
            outer, name = int(start), _PLACE.sub(")", detail.decode("latin-1"))
            signature = _signature(name, texts_of(os.fsdecode(path)), int(line) - 1) if line else ""
            found.append((f"{name}\n{signature}", name, True))
    return found[::-1]


def _signature(name: str, texts: list[list[bytes]], at: int) -> str:
    """What tells a function from its overloads. Unlike a line's number, it outlasts an edit elsewhere."""
    lines = next((each for each in texts if b"".join(each[at : at + 1]).strip()), [])
    above, text = (b"\n".join(part).decode("latin-1") for part in (lines[max(at - 2, 0) : at], lines[at : at + 9]))
    own = "operator" if "operator" in name else "".join(_own_name(name))
    if not lines or (b"}" in lines[at] and re.match(rf".*\b{own}\b.*\}}.*\b{own}\b[^;{{}}\n]*\{{", text)):
        return os.urandom(8).hex()  # If two are on one line, no version can vouch for another.
    return _INLINED * (_INLINED in above) + "".join(text.partition("{")[0].split())


def _own_name(name: str) -> list[str]:
    """A word that its symbol surely has, if there is one."""
    count = 1
    while count:
        name, count = _ARGUMENTS.subn("", name)
    return [] if _UNSPELLED.search(name) else _OWN_NAME.findall(name)[:1]


def packed(instances: list[Instance]) -> bytes:
    """Empty if the compiler did not tell."""
    # That version writes equal values as equal bytes.
    return marshal.dumps(instances, 2) if any(_STEP in name for _, name, _ in instances) else b""


def compare(before: bytes, after: bytes) -> tuple[list[Instance], list[Instance]]:
    """Those that came, went or moved, and the late ones: the functions for whose depth there is no mark."""
    from difflib import SequenceMatcher

    versions: list[list[Instance]] = [marshal.loads(before), marshal.loads(after)]
    places: list[list[tuple[str, str]]] = [[], []]
    late: dict[Instance, None] = {}
    for instances, placed in zip(versions, places, strict=True):
        mark = ""
        for key, name, _ in instances:
            mark = key if _MARK in name else mark
            placed.append((mark, key))
        last = max(at for at, (_, name, _) in enumerate(instances) if _STEP in name)
        late |= dict.fromkeys(each for each in instances[last:] if each[2] and _MARK not in each[1])
    moved: dict[Instance, None] = {}
    for change, start, end, new_start, new_end in SequenceMatcher(None, places[0], places[1], False).get_opcodes():
        if change != "equal":
            moved |= dict.fromkeys([*versions[0][start:end], *versions[1][new_start:new_end]])
    return [each for each in moved if _MARK not in each[1]], list(late)


def may_be_among(instance: Instance, symbols: set[str]) -> bool:
    """Whether an unoptimised object with those symbols may hold its code."""
    key, name, _ = instance
    if key.startswith("_Z") and key != name:
        return key in symbols
    if _INLINED in key:
        return bool(symbols)
    own = _own_name(name)
    # GCC's name also has a type and the names of a template's parameters.
    arguments = _CAPITALISED.findall(name) if "\n" in key else []
    return any(
        all(word in symbol for word in own) and (all(word in symbol for word in arguments) or _HAS_VALUE.search(symbol))
        for symbol in symbols
    )
