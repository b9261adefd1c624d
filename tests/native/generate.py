"""Running one native emitter in this process, and the tools that judge its output."""

import re
import subprocess
from functools import lru_cache
from pathlib import Path

from odsbuild.cache.store import Cache
from odsbuild.emitters.context import Context
from odsbuild.emitters.pieces import PieceCache
from odsbuild.emitters.visible_records import VisibleRecords
from odsbuild.evaluator.evaluate import load_records
from odsbuild.native.registry import load_emitter

_load = lru_cache(maxsize=1)(load_records)


def cases(text):
    """Input -> expected message, from lines of input. An indented line is the message for the input above it."""
    return dict(re.findall(r"^(\S.*)\n(?: +(.*)\n)?", text, re.MULTILINE))


def generate(mlir, source, generator, *flags):
    emitter = load_emitter(generator)
    view = VisibleRecords(_load(source, mlir.include_dirs).database, locations=False)
    return emitter.function(
        Context(emitter, view, Path(source).name, flags, PieceCache(Cache(mode="off"), None, set()))
    )


def tblgen(mlir, source, *flags):
    return subprocess.run(
        [mlir.tblgen, *flags, *(f"-I{path}" for path in mlir.include_dirs), source], capture_output=True
    )


def compile_errors(compiler, root, overlay, unit):
    command = [
        compiler,
        "-std=c++17",
        "-fsyntax-only",
        "-w",
        "-ferror-limit=0",
        f"-I{overlay}",
        f"-I{root}",
        "-xc++",
        "-",
    ]
    return set(re.findall(r"error: (.*)", subprocess.run(command, input=unit, capture_output=True, text=True).stderr))
