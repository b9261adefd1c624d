// Ops that between them use what gen-op-decls and gen-op-defs can do. cases.mlir has the syntax of each.

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Features : Dialect {
  let name = "features";
  let cppNamespace = "::features";
}
class FeaturesOp<string mnemonic, list<Trait> traits = []> : Op<Features, mnemonic, traits>;

let cppNamespace = "::features" in {
def Size : I32EnumAttr<"Size", "size",
    [I32EnumAttrCase<"small", 0>, I32EnumAttrCase<"large", 1>, I32EnumAttrCase<"huge", 2, "very large">]>;
def Mode : I32BitEnumAttr<"Mode", "mode",
    [I32BitEnumAttrCaseNone<"none">, I32BitEnumAttrCaseBit<"read", 0>, I32BitEnumAttrCaseBit<"write", 1>]>;
}

def SegmentsOp : FeaturesOp<"segments", [AttrSizedOperandSegments, AttrSizedResultSegments]> {
  let arguments = (ins Arg<I32, "", [MemRead]>:$one, Optional<F32>:$maybe,
      Arg<Variadic<AnyType>, "", [MemWrite]>:$many, VariadicOfVariadic<I32, "sizes">:$nested,
      DenseI32ArrayAttr:$sizes, OptionalAttr<I32Attr>:$alpha, OptionalAttr<I32Attr>:$zeta);
  let results = (outs Res<Optional<I32>, "", [MemAlloc]>:$first, Variadic<AnyFloat>:$rest);
  let assemblyFormat = [{
    $one (`,` $maybe^)? (`[` $many^ `:` type($many) `]`)? `{` $nested `:` type($nested) `}` attr-dict
    (`first` type($first)^)? (`->` type($rest)^)?
  }];
  DerivedAttr count = DerivedAttr<"int", "return getMany().size();", "$_builder.getI32IntegerAttr($_self)">;
}

def AttributesOp : FeaturesOp<"attributes"> {
  let arguments = (ins SymbolNameAttr:$sym, ConfinedAttr<I32Attr, [IntPositive]>:$number, TypeAttr:$kind, Size:$size,
      Arg<OptionalAttr<FlatSymbolRefAttr>, "", [MemRead]>:$target, DefaultValuedAttr<Mode, "Mode::none">:$mode,
      DefaultValuedOptionalAttr<I64Attr, "7">:$weight, UnitAttr:$flag, DefaultValuedStrAttr<StrAttr, "x">:$label);
  let assemblyFormat = [{
    $sym `=` $number `<` $kind `>` $size (`to` $target^)? ($mode^)? (`weight` $weight^)? (`on` $flag^):(`off`)?
    attr-dict-with-keyword
  }];
}

def PropertiesOp : FeaturesOp<"properties"> {
  let arguments = (ins ConfinedProp<I64Prop, CPred<"$_self > 0">, "a positive number">:$number,
      OptionalProp<I32Prop>:$maybe, UnitProp:$flag, DefaultValuedProp<StringProp, "\"x\"">:$label,
      IntArrayProp<I32Prop>:$list, I32Attr:$required, OptionalAttr<StrAttr>:$note);
  let assemblyFormat = "$number ($maybe^)? (`flag` $flag^)? prop-dict attr-dict";
}

def ClausesOp : FeaturesOp<"clauses", [AttrSizedOperandSegments]> {
  let arguments = (ins Optional<I32>:$one, Variadic<AnyType>:$many, UnitAttr:$fast, OptionalAttr<Size>:$size);
  let assemblyFormat = [{
    oilist(`one` `(` $one `)` | `many` `(` $many `:` type($many) `)` | `fast` $fast | `size` `` `=` `` $size)
    `\n` ` ` attr-dict `end`
  }];
}

def YieldOp : FeaturesOp<"yield", [Terminator, HasParent<"RegionsOp">]> {
  let arguments = (ins Variadic<AnyType>:$operands);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($operands^ `:` type($operands))?";
}

def RegionsOp : FeaturesOp<"regions", [SingleBlockImplicitTerminator<"YieldOp">, InferTypeOpAdaptor]> {
  let arguments = (ins AnyType:$input);
  let results = (outs AnyType:$output);
  let regions = (region SizedRegion<1>:$body, AnyRegion:$other, VariadicRegion<SizedRegion<1>>:$more);
  let assemblyFormat = "$input `:` type($input) $body ($other^)? (`more` $more^)? attr-dict";
}

def BranchOp : FeaturesOp<"branch", [Terminator, SameVariadicOperandSize]> {
  let arguments = (ins Variadic<I32>:$left, F32:$middle, Variadic<I32>:$right);
  let successors = (successor AnySuccessor:$target, VariadicSuccessor<AnySuccessor>:$others);
  let assemblyFormat = "operands `:` type(operands) $target `[` $others `]` attr-dict";
}

def TypesOp : FeaturesOp<"types", [
    AllTypesMatch<["tensor", "copy", "same"]>,
    TypesMatchWith<"the element is the tensor's", "tensor", "element",
                   "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let arguments = (ins AnyRankedTensor:$tensor, AnyType:$copy);
  let results = (outs AnyType:$element, AnyType:$same, I1:$ok);
  let assemblyFormat = "operands attr-dict `:` type($tensor)";
}

def SameOp : FeaturesOp<"same", [SameOperandsAndResultType]> {
  let arguments = (ins Variadic<AnyType>:$inputs, DefaultValuedAttr<I32Attr, "3">:$step);
  let results = (outs AnyType:$output);
  let assemblyFormat = "$inputs attr-dict `:` functional-type($inputs, results)";
}

def ConstantOp : FeaturesOp<"constant", [FirstAttrDerivedResultType, AllTypesMatch<["value", "output"]>]> {
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs AnyType:$output);
  let assemblyFormat = "attr-dict $value";
}

def CustomOp : FeaturesOp<"custom"> {
  let arguments = (ins Optional<AnyType>:$input, I32Attr:$number, OptionalAttr<StrAttr>:$label);
  let assemblyFormat = [{
    custom<Input>($input, type($input)) $number custom<Stars>(ref($number), "2") (custom<Label>($label)^ `ok`)? attr-dict
  }];
}
