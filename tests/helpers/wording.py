"""Comparing one of our diagnostics with what an LLVM tool printed for the same input."""

import re

RUN_LENGTH = 4


def _words(text):
    return re.findall(r"\w+(?:-\w+)*", text.lower())


def _runs(text):
    words = _words(text)
    return {tuple(words[start : start + RUN_LENGTH]) for start in range(len(words) - RUN_LENGTH + 1)}


def _sentences(printed):
    """The headlines, notes and hints of a diagnostic, without locations and quoted source."""
    return "\n".join(re.findall(r"\b(?:error|warning|note|hint): (.*)", printed))


def shared_phrases(ours, theirs, quoted=""):
    """The runs of RUN_LENGTH words that are in both diagnostics.

    Both may cite the same code, so a run does not count if all but one of its words are numbers or are in `quoted`.
    """
    assert _sentences(ours) and _sentences(theirs)
    code = set(_words(quoted))
    shared = _runs(_sentences(ours)) & _runs(_sentences(theirs))
    return {" ".join(run) for run in shared if sum(not (word in code or word.isdigit()) for word in run) > 1}


def format_caret(printed):
    """The line of an assemblyFormat that a diagnostic of either tool quotes, and the column of its caret."""
    quoted = re.search(r"^(?:error: .*|in its assemblyFormat:)\n(.*)\n( *)\^", printed, re.MULTILINE)
    return quoted and (quoted[1], len(quoted[2]))
