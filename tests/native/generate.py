"""Running one native emitter in this process."""

from functools import lru_cache
from pathlib import Path

from odsbuild.backends.native.registry import load_emitter
from odsbuild.backends.python.context import Context
from odsbuild.backends.python.pieces import Pieces
from odsbuild.backends.python.view import EmitterView
from odsbuild.cache.store import Cache
from odsbuild.tablegen.evaluate import load_records

_load = lru_cache(maxsize=1)(load_records)


def generate(mlir, source, generator, *flags):
    emitter = load_emitter(generator)
    view = EmitterView(_load(source, mlir.include_dirs).database, locations=False)
    return emitter.function(Context(emitter, view, Path(source).name, flags, Pieces(Cache(mode="off"), "")))
