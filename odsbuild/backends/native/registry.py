"""The generators that the native backend implements. Any other generator goes to the tool."""

from importlib import import_module
from typing import Any

# The MLIR release whose C++ API the emitters target.
MLIR_MAJOR_VERSION = 22

# Generator -> (module in this package, function). Names, so that asking costs no import.
EMITTERS = {
    "gen-op-decls": ("ops.emit", "op_decls"),
    "gen-op-defs": ("ops.emit", "op_defs"),
    "gen-typedef-decls": ("defs.emit", "typedef_decls"),
    "gen-typedef-defs": ("defs.emit", "typedef_defs"),
    "gen-attrdef-decls": ("defs.emit", "attrdef_decls"),
    "gen-attrdef-defs": ("defs.emit", "attrdef_defs"),
    "gen-dialect-decls": ("dialect", "dialect_decls"),
    "gen-dialect-defs": ("dialect", "dialect_defs"),
}


def load_emitter(generator: str) -> Any:
    """The emitter of a generator in EMITTERS."""
    module, name = EMITTERS[generator]
    return getattr(import_module(f"{__package__}.{module}"), name)
