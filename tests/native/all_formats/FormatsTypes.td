// Types and attributes that use every element of their assembly format.

#ifndef FORMATS_TYPES_TD
#define FORMATS_TYPES_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"

def S_Dialect : Dialect {
  let name = "s";
  let cppNamespace = "::formats";
  let isExtensible = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

let cppNamespace = "::formats" in {
  def Colour : I32EnumAttr<"Colour", "colour", [
    I32EnumAttrCase<"Red", 0, "red">,
    I32EnumAttrCase<"Green", 1, "green">,
    I32EnumAttrCase<"Odd", 7, "no keyword">
  ]>;
  def Mode : I32BitEnumAttr<"Mode", "access mode", [
    I32BitEnumAttrCaseNone<"None", "none">,
    I32BitEnumAttrCaseBit<"Read", 0, "read">,
    I32BitEnumAttrCaseBit<"Write", 1, "write">
  ]>;
  def Size : I32Enum<"Size", "size", [I32EnumCase<"Small", 0, "small">, I32EnumCase<"Large", 1, "large">]>;
}

class S_Type<string name, dag params, string format> : TypeDef<S_Dialect, name> {
  let mnemonic = !tolower(name);
  let parameters = params;
  let assemblyFormat = format;
}

class S_Attr<string name, dag params, string format, list<Trait> traits = []>
    : AttrDef<S_Dialect, name, traits> {
  let mnemonic = !tolower(name);
  let parameters = params;
  let assemblyFormat = format;
}

def MaybeInt : OptionalParameter<"std::optional<int>">;
def Seven : DefaultValuedParameter<"int", "7">;
def Hex : AttrOrTypeParameter<"unsigned", "hexadecimal"> {
  let parser = "::mlir::FieldParser<unsigned>::parse($_parser)";
  let printer = [{ $_printer << "0x" << ::llvm::utohexstr($_self) }];
}

def TokenType : TypeDef<S_Dialect, "Token"> { let mnemonic = "token"; }
def AliasedType : TypeDef<S_Dialect, "Aliased"> {
  let mnemonic = "aliased";
  let genMnemonicAlias = 1;
}
def BoxType : S_Type<"Box", (ins AnyInteger:$element), "`<` $element `>`">;
def PlainType : S_Type<"Plain", (ins "int":$a, StringRefParameter<>:$b, Hex:$c), "`<` params `>`">;
def TailType : S_Type<"Tail", (ins "int":$a, MaybeInt:$b, Seven:$c), "`<` params `>`">;
def GapType : S_Type<"Gap", (ins MaybeInt:$a, StringRefParameter<>:$b), "`<` params `>`">;
def FullType : S_Type<"Full", (ins "int":$a, "::mlir::Type":$b), "`<` struct(params) `>`">;
def MixedType : S_Type<"Mixed", (ins "int":$a, Seven:$b, "int":$c, "int":$d),
  "`<` $d `:` struct($a, $b, custom<Doubled>($c)) `>`">;
def LooseType : S_Type<"Loose", (ins Seven:$a, MaybeInt:$b), "(`<` struct(params)^ `>`)?">;
def BareType : S_Type<"Bare", (ins Seven:$a, Seven:$b), "`<` `with` struct(params) `>`">;
def GroupsType : S_Type<"Groups", (ins MaybeInt:$a, Seven:$b, Seven:$c, Seven:$unused),
  "`<` ($a^ `,`):(`none`)? (`plain`):(`b` $b^ (`c` $c^)?)? `end` `>`">;
def NestedType : S_Type<"Nested", (ins BoxType:$stripped, BoxType:$whole),
  "`<` $stripped `,` qualified($whole) `>`">;
def ListType : S_Type<"List", (ins ArrayRefParameter<"int64_t">:$items, OptionalArrayRefParameter<"::mlir::Type">:$more),
  "`<` `[` $items `]` (`and` $more^)? `>`">;
def OffsetType : S_Type<"Offset", (ins "int":$base, "int":$value, Seven:$extra),
  [{ `<` $base custom<Offset>($value, ref($base), "100") (`+` custom<Doubled>($extra)^)? `>` }]>;
def TrialType : S_Type<"Trial", (ins Seven:$a), "`<` (custom<Trial>($a)^ `x`):(`y`)? `>`">;
def SpacingType : S_Type<"Spacing", (ins "int":$a, "int":$b, "int":$c),
  "`<` `` $a ` ` `x` `(` $b `)` `->` `[` `?` `*` `]` `{` `...` `}` `=` `-` ` ` $c `\\n` `a.b` `>`">;
def CheckedType : S_Type<"Checked", (ins "int":$even, AnyFloat:$element), "`<` $even `x` $element `>`"> {
  let genVerifyDecl = 1;
}

def FlagAttr : AttrDef<S_Dialect, "Flag"> { let mnemonic = "flag"; }
def S_SizeAttr : EnumAttr<S_Dialect, Size, "size"> { let assemblyFormat = "`<` $value `>`"; }
def TaggedAttr : S_Attr<"Tagged", (ins AttributeSelfTypeParameter<"">:$type, "int":$tag), "`<` params `>`",
  [TypedAttrInterface]>;
def ShapedAttr : S_Attr<"Shaped", (ins AttributeSelfTypeParameter<"", "::mlir::VectorType", "">:$type, "int":$tag),
  "`<` $tag `>`", [TypedAttrInterface]>;
def PairAttr : S_Attr<"Pair", (ins "SizeAttr":$size, OptionalParameter<"::mlir::StringAttr">:$label),
  "`<` $size (`,` $label^)? `>`">;
def DefaultsAttr : S_Attr<"Defaults",
  (ins DefaultValuedParameter<"::mlir::Type", "$_builder.getI32Type()">:$kind,
       StringRefParameter<"", "\"anon\"">:$text, EnumParameter<Colour>:$colour), "`<` struct(params) `>`">;
def IntsAttr : ArrayOfAttr<S_Dialect, "Ints", "ints", "int"> {
  let assemblyFormat = "`<` `[` (`]`) : ($value^ `]`)? `>`";
}

#endif // FORMATS_TYPES_TD
