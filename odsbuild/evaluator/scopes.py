"""The names in reach at one point of the input, apart from the global ones."""

from __future__ import annotations

from odsbuild.evaluator.definition import Definition, Template
from odsbuild.evaluator.values import Term, Variable


class Scope:
    """One level of names: `defvar`s and loop variables, a record's fields, or a template's arguments."""

    __slots__ = ("loop_variable", "parent", "record", "template", "used", "variables")

    def __init__(
        self, parent: Scope | None, record: Definition | None = None, template: Template | None = None
    ) -> None:
        self.parent = parent
        self.record = record
        self.template = template
        self.variables: dict[str, Term] = {}
        self.loop_variable: Variable | None = None
        self.used: set[str] = set()  # of the template's arguments

    def find(self, name: str) -> Term | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.variables:
                return scope.variables[name]
            if scope.record is not None and name in scope.record.fields:
                return Variable(name, scope.record.fields[name].type)
            if scope.template is not None:
                if name in scope.template.parameters:
                    scope.used.add(name)
                    return scope.template.parameters[name].variable
                if name == "NAME":
                    return scope.template.own_name
            if scope.loop_variable is not None and name == scope.loop_variable.name:
                return scope.loop_variable
            scope = scope.parent
        return None

    def names(self) -> list[str]:
        names: list[str] = []
        scope: Scope | None = self
        while scope is not None:
            names += scope.variables
            names += scope.record.fields if scope.record else ()
            names += scope.template.parameters if scope.template else ()
            names += scope.loop_variable.free if scope.loop_variable else ()
            scope = scope.parent
        return names
