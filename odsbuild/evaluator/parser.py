"""The parser of statements. It carries each out as it is read, since what a name means depends on what came before."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from odsbuild.evaluator.cursor import END, is_name
from odsbuild.evaluator.definition import (
    Check,
    Class,
    Database,
    Definition,
    Field,
    Place,
    Template,
    TemplateParameter,
    described,
    located,
)
from odsbuild.evaluator.expansion import Defset, Entry, Expander, Loop, Multiclass, records_in
from odsbuild.evaluator.expressions import fit
from odsbuild.evaluator.limits import EvaluationError, OverLimitError
from odsbuild.evaluator.operators import dags, lists, numbers, strings
from odsbuild.evaluator.scopes import Scope
from odsbuild.evaluator.types import BIT, DAG, INT, STRING, BitsType, ListType, RecordType, Type, bits_type
from odsbuild.evaluator.value_parser import BODY_STARTS, ValueParser
from odsbuild.evaluator.values import BITS, UNSET, Def, Int, List, Term, Variable
from odsbuild.support.errors import did_you_mean
from odsbuild.syntax.lexer import Run
from odsbuild.syntax.source import LimitError

_IN_MULTICLASS = ("assert", "def", "defm", "defvar", "dump", "foreach", "if", "let")
_LET_MODES = ("append", "prepend")
_JOINS = {STRING: strings.STRCONCAT, DAG: dags.CON}


class _Let(NamedTuple):
    """One assignment to a field: in a body, or in a `let ... in`, which applies to every record inside."""

    name: str
    bits: list[int]
    value: Term
    place: Place
    mode: str = ""  # "append" or "prepend", if it keeps what the field holds


class Parser(ValueParser):
    """The parser of a whole input, which fills the database statement by statement."""

    def __init__(self, runs: list[Run]) -> None:
        super().__init__(runs)
        self._expander = Expander(self.database)
        self._multiclasses: dict[str, Multiclass] = {}
        self._multiclass: Multiclass | None = None
        self._loops: list[Loop] = []
        self._lets: list[_Let] = []
        self._statements: dict[str, Callable[[], None]] = {
            "assert": lambda: self._add(self._check()),
            "class": self._class,
            "def": self._def,
            "defm": self._defm,
            "defset": self._defset,
            "deftype": self._deftype,
            "defvar": self._defvar,
            "dump": lambda: self._add(self._check()),
            "foreach": self._foreach,
            "if": self._if,
            "let": self._let,
            "multiclass": self._define_multiclass,
        }

    def parse(self) -> Database:
        try:
            while self.peek() != END:
                self._statement()
        except EvaluationError as error:
            record = None if isinstance(error, OverLimitError) else self.resolver.record
            raise located(error, record.places[0] if record else self.place(self.at - 1)) from None
        except RecursionError:
            message, hint = "evaluation nests too deeply", "look for a runaway recursion"
            raise LimitError(message, *self.place(self.at - 1), hint=hint) from None
        return self.database

    def _statement(self) -> None:
        parse = self._statements.get(self.peek())
        if parse is None:
            raise self.unexpected(f"a statement ({', '.join(self._statements)})")
        self.descend()
        parse()
        self.ascend()

    def _block(self, what: str) -> None:
        """Parse one statement, or several in braces."""
        if self.accept("{"):
            while self.peek() in self._statements:
                self._statement()
            self.expect("}", f"to close the {what}")
        else:
            self._statement()

    @contextmanager
    def _scoped(self, record: Definition | None = None, template: Template | None = None) -> Iterator[Scope]:
        outer = self.scope
        self.scope = Scope(outer, record, template)
        yield self.scope
        self.scope = outer

    def _add(self, entry: Entry) -> None:
        into = self._multiclass.entries if self._multiclass else None
        if self._loops:
            self._loops[-1].entries.append(entry)
        elif isinstance(entry, Loop):
            self._expander.expand([entry], {}, into, final=into is None)
        elif into is not None:
            into.append(entry)
        elif isinstance(entry, Check):
            self.database.run_checks([entry])
        else:
            self._expander.complete(entry)

    def _refuse_inside(self, *, multiclass: bool, loop: bool) -> None:
        if multiclass and self._multiclass:
            raise self.error(f"a {self.peek()} cannot be inside a multiclass")
        if loop and self._loops:
            raise self.error(f"a {self.peek()} cannot be inside a foreach or an if")

    # Classes and records

    def _class(self) -> None:
        self._refuse_inside(multiclass=True, loop=True)
        self.at += 1
        place = self.place(self.at)
        name = self.name("the name of the class")
        cls = self.database.classes.get(name)
        if cls is None:
            cls = self.database.classes[name] = Class(name, place)
        elif cls.fields or cls.parents or cls.template.parameters:
            source, offset = cls.places[0]
            raise self.error(
                f"a second definition of the class '{name}'", self.at - 1, f"the first is at {source.where(offset)}"
            )
        if name in self.aliases:
            raise self.error(f"'{name}' is already a type alias", self.at - 1)
        cls.places = (place,)
        self.resolver.record = cls
        with self._scoped(cls, cls.template) as scope:
            self._parameters(cls.template)
            self._record_body(cls)
        self._warn_of_unused(cls.template, scope)
        self.resolver.record = None
        if cls.is_inherited and cls.parents:
            self.database.refresh_ancestors(cls)

    def _parameters(self, template: Template) -> None:
        if not self.accept("<"):
            return
        while True:
            start = self.at
            self.accept("field")
            declared, name = self._declaration()
            place = self.place(self.at - 1)
            default: Term = UNSET
            value_at = self.at + 1
            if self.accept("="):
                default = self.value(declared)
            fitted = fit(default, declared)
            if fitted is None:
                raise self.error(f"{declared} argument '{name}' cannot take {described(default)}", value_at)
            if name in template.parameters:
                raise self.error(f"there is already a template argument '{name}'", start)
            template.parameters[name] = TemplateParameter(Variable(template.prefix + name, declared), fitted, place)
            template.ordered.append(template.parameters[name])
            if not self.accept(","):
                break
        self.expect(">", "or ',' after a template argument")

    def _warn_of_unused(self, template: Template, scope: Scope) -> None:
        for name, parameter in template.parameters.items():
            if name not in scope.used:
                self.database.report("warning", f"'{template.name}' never uses its argument '{name}'", parameter.place)
                self.database.unused_arguments.add(self.database.messages[-1])

    def _declaration(self) -> tuple[Type, str]:
        declared = self.type()
        if self.peek() == "NAME":
            raise self.error("'NAME' is reserved")
        return declared, self.name("a name after the type")

    def _def(self) -> None:
        place = self.place(self.at + is_name(self.tokens[self.at + 1]))
        self.at += 1
        name = self._object_name(place)
        number = self.database.next_number()
        record = Definition(name or self.database.anonymous_name(), (place,), number, anonymous=name is None)
        self.resolver.record = record
        self._record_body(record)
        self.resolver.record = None
        self._add(record)

    def _object_name(self, place: Place) -> Term | None:
        if self.peek() in BODY_STARTS:
            return None
        name = self.value(STRING, as_name=True)
        if self._multiclass is not None and self._multiclass.template.own_name.name not in name.free:
            return self._prefixed(name)
        if name is not UNSET and name.type is not STRING:
            raise located(EvaluationError(f"a name must be a string, not {described(name)}"), place)
        return None if name is UNSET else name

    def _prefixed(self, name: Term) -> Term:
        if self._multiclass is None:
            return name
        return strings.STRCONCAT.apply([self._multiclass.template.own_name, name], STRING, self.resolver)

    def _record_body(self, record: Definition) -> None:
        with self._scoped(record):
            if self.accept(":"):
                self._bases([record])
            self._apply_lets(record)
            if self.accept(";"):
                return
            self.expect("{", "or ';'")
            while not self.accept("}"):
                self._body_item(record)
            self._refuse_semicolon()

    def _refuse_semicolon(self) -> None:
        if self.peek() == ";":
            raise self.error("a body in braces takes no ';' after it", hint="remove it")

    def _bases(self, entries: list[Entry]) -> None:
        while True:
            start = self.at
            cls = self.class_name()
            arguments = cls.template.bind(*self.arguments(cls.template, start))
            try:
                for record in records_in(entries):
                    self._expander.inherit(record, cls, arguments)
            except EvaluationError as error:
                raise located(error, self.place(start)) from None
            if not self.accept(","):
                return

    def _body_item(self, record: Definition) -> None:
        token = self.peek()
        if token == "let":
            self._let_field(record)
        elif token in ("assert", "dump"):
            record.checks.append(self._check())
        elif token == "defvar":
            self._defvar()
        else:
            self._declare_field(record)

    def _declare_field(self, record: Definition) -> None:
        may_stay_open = self.accept("field")
        declared, name = self._declaration()
        if name in self.scope.variables:
            raise self.error(f"'{name}' is already a defvar here", self.at - 1)
        place = self.place(self.at - 1)
        try:
            record.declare(name, Field(declared, place, may_stay_open), fit(UNSET, declared) or UNSET)
        except EvaluationError as error:
            raise located(error, place) from None
        if self.accept("="):
            value_place = self.place(self.at)
            self._assign(record, _Let(name, [], self.value(declared), place), value_place)
        self.expect(";", "after the declaration")

    def _let_field(self, record: Definition) -> None:
        self.at += 1
        mode, name, bits, place = self._let_target("{")
        expected = self._field_to_set(record, name, place).type
        value = self.value(bits_type(len(bits)) if bits and isinstance(expected, BitsType) else expected)
        self.expect(";", "after the let")
        self._assign(record, _Let(name, bits, value, place, mode), place)

    def _let_target(self, *range_starts: str) -> tuple[str, str, list[int], Place]:
        """The mode, the field, its bits and its place: all of an assignment up to the value."""
        # These two words are no keywords, so a field may be called either.
        mode = self.name("") if self.peek() in _LET_MODES and is_name(self.tokens[self.at + 1]) else ""
        place = self.place(self.at)
        name = self.name("the name of a field after 'let'")
        if mode and self.peek() in range_starts:
            raise self.error(f"let {mode} cannot set single bits", hint=f"drop '{mode}'")
        bits = self.ranges("}" if self.peek() == "{" else ">")[::-1] if self.peek() in range_starts else []
        self.expect("=", "in this let")
        return mode, name, bits, place

    def _field_to_set(self, record: Definition, name: str, place: Place) -> Field:
        if name not in record.fields:
            hint = did_you_mean(name, list(record.fields)) or "let changes a field; a new one needs a type"
            raise located(EvaluationError(f"'{record.name}' has no field '{name}'", hint), place)
        return record.fields[name]

    def _assign(self, record: Definition, let: _Let, error_place: Place) -> None:
        try:
            record.assign(let.name, let.bits, self._extended(record, let) if let.mode else let.value, let.place)
        except EvaluationError as error:
            raise located(error, error_place) from None

    def _extended(self, record: Definition, let: _Let) -> Term:
        """The field's value with that of a `let append` after it, or that of a `let prepend` before it."""
        declared, current = record.fields[let.name].type, record.values[let.name]
        join = lists.LISTCONCAT if isinstance(declared, ListType) else _JOINS.get(declared)
        if join is None:
            message = f"let {let.mode} needs a list, a string or a dag, but field '{let.name}' is of type {declared}"
            raise EvaluationError(message, f"drop '{let.mode}' to replace the value")
        if current is UNSET:
            return let.value
        added = fit(let.value, declared)
        if added is None or added is UNSET:
            raise EvaluationError(f"cannot {let.mode} {described(let.value)} to {declared} field '{let.name}'")
        # A list takes the type of its first part, which must not be narrower than the other's.
        parts = [part.convert(declared) or part for part in (current, added)]
        return join.apply(parts if let.mode == "append" else parts[::-1], declared, self.resolver)

    def _apply_lets(self, record: Definition) -> None:
        for let in self._lets:
            self._field_to_set(record, let.name, let.place)
            self._assign(record, let, let.place)

    def _check(self) -> Check:
        is_dump = self.peek() == "dump"
        place = self.place(self.at + (not is_dump))
        self.at += 1
        condition = None
        if not is_dump:
            condition = self.value()
            self.expect(",", "and a message after the condition")
        message = self.value()
        if is_dump and isinstance(message, Def):
            message = strings.REPR.apply([message], STRING, self.resolver)
        self.expect(";", "after the message")
        return Check(place, condition, message)

    # Names

    def _new_global(self, name: str) -> None:
        if self.find_global(name) is not None:
            raise self.error(f"'{name}' is already a def or a global variable", self.at - 1)

    def _defvar(self) -> None:
        self.at += 1
        name = self.name("the name of the variable")
        record = self.resolver.record
        if name in self.scope.variables or (record is not None and name in record.fields):
            raise self.error(f"'{name}' is already a field or a variable here", self.at - 1)
        is_global = self.scope.parent is None
        if is_global:
            self._new_global(name)
        self.expect("=", "after the name")
        value = self.value()
        self.expect(";", "after the value")
        (self.globals if is_global else self.scope.variables)[name] = value

    def _deftype(self) -> None:
        self.at += 1
        name = self.name("the name of the type")
        if name in self.aliases or name in self.database.classes:
            raise self.error(f"'{name}' is already a type", self.at - 1)
        self.expect("=", "after the name")
        start = self.at
        aliased = self.type()
        if isinstance(aliased, RecordType):
            raise self.error("deftype cannot name a class", start)
        self.aliases[name] = aliased
        self.expect(";", "after the type")

    def _defset(self) -> None:
        self._refuse_inside(multiclass=True, loop=False)
        self.at += 1
        start = self.at
        declared = self.type()
        if not isinstance(declared, ListType):
            raise self.error(f"a defset must be a list, not {declared}", start)
        name = self.name("the name of the defset")
        self._new_global(name)
        self.expect("=", "after the name")
        if self.peek() != "{":
            raise self.unexpected("'{'")
        self._expander.defsets.append(Defset(declared.element, []))
        self._block("defset")
        self.globals[name] = List(self._expander.defsets.pop().members, declared.element)

    # Statements that enclose others

    def _let(self) -> None:
        outer_count = len(self._lets)
        self.at += 1
        while True:
            mode, name, bits, place = self._let_target("<", "{")
            self._lets.append(_Let(name, bits, self.value(), place, mode))
            if not self.accept(","):
                break
        self.expect("in", "after the let")
        with self._scoped() if self.peek() == "{" else nullcontext():
            self._block("let")
        del self._lets[outer_count:]

    def _foreach(self) -> None:
        place = self.place(self.at)
        self.at += 1
        name = self.name("the name of the loop variable")
        self.expect("=", "after the loop variable")
        start = self.at
        items: Term = List([Int(number) for number in self.ranges("}")], INT) if self.peek() == "{" else self.value()
        if items is UNSET:
            raise self.error("foreach needs a list or a range, not ?", start)
        if not isinstance(items.type, ListType):
            items = List([Int(number) for number in self.range_piece(items)], INT)
        assert isinstance(items.type, ListType)
        self.expect("in", "after the list")
        self._loop(Loop(place, name, items, []), Variable(name, items.type.element))

    def _if(self) -> None:
        place = self.place(self.at)
        self.at += 1
        condition = self.value()
        self.expect("then", "after the condition")
        once, never = List([BITS[1]], BIT), List([], BIT)
        self._loop(Loop(place, None, numbers.IF.apply([condition, once, never], BIT.list, self.resolver), []))
        if self.accept("else"):
            self._loop(Loop(place, None, numbers.IF.apply([condition, never, once], BIT.list, self.resolver), []))

    def _loop(self, loop: Loop, variable: Variable | None = None) -> None:
        self._loops.append(loop)
        with self._scoped() as scope:
            scope.loop_variable = variable
            self._block("foreach" if variable else "if")
        self._add(self._loops.pop())

    # Multiclasses

    def _define_multiclass(self) -> None:
        self._refuse_inside(multiclass=True, loop=True)
        self.at += 1
        name = self.name("the name of the multiclass")
        if name in self._multiclasses:
            raise self.error(f"a second multiclass called '{name}'", self.at - 1, "rename one of them")
        multiclass = self._multiclass = self._multiclasses[name] = Multiclass(Template(name, "::"), [])
        self.in_multiclass = True
        with self._scoped(template=multiclass.template) as scope:
            self._parameters(multiclass.template)
            inherits = more = self.accept(":")
            while more:
                entries, bound = self._multiclass_reference(multiclass.template.own_name)
                self._expander.expand(entries.copy(), bound, multiclass.entries, final=False)
                more = self.accept(",")
            if not (inherits and self.accept(";")):
                self._multiclass_body()
        self._warn_of_unused(multiclass.template, scope)
        self._multiclass = None
        self.in_multiclass = False

    def _multiclass_body(self) -> None:
        self.expect("{", "to open the multiclass")
        if self.peek() == "}":
            raise self.error("a multiclass cannot be empty")
        while not self.accept("}"):
            if self.peek() not in _IN_MULTICLASS:
                raise self.unexpected(f"a statement that a multiclass may hold ({', '.join(_IN_MULTICLASS)})")
            self._statement()
        self._refuse_semicolon()

    def _multiclass_reference(self, name: Term) -> tuple[list[Entry], dict[str, Term]]:
        start = self.at
        multiclass = self._multiclasses.get(self.name("the name of a multiclass"))
        if multiclass is None:
            raise self.unknown("multiclass", start, list(self._multiclasses))
        template = multiclass.template
        return multiclass.entries, {**template.bind(*self.arguments(template, start)), template.own_name.name: name}

    def _defm(self) -> None:
        self.at += 1
        name = self._object_name(self.place(self.at))
        if name is None:
            name = self._prefixed(self.database.anonymous_name())
        self.expect(":", "after the name of the defm")
        final = self._multiclass is None and not self._loops
        made: list[Entry] = []
        while True:
            origin = self.place(self.at)
            entries, bound = self._multiclass_reference(name)
            self._expander.expand(entries, bound, made, final, origin)
            if not self.accept(","):
                break
            if self.peek() in self.database.classes:
                self._bases(made)
                break
        for entry in made:
            for record in records_in([entry]):
                self._apply_lets(record)
            self._add(entry)
        self.expect(";", "after the defm")
