"""`parse` and `print`: generated from an assembly format, or declared for the op to define."""

from __future__ import annotations

from odsbuild.native.cpp import CppClass, Method, Parameter
from odsbuild.native.ops.format.ambiguity import check_ambiguity, check_oilists
from odsbuild.native.ops.format.grammar import read_format
from odsbuild.native.ops.format.parser import parser_body
from odsbuild.native.ops.format.printer import printer_body
from odsbuild.native.ops.format.resolution import resolve
from odsbuild.native.ops.helpers import Helpers
from odsbuild.native.ops.members import add_unique
from odsbuild.native.ops.model import Op
from odsbuild.native.ops.properties import from_parsed_dictionary


def add_assembly_methods(op: Op, cls: CppClass, helpers: Helpers, *, types_are_known: bool) -> None:
    parse = print_ = None
    if op.assembly_format is not None:
        format = read_format(op, op.assembly_format)
        check_ambiguity(format)
        resolution = resolve(op, format, types_are_known=types_are_known)
        check_oilists(format)
        parse, print_ = parser_body(op, format, resolution, helpers), printer_body(op, format)
        if format.has_prop_dict:
            add_unique(cls, from_parsed_dictionary(op, format.bound, helpers))
    else:
        add_unique(cls, from_parsed_dictionary(op, (), helpers))
        if not op.hooks.custom_format:
            return
    parameters = [Parameter("::mlir::OpAsmParser &", "parser"), Parameter("::mlir::OperationState &", "result")]
    add_unique(
        cls,
        Method("::mlir::ParseResult", "parse", parameters, parse, static=True),
        Method("void", "print", [Parameter("::mlir::OpAsmPrinter &", "_odsPrinter")], print_),
    )
