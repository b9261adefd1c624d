"""Turns an exception in an emitter into a message that names the emitter, the record and the line."""

from __future__ import annotations

import linecache
import traceback
from types import FrameType

from odsbuild.emitters.visible_records import UndeclaredReadError
from odsbuild.evaluator.definition import printable
from odsbuild.evaluator.records import Record, RecordError
from odsbuild.support.errors import OdsbuildError

_MOST_FRAMES = 8


def load_failure(error: BaseException, plugin: str, own_files: set[str]) -> OdsbuildError:
    frames = _own_frames(error, own_files)
    summary = _summary(error)
    if isinstance(error, SyntaxError) and error.filename in own_files and error.lineno:
        frames.append((error.filename, error.lineno, "<module>"))
        summary = f"{type(error).__name__}: {error.msg}"
    where = "{}:{}".format(*frames[-1]) if frames else plugin
    message = f"cannot load the emitters of {plugin}: {summary}"
    return OdsbuildError(message, where=where, details=_trace(frames), hint=getattr(error, "hint", ""))


def run_failure(
    error: BaseException, emitter: str, record: Record | None, own_files: set[str], input_path: str
) -> OdsbuildError:
    """`record` is the one whose piece was under way, if any was."""
    frames = _own_frames(error, own_files)
    record = record or _record_in_hand(error, own_files)
    if isinstance(error, OdsbuildError):
        about = record or (error.record if isinstance(error, RecordError) else None)
        note = f"  in the emitter '{emitter}'" + (f", on record '{_name(about)}'" if about else "")
        where = input_path if error.where == "odsbuild" else error.where
        details = "\n".join(filter(None, (error.details, note)))
        return OdsbuildError(error.message, where=where, details=details, hint=error.hint)
    hint = error.hint if isinstance(error, UndeclaredReadError) else ""
    if record is None:
        where = "{}:{}".format(*frames[-1]) if frames else input_path
        message = f"the emitter '{emitter}' failed: {_summary(error)}"
        return OdsbuildError(message, where=where, details=_trace(frames), hint=hint)
    failure = RecordError(
        f"the emitter '{emitter}' failed on record '{_name(record)}': {_summary(error)}", record, hint=hint
    )
    failure.details += f"\n{_trace(frames)}".rstrip()
    return failure


def _name(record: Record) -> str:
    return printable(record.definition.name)


def _summary(error: BaseException) -> str:
    if isinstance(error, UndeclaredReadError):
        return str(error)
    return traceback.format_exception_only(error)[-1].strip()


def _own_frames(error: BaseException, own_files: set[str]) -> list[tuple[str, int, str]]:
    frames = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in _walk(error)]
    return [frame for frame in frames if frame[0] in own_files][-_MOST_FRAMES:]


def _record_in_hand(error: BaseException, own_files: set[str]) -> Record | None:
    """The record in a variable of the innermost function of the emitter that has one."""
    for frame, _ in reversed(_walk(error)):
        if frame.f_code.co_filename in own_files:
            for value in frame.f_locals.values():
                if isinstance(value, Record):
                    return value
    return None


def _walk(error: BaseException) -> list[tuple[FrameType, int]]:
    return list(traceback.walk_tb(error.__traceback__))


def _trace(frames: list[tuple[str, int, str]]) -> str:
    linecache.checkcache()
    return "\n".join(
        f"  {path}:{line}, in {name}\n    {linecache.getline(path, line).strip()}" for path, line, name in frames
    )
