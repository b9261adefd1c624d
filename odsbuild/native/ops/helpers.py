"""File-local C++ functions that ops share.

Each is named after its content, so its name does not depend on which other ops exist or where they are.
"""

from __future__ import annotations

from odsbuild.native.cpp import Code, block, lines
from odsbuild.support.hashing import digest_fields

FAILURE = "return ::mlir::failure();"
SUCCESS = "return ::mlir::success();"
LOGICAL_RESULT = "::llvm::LogicalResult"
EMIT_ERROR_TYPE = "::llvm::function_ref<::mlir::InFlightDiagnostic()>"


def fail_if(condition: str) -> str:
    return f"if ({condition})\n  {FAILURE}"


def check(call: str) -> str:
    """Pass on the failure of a call that returns a LogicalResult or a ParseResult."""
    return fail_if(f"::mlir::failed({call})")


class Helpers:
    """The helpers that one op needs, by name."""

    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}

    def define(self, purpose: str, parameters: str, *body: Code, template: str = "") -> str:
        """Add a function that returns a LogicalResult, and give its name."""
        text = lines(*body)
        name = f"ods{purpose}_{digest_fields(template, parameters, text)[:16]}"
        if name not in self.definitions:
            # The guard lets one translation unit include several generated files or shards.
            self.definitions[name] = lines(
                f"#ifndef ODS_HAS_{name}",
                f"#define ODS_HAS_{name}",
                f"template <{template}>" if template else None,
                block(f"static {LOGICAL_RESULT} {name}({parameters})", text),
                "#endif",
            )
        return name
