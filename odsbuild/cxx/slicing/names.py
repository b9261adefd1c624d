"""The names in preprocessed code, by how C++ may look each one up."""

from __future__ import annotations

import re
from contextlib import suppress
from operator import itemgetter

from odsbuild.cxx.slicing.library import with_types
from odsbuild.cxx.slicing.triggers import ANY_CONVERSION
from odsbuild.cxx.text.outline import UnbalancedError, closing
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import ALIAS, TYPE, VARIABLE, DeclarationShape, outside_brackets, without_member_names
from odsbuild.cxx.text.words import KEYWORDS, LEAD_EXPRESSIONS, words

# The location in a call that only reports it. It is in the object only if the file's name is too.
_FILE = r"(?:__odsbuild_file__|\x02++|__builtin_FILE\s*+\(\s*+\))"
_ASSERTION = regex(
    rf"(?:__assert_fail|llvm_unreachable_internal)\s*+\(\s*+\x02[\x02\s]*+,\s*+"
    rf"({_FILE}\s*+,\s*+(?:\d++|__builtin_LINE\s*+\(\s*+\)))"
)

_NOT_A_TYPE = "|".join(sorted(LEAD_EXPRESSIONS | words("goto friend extern using operator")))
_ARGUMENT = r"[^<>;(){}|&?]{1,200}+"
_ARGUMENTS = rf"<(?!<)(?>(?:{_ARGUMENT}|<(?>(?:{_ARGUMENT}|<{_ARGUMENT}>){{0,16}})>){{0,16}})>"
_TYPE_PART = rf"(?:(?!(?:{_NOT_A_TYPE})\b)[A-Za-z_]\w*+|::|{_ARGUMENTS}|\[\[[\w:]*+\]\])\s*+"
# `a * b(c)` may be a product, unless what follows can only be a function's parameters.
_PARAMETERS = (
    rf"(?:[^;(){{}}]*+\)\s*+(?:const|override|final|\{{)|(?:int|bool|unsigned|void)[,)]"
    rf"|[^;(){{}}]{{0,200}}?\b(?!{_NOT_A_TYPE})\w++\s++(?!{_NOT_A_TYPE})\w++\s*+[,)])"
)
# By the same test, `a<b> f(c)` may be two comparisons.
_COMPARISONS = rf"(?:(?>(?:\w*+\s*+::\s*+)*)\w++\s*+{_ARGUMENTS}\s*+){{1,16}}\w++\((?!{_PARAMETERS})"
# A statement that starts with a type and a name. Within a class or a function, that declares no free function.
# The look ahead only rules out most other statements quickly.
_DECLARATOR = regex(
    rf"([;{{}}](?=[\w\s:*&\[\]]*+[<(])\s*+(?:\w++:\s)?\s*+(?!{_COMPARISONS})(?:{_TYPE_PART}){{1,16}}?"
    rf"(?:(?<=[\w>]\s)|[*&]\s*+(?=\w++\({_PARAMETERS})))\w++(?=\()"
)
# In a function's body, such a statement declares a member of the namespace around it.
_PROTOTYPE = regex(rf"[;{{}}]\s*+(?:extern\b|(?:{_TYPE_PART}|[*&]\s*+){{1,16}}?(?<=[\s*&])\w++\((?:\)|{_PARAMETERS}))")
_TEMPLATE_CONVERSION = regex(r"operator\s++(?:const\s++)?(\w++)[\s&*]*+\(")
_UNQUALIFIED_CALL = regex(r"(?<![\w:])([A-Za-z_]\w*+)(?=\s*+(?:<[^;(){}]{0,100}>)?\((?!\)))")
# The text that holds all such names for one `(`, from right to left. There are far fewer of those than of names.
_CALLEE_BACKWARDS = regex(r"\((?<!\)\()(?:>[^;(){}]{0,100}<)?\s*+\w++:?")
_BRACED_CALL = regex(r"\b(\w++)(?=\((?:[^;{]{0,500}?,)?\s*+\{)")
_QUALIFIED_NAME = regex(r"(?<!\w)\w*+(?>(?:::\s*+\w++)+)")
# Up to the parameters. A name may stand in parentheses of its own.
_FRIEND_HEAD = regex(r"friend\b[^;{(]*+(?:\([\w:]++\)(?=\s*+\())?")
QUALIFIER = regex(r"\b(\w++)\s*+::")
# What C++ calls or names for each form of code, though that does not spell it out.
_IMPLIED = {
    "begin(0); end(0); != ++ *": regex(r"for\s*+\([^{}]{0,2000}?(?<!:):(?!:)"),
    "get(0); std::tuple_size; std::tuple_element;": regex(r"auto[\s&]*+\["),
    "std::coroutine_traits; co_await": regex(r"co_(?:await|yield|return)\b"),
    "delete": regex(r"new\b(?<!\wnew)"),
    "==": regex("!="),
    "<=>": regex("[<>]"),
    "&& || ! & | ^ ~ &= |= ^= != ==": regex(r"\W(?:and|or|not|xor|compl|bitand|bitor)(?:_eq)?\b"),
}
_SYMBOL = regex(r"<=>|<<=?|>>=?|->\*?|\+\+|--|&&|\|\||[-+*/%^&|<>=!]=?|[~,]")
_BLANK_ALL_BUT_SYMBOLS = bytes(byte if byte in b"-+*/%^&|<>=!~," else 32 for byte in range(256))
# What follows the digits or the quotes of a literal.
_SUFFIX = regex(r"[\d'\"](?<!\w\d)(?:(?<=0)[xXbB][\da-fA-F]++|(?<=\d)[\d.]*+(?:[eE][-+]?\d++)?)?([A-Za-z_]\w*+)")
_OPENED = regex(r"(?:namespace|using\s++enum)\s++(?:\w++\s*+=)?([\w\s:]++);")
# The parameter is one of a prototype.
_PARAMETER_OR_STRING = regex(
    r"\b\w++\s*+(?:&\s*+\w*+|\*\s*+\w++)\s*+(?=[,)](?>(?:[^;{]++|\{\})*);)|\"(?>(?:[^\"\\\n]|\\.)*)\""
)
_QUALIFIED = regex(r"::\s*+\w++")
PARAMETER_NAME = regex(r"(\w++|[*&>])\s*+(?<![\w:])([A-Za-z_]\w*+)(?=\s*+(?:[,=]|\Z))")
_TYPE_MARK = regex(rf"[*&]|\.\.\.|\b(?:{'|'.join(sorted(KEYWORDS))})\b")
_NEGATION = regex(r"[!|]|\b(?:not|or|conditional\w*+|disjunction\w*+|negation\w*+)\b")
# What stands between a function's parameters and its body.
_BODY_START = regex(r"\)[\w\s&]*+(?::(?!:)[^;{}]*+)?\{")
_IS_EARLY = regex(r"constexpr|consteval|auto\b|requires\b")
_TEMPLATE_HEAD = regex(rf"template\s*+{_ARGUMENTS}")
BASES = regex(r"(?<!:):(?!:).*", re.DOTALL)


def assertions_in(code: str, start: int, end: int) -> list[re.Match[str]]:
    """Those in that stretch of masked code. The first group of each is its location."""
    may_have = code.find("__assert_fail", start, end) >= 0 or code.find("llvm_unreachable_internal", start, end) >= 0
    return list(_ASSERTION.finditer(code, start, end)) if may_have else []


def used_names(code: str) -> set[str]:
    """All in the masked code, but for keywords, numbers and what only an assertion's location holds."""
    names = words(_ASSERTION.sub(" ", code) if "__builtin_LINE" in code else code) - KEYWORDS
    for found in _TEMPLATE_CONVERSION.finditer(code) if "operator" in names else ():
        before = code[max(found.start() - 500, 0) : found.start()].rpartition(";")[2].rpartition("}")[2]
        if "template" in before and re.search(rf"\w\s+{found[1]}\s*[,>=]", before):
            names.add(ANY_CONVERSION)
    return {name for name in names if not name[0].isdigit()}


def free_code(code: str) -> str:
    """The code less the names that cannot mean a free function: after `.` or `->`, and where a member is declared."""
    return without_member_names("".join(_DECLARATOR.split(code)))


def handled_names(code: str) -> set[str]:
    """Those of what the code may work with. To declare a function, or a prototype's parameter, is not to."""
    return words(_PARAMETER_OR_STRING.sub(" ", "".join(_DECLARATOR.split(code))))


def has_prototype(body: str) -> bool:
    """Whether a function's code may declare another function, or an `extern` variable."""
    return _PROTOTYPE.search(body) is not None


def called_names(code: str) -> set[str]:
    """Those that are called with arguments and no qualifier, which also looks in the arguments' namespaces."""
    callees = set(_CALLEE_BACKWARDS.findall(free_code(code)[::-1]))
    return set(_UNQUALIFIED_CALL.findall(";".join(callees)[::-1]))


def late_calls(templates: str) -> set[str]:
    """The functions that those may look up by their arguments, once they are instantiated."""
    return called_names(f"{templates};{implied_code(templates, wanted='(')}")


def early_calls(templates: str) -> set[str]:
    """The functions and operators that those may call where they are used. A plain body waits for the file's end."""
    parts, start = [], 0
    with suppress(UnbalancedError):
        while found := _BODY_START.search(templates, start):
            end = closing(templates, found.end() - 1, len(templates))
            is_early = _IS_EARLY.search(templates, max(templates.rfind(";", start, found.start()), start), found.end())
            parts.append(templates[start : end if is_early else found.start() + 1])
            start = end
    # So spaced, a function's declaration does not look like a call.
    code = " ".join(_TEMPLATE_HEAD.sub(";", ";".join([*parts, templates[start:]])).split())
    code += f";{implied_code(code)}"
    return called_names(code) | symbols_in(code)


def called_with_braces(code: str) -> set[str]:
    """Those that may be given a list in braces, which converts to nearly any type."""
    return set(_BRACED_CALL.findall(code))


def symbols_in(code: str) -> set[str]:
    """Those of the operators that it may use."""
    runs = set(code.encode("latin-1").translate(_BLANK_ALL_BUT_SYMBOLS).split())
    return set(_SYMBOL.findall(b" ".join(runs).decode()))


def may_spell(code: str, name: str) -> bool:
    """Whether the code has that name, or uses the operator with that symbol. A literal's suffix follows its quotes."""
    bare = name.lstrip("\x02").removesuffix("[]")
    if bare not in code:
        return False
    if not bare.isidentifier():
        return bare in symbols_in(code)
    if name[0] == "\x02":
        return bare in _SUFFIX.findall(code)
    return bare in words(code)


def implied_code(code: str, wanted: str = "") -> str:
    """The names and operators that C++ looks up for the code by itself, from the forms that imply the `wanted`."""
    return " ".join(implied for implied, form in _IMPLIED.items() if wanted in implied and form.search(code))


def qualified_names(code: str) -> set[str]:
    """Each name with a qualifier, and each of its qualifiers that has one, as they are spelled."""
    spellings = ("".join(found.split()).split("::") for found in _QUALIFIED_NAME.findall(code))
    return {"::".join(parts[:count]) for parts in spellings for count in range(2, len(parts) + 1)}


def friend_names(code: str) -> set[str]:
    """Those that its classes may befriend."""
    return words(QUALIFIER.sub("", " ".join(_FRIEND_HEAD.findall(code))))


def opened_names(code: str) -> set[str]:
    """The namespaces that its using-directives and aliases name."""
    return words(" ".join(_OPENED.findall(code)))


def bare_names(code: str) -> set[str]:
    """Those that are looked up from where they stand."""
    return {name for name in words(_QUALIFIED.sub(" ", free_code(code))) - KEYWORDS if not name[0].isdigit()}


def operands_of(shape: DeclarationShape) -> set[str]:
    """The names of the types that a function or a class is for. In doubt, a name is left out."""
    if shape.is_template and _NEGATION.search(shape.signature.replace(f"operator{shape.symbol}", "", 1)):
        return set()
    if shape.kind == TYPE:
        text = BASES.sub("", shape.signature)
    else:
        # A call need not pass the parameters that have defaults.
        required, has_default, _ = shape.parameters.partition("=")
        text = PARAMETER_NAME.sub(itemgetter(1), required.rpartition(",")[0] if has_default else required)
        text += f" {shape.code[: shape.head.position - shape.start]}" * shape.is_specialisation
    return used_names(text) - words(shape.template_heads)


def form_of(function: DeclarationShape) -> str:
    """What tells it from an overload with the same `operands_of`: the keywords and marks in its parameters' types."""
    types = (part.partition("=")[0] for part in outside_brackets(function.parameters).split(","))
    # A parameter's own `const` is no part of a function's type.
    marks = (
        _TYPE_MARK.findall(each.replace("const", "") if "&" not in each and "*" not in each else each) for each in types
    )
    return "".join("".join(sorted(each)) + "," for each in marks)


def completions_of(shape: DeclarationShape) -> set[str]:
    """The names to which it may give what an earlier declaration lacks: a value, a bound, an attribute or a default.

    A member is `with_types` of its class. An enumerator counts, since it hides a class of its name.
    """
    if shape.is_specialisation or "typedef" in shape.specifiers:
        return set()
    is_marked = any(mark in shape.signature for mark in ("[[", "__attribute", "alignas"))
    enumerators = shape.names - {shape.name} if shape.kind == TYPE else set()
    if shape.owner:
        adds = is_marked or shape.kind in (TYPE, VARIABLE) or "=" in shape.parameters or "constexpr" in shape.specifiers
        return {with_types(name, {shape.owner}) for name in (shape.name, *enumerators) if adds}
    if shape.kind == VARIABLE or (shape.kind == ALIAS and "extern" in shape.specifiers):
        return shape.names
    return enumerators | {shape.name} if is_marked and shape.kind == TYPE and shape.head.mark == ";" else enumerators
