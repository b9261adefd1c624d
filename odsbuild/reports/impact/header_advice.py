"""The advice on hand-written headers that are dear to edit."""

from __future__ import annotations

import os

from odsbuild.reports.impact.advice import SEE_EXPLAIN, AdviceJson, AdviceList, QuotedLineJson, listed
from odsbuild.reports.impact.headers import includes_json
from odsbuild.reports.model.compile_index import CompileIndex
from odsbuild.reports.model.headers import DeclarationUse, HeaderUse
from odsbuild.support.files import read_bytes


def header_advice(index: CompileIndex, header: HeaderUse, first: DeclarationUse | None) -> list[AdviceJson]:
    """`first` is the declaration that costs most. The advice is on all the files that read the header."""
    advice, name = AdviceList(index, header.readers), os.path.basename(header.path)
    if header.whole:
        advice.add(
            "whole_header", header.whole, f"{advice.files_that(header.whole, 'depend')} on all of it", SEE_EXPLAIN
        )
    if first and (users := first.compiles & advice.left):
        place = first.place
        content = (read_bytes(place.file) or b"").decode(errors="replace").split("\n")
        # A template's head may stand above its name.
        head = list(enumerate(content, 1))[place.line - 1 : place.line + 2] or [(place.line, "")]
        number, text = next((row for row in head if listed([place.name]) in row[1]), head[0])
        line = _quote(place.file, number, text.strip(), place.name)
        finding = f"{advice.files_that(users, 'use')} {listed([place.name])}"
        if first.has_movable_body and len(index.objects(users)) > 1:
            remedy = "Define it in a .cpp file. Then an edit to its body compiles that file alone."
            advice.add("inline_body", users, f"{finding}, whose body is in the header", remedy, [line])
        else:
            advice.add("used", users, finding, "", [line])
    if users := header.users & advice.left:
        advice.add("used", users, f"{advice.files_that(users, 'use')} only other declarations")
    if includes := includes_json(index, header):
        sources = {each.source for each in index.compiles}
        passing = [each for each in includes if each["file"] not in sources]
        finding = f"{name} is read by {advice.file_count(header.readers)}"
        if passing:
            count = passing[0]["objects"]
            share = "" if count == len(index.objects(header.readers)) else f" {count:,} of them"
            finding += f",{share} through {os.path.basename(passing[0]['file'])}"
        needing = set(index.objects(header.users | header.needing))
        remedy = ""
        if idle := sum(each not in needing for each in index.objects(header.readers)):
            finding += f"; {idle:,} use{'s' * (idle == 1)} none of it"
            remedy = "Include it only where it is used. Elsewhere an edit costs a skip, and a new #include a compile."
        lines = [_quote(each["file"], each["line"], each["text"], name) for each in passing or includes]
        advice.add("included", advice.left, finding, remedy, lines)
    return advice.items


def _quote(path: str, line: int, text: str, name: str) -> QuotedLineJson:
    return {"file": path, "line": line, "text": text, "name": name, "declarations": []}
