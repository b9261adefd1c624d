"""What llvm-tblgen and the evaluator each make of a file, in forms that can be compared."""

import json
import re
import subprocess
from typing import NamedTuple

from odsbuild.api import TableGenError, load_records
from odsbuild.evaluator.printing import json_document


class Verdict(NamedTuple):
    """`records` is None for a rejected input. `line` is that of the first error, if it has one."""

    records: dict | None
    line: int | None = None
    printed: str = ""
    crashed: bool = False


def _without_locations(document):
    """Equal instantiations share an anonymous record, and either of them may give it its location."""
    for name, record in document.items():
        if not name.startswith("!") and record["!anonymous"]:
            del record["!locs"]
    return document


def theirs(llvm_tblgen, path, include_dirs=()):
    command = [llvm_tblgen, "--dump-json", str(path), *(f"-I{directory}" for directory in include_dirs)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    if done.returncode == 0:
        return Verdict(_without_locations(json.loads(done.stdout)), printed=done.stderr)
    error = re.search(r"^(?:.*?:(\d+):\d+: )?error: ", done.stderr, re.MULTILINE)
    return Verdict(None, int(error[1]) if error and error[1] else None, done.stderr, crashed=done.returncode < 0)


def ours(path, include_dirs=()):
    try:
        database = load_records(path, include_dirs).database
    except TableGenError as error:
        return Verdict(None, error.source.line(error.offset), str(error))
    document = _without_locations(json_document(database, database.defs.values()))
    return Verdict(document, printed="\n".join(database.messages))


def disagreement(expected, found):
    """Empty if there is none. Where llvm-tblgen crashes, or gives no line, there is less to agree with."""
    if expected.crashed:
        return ""
    if expected.records is None or found.records is None:
        agree = expected.records is found.records and expected.line in (None, found.line)
        return "" if agree else f"llvm-tblgen: {expected.printed or 'accepted'}\nours: {found.printed or 'accepted'}"
    for name in sorted({*expected.records, *found.records}, reverse=True):
        wanted, got = expected.records.get(name), found.records.get(name)
        if wanted != got and isinstance(wanted, dict) and isinstance(got, dict):
            field = next(field for field in {**wanted, **got} if wanted.get(field, ()) != got.get(field, ()))
            return f"{name}.{field}\nllvm-tblgen: {wanted.get(field)}\nours: {got.get(field)}"
        if wanted != got:
            return f"only one of the two has {name}"
    return ""
