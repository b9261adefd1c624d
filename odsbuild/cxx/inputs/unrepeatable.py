"""Finds in the preprocessor's output what makes a compile unrepeatable, however the source put it together."""

from __future__ import annotations

from odsbuild.cxx.text.regex import regex

# The values of __TIME__, and of __DATE__ or __TIMESTAMP__. They keep their quotes even inside another string.
_CLOCK = regex(rb'"(?:\d\d:\d\d:\d\d|(?:[A-Z][a-z]{2} ){1,2}[ \d]\d (?:\d\d:\d\d:\d\d )?\d{4})\\*"')
_STRING = regex(rb'(?m)^#.*|R"([^\s(]*)\((?s:(.*?))\)\1"|"((?:[^"\\\n]|\\.)*)"')
_ASSEMBLY = regex(
    rb"(?m)asm(?<![^\W_]asm)(?:__)?(?>(?:\s|\w*(?:volatile|inline|goto)_*|^#.*)*)"
    rb"\((?P<text>(?>(?:\s|%s)*))(?P<computed>\()?" % _STRING.pattern.removeprefix(b"(?m)").replace(rb"\1", rb"\2")
)
# What reads a file, and what could spell that: the assembler's own macros, and escapes by number or name.
_READS_FILE = regex(rb"\.(?i:incbin|include|macro|irp)|\\[0-7xuUoN]")


def reads_clock(preprocessed: bytes) -> bool:
    return _CLOCK.search(preprocessed) is not None


def unrepeatable_in(preprocessed: bytes) -> str:
    """Why the compile that preprocesses to this text may give another object next time, or nothing."""
    if reads_clock(preprocessed):
        return "time_macro"
    for found in _ASSEMBLY.finditer(preprocessed):
        if preprocessed.startswith(b"#", preprocessed.rfind(b"\n", 0, found.start()) + 1):
            continue  # a macro's definition
        text = b"".join(raw + plain for _, raw, plain in _STRING.findall(found["text"]))
        if found["computed"] or _READS_FILE.search(text):
            return "embedded_file"
    return ""
