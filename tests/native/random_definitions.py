"""Random ops, types and attributes: mixes of MLIR's argument kinds, defaults and formats.

Each is one line of TableGen with a dialect of its own. Many are invalid on purpose.
"""

import random

HEAD = """\
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
def Base : Dialect { let name = "base"; let cppNamespace = "::base"; }
let cppNamespace = "::base" in {
  def Mode : I32EnumAttr<"Mode", "", [I32EnumAttrCase<"On", 0, "on">, I32EnumAttrCase<"Half", 1, "1/2">]>;
  def Flags : I32BitEnumAttr<"Flags", "", [I32BitEnumAttrCaseNone<"No">, I32BitEnumAttrCaseBit<"Fast", 0>]>;
  def Side : I32Enum<"Side", "", [I32EnumCase<"Left", 0, "left">, I32EnumCase<"Right", 1, "right">]>;
}
def SideAttr : EnumAttr<Base, Side, "side">;
def Box : TypeDef<Base, "Box"> { let mnemonic = "box"; }
"""
# What HEAD needs, and a custom directive that takes any arguments.
CPP_HEAD = """\
#include "llvm/ADT/TypeSwitch.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
using llvm::SmallVector, llvm::StringRef;
template <typename... Ts> mlir::ParseResult parseAny(mlir::AsmParser &, Ts &&...);
template <typename... Ts> void printAny(mlir::AsmPrinter &, Ts &&...);
template <typename... Ts> mlir::OptionalParseResult parseMaybe(mlir::AsmParser &, Ts &&...);
template <typename... Ts> void printMaybe(mlir::AsmPrinter &, Ts &&...);
"""
HEAD_OUTPUTS = ("-gen-dialect-decls", "-gen-enum-decls", "-gen-typedef-decls", "-gen-attrdef-decls")

# Most of these are also what generated code might call a variable of its own.
NAMES = (
    "a b c d e f g h first_value last_value lhs rhs input output value values attr name index size loc kind "
    "key type types result parser printer state builder location body region successor prop storage elided group "
    "dict dictionary info entry attrs ctx names start sizes last op mnemonic hash"
).split()
TYPES = ["I32", "I32", "F32", "Index", "AnyType", "AnyType", "AnyTensor", "AnyMemRef", "Box", "AnyTypeOf<[I1, F16]>"]
# constraint: a default for it, if it can have one
ATTRIBUTES = {
    "I32Attr": "1",
    "I64Attr": "-1",
    "UI8Attr": "2",
    "SI32Attr": "0",
    "IndexAttr": "3",
    "BoolAttr": "true",
    "F32Attr": "0.5",
    "F64Attr": "1.0",
    "StrAttr": r"\"text\"",
    "SymbolNameAttr": r"\"name\"",
    "FlatSymbolRefAttr": r"\"name\"",
    "I64ArrayAttr": "{1, 2}",
    "F32ArrayAttr": "{}",
    "StrArrayAttr": "{}",
    "ArrayAttr": "{}",
    "DictionaryAttr": "{}",
    "DenseI32ArrayAttr": "{}",
    "DenseI64ArrayAttr": "::llvm::ArrayRef<int64_t>{1}",
    "TypeAttr": "$_builder.getI32Type()",
    "AffineMapAttr": "$_builder.getEmptyAffineMap()",
    "Mode": "::base::Mode::On",
    "Flags": "::base::Flags::No",
    "SideAttr": "::base::Side::Left",
    "ConfinedAttr<I32Attr, [IntPositive]>": "1",
    "ConfinedAttr<F32Attr, []>": "2.0",
    'TypedArrayAttrBase<SideAttr, "">': "{}",
    "AnyAttrOf<[StrAttr, I32Attr]>": None,
    "AnyAttr": None,
    "APIntAttr": None,
    "ElementsAttr": None,
    "I64ElementsAttr": None,
    "LocationAttr": None,
    "SymbolRefAttr": None,
    "TypeAttrOf<Box>": None,
    "TypedAttrInterface": None,
}
PROPERTIES = {
    "I32Prop": "1",
    "I64Prop": "0",
    "BoolProp": "false",
    "StringProp": r"\"text\"",
    "EnumProp<Side>": "::base::Side::Left",
    'NamedEnumProp<Side, "side">': "::base::Side::Left",
    'ConfinedProp<I64Prop, CPred<"$_self > 0">>': "1",
    "IntArrayProp<I32Prop>": "{}",
    "ArrayProp<StringProp>": None,
}
TRAITS = (
    "Pure SameOperandsAndResultType SameTypeOperands FirstAttrDerivedResultType SingleBlock InferTypeOpAdaptor".split()
)
# parameter: whether it has a default. EARLIER is the name of a parameter before it.
PARAMETERS = {
    '"int"': False,
    '"unsigned"': False,
    '"bool"': False,
    '"::mlir::Type"': False,
    '"::mlir::Attribute"': False,
    '"::mlir::IntegerAttr"': False,
    '"::mlir::AffineMap"': False,
    '"std::string"': False,
    "Box": False,
    '"::base::SideAttr"': False,
    "AnyTypeOf<[I1, F16]>": False,
    "EnumParameter<Side>": False,
    "StringRefParameter<>": False,
    'ArrayRefParameter<"int64_t">': False,
    'ArrayRefParameter<"::mlir::Type">': False,
    'OptionalParameter<"::mlir::Type">': True,
    'OptionalParameter<"::mlir::StringAttr">': True,
    'OptionalParameter<"std::optional<int>">': True,
    'OptionalArrayRefParameter<"int">': True,
    r'StringRefParameter<"", "\"text\"">': True,
    'DefaultValuedParameter<"int", "7">': True,
    'DefaultValuedParameter<"::base::Side", "::base::Side::Left">': True,
    'DefaultValuedParameter<"::mlir::Type", "$_builder.getI32Type()">': True,
    'DefaultValuedParameter<"::mlir::Type", "::mlir::IndexType::get($_ctxt)">': True,
    'DefaultValuedParameter<"int", "int(sizeof($EARLIER))">': True,
}
LITERALS = ["`,`", "`:`", "`->`", "`=`", "`to`", "`of`", "`[`", "`)`", "` `", "``", "`\\\\n`"]


def definition(kind, number, seed):
    """The definition of one "op", "typedef" or "attrdef", in the dialect and the namespace `n<number>`."""
    rng = random.Random(f"{kind} {seed} {number}")
    dialect = f'def N{number} : Dialect {{ let name = "n{number}"; let cppNamespace = "::n{number}"; }}'
    return f"{dialect} {_RandomOp(rng).text(number) if kind == 'op' else _type_or_attribute(rng, kind, number)}"


def _some(rng, *weights):
    """A count from 0 up, with these weights."""
    return range(rng.choices(range(len(weights)), weights)[0])


def _with_literals(rng, elements):
    return " ".join(f"{rng.choice(LITERALS)} {each}" if rng.random() < 0.4 else each for each in elements)


class _RandomOp:
    """One op under construction: its entries, and the elements of a format that binds them."""

    def __init__(self, rng):
        self.rng = rng
        self.names = iter(rng.sample(NAMES, 24))
        self.arguments, self.results, self.regions, self.successors = [], [], [], []
        self.traits, self.elements, self.clauses = [], [], []
        self.flexible = {"Operand": 0, "Result": 0}
        self.fixed_values = []
        self.all_types = {kind: rng.random() < 0.15 for kind in self.flexible}
        self.all_operands = rng.random() < 0.1

    def text(self, number):
        rng = self.rng
        for _ in _some(rng, 1, 3, 4, 4, 3, 2):
            rng.choice([self.operand, self.operand, self.attribute, self.attribute, self.attribute, self.property])()
        for _ in _some(rng, 3, 5, 2):
            self.value("Result", self.results)
        for index in (count := _some(rng, 7, 2, 1)):
            self.block_entry(self.regions, "Region", ["AnyRegion", "SizedRegion<1>"], is_last=index == count[-1])
        for index in (count := _some(rng, 12, 1, 1)):
            self.block_entry(self.successors, "Successor", ["AnySuccessor"], is_last=index == count[-1])
        self.choose_traits()
        dags = {"arguments": "ins", "results": "outs", "regions": "region", "successors": "successor"}
        fields = [f"let {field} = ({head} {', '.join(getattr(self, field))});" for field, head in dags.items()]
        fields += [f'let assemblyFormat = "{self.format()}";'] * (rng.random() < 0.85)
        fields += [f"let {hook} = 1;" for hook in ("hasFolder", "hasVerifier") if rng.random() < 0.1]
        return f'def N{number}_XOp : Op<N{number}, "x", [{", ".join(self.traits)}]> {{ {" ".join(fields)} }}'

    def place(self, name, rest="", *, can_be_absent):
        """Put a variable into the format, in one of the ways that suit it."""
        rng, variable = self.rng, f"${name}"
        forms = [f"{variable} {rest}"] * 4 + [f"custom<Any>({variable}) {rest}"]
        forms += [
            f"custom<Any>({variable}{', ' + rest if rest else ''})",
            f"{variable} {rest} custom<Any>(ref({variable}))",
        ]
        if can_be_absent or rng.random() < 0.02:
            if rng.random() < 0.2:
                self.clauses.append(f"`{name}` {variable} {rest}")
                return
            forms += [f"(`{name}` {variable}^ {rest})?"] * 3 + [f"({variable}^ {rng.choice(LITERALS)} {rest})?"] * 2
            forms += [f"(`{name}` {variable}^ {rest}):(`none`)?", f"(`none`):(`{name}` {variable}^ {rest})?"]
            forms += [f"(custom<Maybe>({variable})^ {rest})?", f"(`{name}` custom<Any>({variable})^ {rest})?"]
        self.elements.append(rng.choice(forms))

    def operand(self):
        self.value("Operand", self.arguments)

    def value(self, kind, entries):
        rng, name, base = self.rng, next(self.names), self.rng.choice(TYPES)
        arity = rng.choices(["", "Optional", "Variadic", "VariadicOfVariadic"], [6, 2, 2, kind == "Operand"])[0]
        constraint = f"{arity}<{base}>" if arity else base
        if arity == "VariadicOfVariadic":
            constraint = f'{arity}<{base}, "{name}_sizes">'
            entries.append(f"DenseI32ArrayAttr:${name}_sizes")
        if rng.random() < 0.1:
            constraint = f'{"Arg" if kind == "Operand" else "Res"}<{constraint}, "", [MemWrite]>'
        entries.append(f"{constraint}:${name}")
        self.flexible[kind] += bool(arity)
        self.fixed_values += [name] * (not arity)
        spelled = rng.choice([f"type(${name})"] * 4 + [f"qualified(type(${name}))"])
        may_be_known = base in ("I32", "F32", "Index", "Box") and (kind == "Operand" or not arity)
        if self.all_types[kind] or rng.random() < (0.5 if may_be_known else 0.05):
            spelled = ""
        if kind == "Operand" and not self.all_operands:
            self.place(name, spelled, can_be_absent=bool(arity))
        elif spelled:
            forms = [spelled, spelled, f"custom<Any>({spelled})", *[f"(`->` {spelled}^)?"] * bool(arity)]
            self.elements.append(rng.choice(forms))

    def attribute(self):
        rng, name = self.rng, next(self.names)
        base, default = rng.choice(list(ATTRIBUTES.items()))
        forms = [base, f"OptionalAttr<{base}>"]
        if default is not None:
            forms += [f'DefaultValuedAttr<{base}, "{default}">', f'DefaultValuedOptionalAttr<{base}, "{default}">']
        constraint = "UnitAttr" if rng.random() < 0.1 else rng.choice(forms)
        self.arguments.append(f"{constraint}:${name}")
        if rng.random() < 0.05:
            self.elements.append(f"qualified(${name})")
        elif rng.random() < 0.7:
            self.place(name, can_be_absent=constraint != base)
        self.fixed_values += [name] * (constraint in ("TypedAttrInterface", "ElementsAttr"))

    def property(self):
        rng, name = self.rng, next(self.names)
        base, default = rng.choice(list(PROPERTIES.items()))
        forms = [base, base, f"OptionalProp<{base}>", "UnitProp"]
        constraint = rng.choice(forms + [f'DefaultValuedProp<{base}, "{default}">'] * 2 * (default is not None))
        self.arguments.append(f"{constraint}:${name}")
        if rng.random() < 0.7:
            self.place(name, can_be_absent=constraint != base)

    def block_entry(self, entries, kind, constraints, *, is_last):
        name, constraint = next(self.names), self.rng.choice(constraints)
        is_variadic = is_last and self.rng.random() < 0.3
        entries.append(f"Variadic{kind}<{constraint}>:${name}" if is_variadic else f"{constraint}:${name}")
        self.place(name, can_be_absent=kind == "Region")

    def choose_traits(self):
        rng = self.rng
        for kind, count in self.flexible.items():
            if count > 1:
                self.traits.append(rng.choice([f"AttrSized{kind}Segments"] * 2 + [f"SameVariadic{kind}Size"]))
        self.traits += [trait for trait in TRAITS if rng.random() < 0.08]
        if len(self.fixed_values) > 1 and rng.random() < 0.3:
            first, second = rng.sample(self.fixed_values, 2)
            derived = f'TypesMatchWith<"", "{first}", "{second}", "::mlir::getElementTypeOrSelf($_self)">'
            self.traits.append(rng.choice([f'AllTypesMatch<["{first}", "{second}"]>', derived]))

    def format(self):
        rng, elements = self.rng, self.elements
        elements += ["operands"] * self.all_operands
        if all(self.all_types.values()):
            elements.append("functional-type(operands, results)")
        else:
            elements += [f"type({kind.lower()}s)" for kind, at_once in self.all_types.items() if at_once]
        elements += [f"oilist({' | '.join(self.clauses)})"] * bool(self.clauses)
        elements += ["prop-dict"] * (rng.random() < 0.3)
        elements.append(rng.choice(["attr-dict"] * 4 + ["attr-dict-with-keyword", "custom<Any>(attr-dict)"]))
        rng.shuffle(elements)
        return _with_literals(rng, elements)


def _type_or_attribute(rng, kind, number):
    names = rng.sample(NAMES, 6)
    parameters, has_default = [], {}
    for index in _some(rng, 1, 4, 4, 4, 2):
        text, has_default[names[index]] = rng.choice(
            [each for each in PARAMETERS.items() if index or "$E" not in each[0]]
        )
        parameters.append(f"{text.replace('EARLIER', rng.choice(names[: index or 1]))}:${names[index]}")
    if kind == "attrdef" and rng.random() < 0.3:
        defaults = ["", "$_builder.getI32Type()", *(f"((void)${name}, ::mlir::Type())" for name in has_default)]
        parameters.append(f'AttributeSelfTypeParameter<"", "::mlir::Type", "{rng.choice(defaults)}">:${names[-1]}')
    fields = [f"let parameters = (ins {', '.join(parameters)});"]
    if rng.random() < 0.9:
        fields += ['let mnemonic = "x";', f'let assemblyFormat = "`<` {_parameter_format(rng, has_default)} `>`";']
    fields += [f"let {switch} = 1;" for switch in ("genVerifyDecl", "genMnemonicAlias") if rng.random() < 0.15]
    base = "TypeDef" if kind == "typedef" else "AttrDef"
    fields.append(f'let {base[:4].lower()}Name = "n{number}.x";')
    return f'def N{number}_X : {base}<N{number}, "X"> {{ {" ".join(fields)} }}'


def _parameter_format(rng, has_default):
    if rng.random() < 0.3:
        return rng.choice(["params", "struct(params)", "(params^)?", "(`(` struct(params)^ `)`)?"])
    elements, members = [], []
    for name, is_optional in has_default.items():
        variable = f"${name}"
        forms = [variable] * 3 + [f"qualified({variable})", f"custom<Any>({variable})"]
        forms.append(f'{variable} custom<Any>(ref({variable}), \\"$_ctxt\\")')
        if is_optional:
            forms += ["", f"(`{name}` {variable}^)?", f"({variable}^)?", f"(`none`):({variable}^)?"]
            forms += [f"(custom<Maybe>({variable})^):(`none`)?", f"(`{name}` struct({variable})^)?"]
        if rng.random() < 0.25:
            members.append(rng.choice([variable, variable, f"custom<Any>({variable})"]))
        else:
            elements.append(rng.choice(forms))
    elements += [f"struct({', '.join(members)})"] * bool(members)
    rng.shuffle(elements)
    return _with_literals(rng, elements)
