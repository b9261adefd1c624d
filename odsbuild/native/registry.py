"""The generators that the native backend implements. Any other generator goes to the tool."""

from __future__ import annotations

from odsbuild.support.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.emitters.context import Emitter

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


def load_emitter(generator: str) -> Emitter:
    """The emitter of a generator in EMITTERS."""
    from importlib import import_module

    module, name = EMITTERS[generator]
    emitter: Emitter = getattr(import_module(f"{__package__}.{module}"), name)
    return emitter


def version_refusal(version: int, *, where: str) -> UsageError | None:
    """The error for a project whose MLIR the native backend cannot serve, or None.

    `version` is the major version of the project's tblgen, or 0 if it does not tell.
    """
    if version == MLIR_MAJOR_VERSION:
        return None
    found = f"MLIR {version}" if version else "an MLIR whose version is unknown"
    message = f"the native backend writes C++ for MLIR {MLIR_MAJOR_VERSION}, but the project uses {found}"
    return UsageError(message, where=where, hint='use backend = "tblgen"')
