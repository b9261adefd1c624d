"""The body of `parse`, from an assembly format. Every failure returns a null type or attribute."""

from collections.abc import Sequence

from odsbuild.native.cpp import block, lines, quote
from odsbuild.native.defs.format import (
    ParamCustom,
    ParamElement,
    ParamGroup,
    ParamRef,
    Params,
    ParamVariable,
    Struct,
    bound_params,
)
from odsbuild.native.defs.model import ATTRIBUTE, AttrOrTypeDef
from odsbuild.native.defs.parameters import Param
from odsbuild.native.format_grammar import CppString, Literal
from odsbuild.native.format_lexer import PUNCTUATION_NAMES
from odsbuild.native.templates import substitute

_HERE = "odsParser.getCurrentLocation()"


def parser_body(definition: AttrOrTypeDef, elements: Sequence[ParamElement]) -> str:
    return _ParamParser(definition).body(elements)


def _slot(param: Param) -> str:
    """The FailureOr that holds a parameter. Snippets in .td files rely on this name."""
    return f"_result_{param.name}"


def _reject(condition: str, message: str, *, at: str = _HERE, suffix: str = "") -> str:
    return block(f"if ({condition})", _fail(message, at=at, suffix=suffix))


def _fail(message: str, *, at: str = _HERE, suffix: str = "") -> str:
    return lines(f"odsParser.emitError({at}, {quote(message)}){suffix};", "return {};")


def _literal_call(text: str, *, optional: bool = False) -> str:
    prefix = "odsParser.parseOptional" if optional else "odsParser.parse"
    return f"{prefix}{PUNCTUATION_NAMES[text]}()" if text in PUNCTUATION_NAMES else f"{prefix}Keyword({quote(text)})"


def _literal(text: str) -> str:
    return f"if ({_literal_call(text)}) return {{}};"


class _ParamParser:
    """A writer of the C++ that parses each element of one type's or attribute's format."""

    def __init__(self, definition: AttrOrTypeDef) -> None:
        self._definition = definition
        self._names = {"_parser": "odsParser", "_ctxt": "odsParser.getContext()", "_builder": "odsBuilder"}
        if definition.flavor is ATTRIBUTE:
            self._names["_type"] = "odsType"
        # A default may name the parameters that are declared before its own.
        self._scopes: dict[str, dict[str, str]] = {}
        earlier = self._names
        for param in definition.params:
            self._scopes[param.name] = earlier
            earlier = {**earlier, param.name: self._stored_value(param)}

    def body(self, elements: Sequence[ParamElement]) -> str:
        params = self._definition.params
        return lines(
            "::mlir::Builder odsBuilder(odsParser.getContext());",
            f"[[maybe_unused]] ::llvm::SMLoc odsLoc = {_HERE};",
            (f"::mlir::FailureOr<{param.storage_type}> {_slot(param)};" for param in params),
            (self._self_type(param) for param in params if param.is_self_type),
            self._sequence(elements),
            self._result(),
        )

    def _self_type(self, param: Param) -> str:
        take = block(
            "if (odsType)",
            f"auto odsSelfType = ::llvm::dyn_cast<{param.storage_type}>(odsType);",
            _reject("!odsSelfType", "invalid kind of type specified", at="odsLoc"),
            f"{_slot(param)} = odsSelfType;",
        )
        return lines(None if param.is_optional else _reject("!odsType", "expected a trailing type", at="odsLoc"), take)

    def _result(self) -> str:
        definition = self._definition
        arguments = ",\n    ".join(["odsParser.getContext()", *map(self._final_value, definition.params)])
        if definition.is_verified:
            return f"return odsParser.getChecked<{definition.class_name}>(odsLoc, {arguments});"
        return f"return {definition.class_name}::get({arguments});"

    def _stored_value(self, param: Param) -> str:
        if not param.is_optional:
            return f"(*{_slot(param)})"
        return f"({_slot(param)}.value_or({substitute(param.default, self._scopes[param.name])}))"

    def _final_value(self, param: Param) -> str:
        stored = self._stored_value(param)
        names = {**self._scopes[param.name], param.name: stored, "_self": stored}
        return f"{param.cpp_type}({substitute(param.from_storage, names)})"

    def _sequence(self, elements: Sequence[ParamElement]) -> str:
        return lines(map(self._element, elements))

    def _element(self, element: ParamElement) -> str:
        match element:
            case Literal(text):
                return _literal(text)
            case ParamVariable(param):
                return self._variable(param)
            case ParamCustom():
                return block("", self._custom(element))
            case Params():
                return self._params(bound_params(element))
            case Struct():
                return self._struct(element)
            case ParamGroup():
                return self._group(element)
        return ""

    def _variable(self, param: Param) -> str:
        call = substitute(param.parser, self._names) or f"::mlir::FieldParser<{param.storage_type}>::parse(odsParser)"
        owner = self._definition.record_name
        return lines(
            param.dialect_class and f"odsParser.getContext()->getOrLoadDialect<{param.dialect_class}>();",
            f"{_slot(param)} = {call};",
            _reject(
                f"::mlir::failed({_slot(param)})",
                f"failed to parse {owner} parameter '{param.name}' which is to be a `{param.cpp_type}`",
            ),
        )

    def _params(self, params: Sequence[Param]) -> str:
        steps = []
        for index, param in enumerate(params):
            steps.append(self._variable(param))
            rest = params[index + 1 :]
            if not rest:
                break
            may_end = all(later.is_optional for later in rest)
            comma = "if (odsParser.parseOptionalComma()) break;" if may_end else _literal(",")
            if param.is_optional:
                is_given = param.differs_from_default(f"(*{_slot(param)})", self._scopes[param.name])
                comma = block(f"if ({is_given})", comma)
            steps.append(comma)
        if any(param.is_optional for param in params):
            return block("do", steps, tail=" while (false);")
        return lines(steps)

    def _struct(self, struct: Struct) -> str:
        params = bound_params(struct)
        if not params:
            return ""
        key = _reject("odsParser.parseKeyword(&odsKey)", "expected a parameter name in struct")
        value = self._struct_value(struct)
        more = "::mlir::succeeded(odsParser.parseOptionalComma())"
        if all(param.is_optional for param in params):
            head = "for (bool odsMore = ::mlir::succeeded(odsParser.parseOptionalKeyword(&odsKey)); odsMore;)"
            loop = block(head, value, f"odsMore = {more};", block("if (odsMore)", key))
        elif any(param.is_optional for param in params):
            loop = lines(
                block("do", key, value, tail=f" while ({more});"),
                (
                    _reject(f"!odsSeen[{index}]", f"struct is missing required parameter: {param.name}")
                    for index, param in enumerate(params)
                    if not param.is_optional
                ),
            )
        else:
            head = f"for (unsigned odsCount = 0; odsCount < {len(params)}; ++odsCount)"
            loop = block(head, block("if (odsCount > 0)", _literal(",")), key, value)
        return block("", "::llvm::StringRef odsKey;", f"bool odsSeen[{len(params)}] = {{}};", loop)

    def _struct_value(self, struct: Struct) -> str:
        """C++ that parses one member of a `struct`, whose key is in `odsKey`."""
        cases = [
            block(
                f"if (odsKey == {quote(param.name)} && !odsSeen[{index}])",
                f"odsSeen[{index}] = true;",
                self._element(member),
            )
            for index, (member, param) in enumerate(zip(struct.members, bound_params(struct), strict=True))
        ]
        unknown = block("", _fail("duplicate or unknown struct parameter name: ", suffix=" << odsKey"))
        return lines(_literal("="), " else ".join([*cases, unknown]))

    def _custom_call(self, custom: ParamCustom) -> str:
        arguments = ", ".join(["odsParser", *map(self._custom_argument, custom.arguments)])
        return lines(
            f"[[maybe_unused]] ::llvm::SMLoc odsCustomLoc = {_HERE};",
            f"auto odsCustomResult = parse{custom.name}({arguments});",
        )

    def _custom_argument(self, argument: ParamVariable | ParamRef | CppString) -> str:
        match argument:
            case ParamVariable(param):
                return f"::mlir::detail::unwrapForCustomParse({_slot(param)})"
            case ParamRef(param):
                return f"*{_slot(param)}"
            case CppString(code):
                return substitute(code, self._names)

    def _custom(self, custom: ParamCustom) -> str:
        return lines(
            self._custom_call(custom),
            "if (::mlir::failed(odsCustomResult)) return {};",
            (
                _reject(
                    f"::mlir::failed({_slot(param)})",
                    f"custom parser failed to parse parameter '{param.name}'",
                    at="odsCustomLoc",
                )
                for param in bound_params(custom)
                if not param.is_optional
            ),
        )

    def _group(self, group: ParamGroup) -> str:
        guard = group.then[group.guard_index]
        match guard:
            case Literal(text):
                attempt, condition = "", f"::mlir::succeeded({_literal_call(text, optional=True)})"
            case ParamVariable(param):
                attempt, condition = self._variable(param), f"*{_slot(param)}"
            case _:
                assert isinstance(guard, ParamCustom)
                failed = "if (odsCustomResult.has_value() && ::mlir::failed(*odsCustomResult)) return {};"
                # It reads backwards, but MLIR 22 takes the first branch when the custom parser finds nothing.
                attempt, condition = lines(self._custom_call(guard), failed), "!odsCustomResult.has_value()"
        choice = block(f"if ({condition})", self._sequence(group.then[group.guard_index + 1 :]))
        if group.otherwise:
            choice += block(" else", self._sequence(group.otherwise))
        return block("", attempt, choice) if attempt else choice
