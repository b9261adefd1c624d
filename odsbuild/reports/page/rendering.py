"""Puts the page's data, its style and its script in one file.

Nothing of the project is ever written as markup. It goes in as JSON, and the script makes text nodes of it. The page's
content security policy allows that one script and that one style, and no request at all.
"""

from __future__ import annotations

import base64
import hashlib
import json
from importlib.resources import files
from string import Template

from odsbuild.reports.page.contents import PageJson

_SCRIPTS = ("elements.js", "steps.js", "timeline.js", "search.js", "summary.js", "page.js")


def render(contents: PageJson) -> bytes:
    style, script = _read("page.css"), "\n".join(map(_read, _SCRIPTS))
    # With no `<`, nothing in it can end the element that holds it.
    data = json.dumps(contents, separators=(",", ":")).replace("<", "\\u003c")
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    return Template(_read("page.html")).substitute(policy=policy, style=style, script=script, data=data).encode()


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
