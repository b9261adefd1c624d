// Ops that use every part of the assembly format, properties and the verifier.

include "FormatsTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "odsbuild/OpAdaptorVerifier.td"

class S_Op<string mnemonic, dag args, dag outputs, string format, list<Trait> traits = []>
    : Op<S_Dialect, mnemonic, traits> {
  let arguments = args;
  let results = outputs;
  let assemblyFormat = format;
}

// Operands and results.

def CallOp : S_Op<"call", (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$args), (outs Variadic<AnyType>),
  "$callee `(` operands `)` attr-dict `:` functional-type(operands, results)">;
def SegmentsOp : S_Op<"segments", (ins Variadic<I32>:$a, Optional<AnyFloat>:$b, Index:$c), (outs),
  "`[` $a `]` (`opt` $b^ `:` type($b))? `at` $c attr-dict-with-keyword", [AttrSizedOperandSegments]>;
def ResultSegmentsOp : S_Op<"result_segments", (ins), (outs Optional<AnyType>:$a, Variadic<AnyInteger>:$b),
  "(`one` type($a)^)? (`many` `(` type($b)^ `)`)? attr-dict", [AttrSizedResultSegments]>;
def ZipOp : S_Op<"zip", (ins Variadic<I32>:$a, Variadic<F32>:$b), (outs),
  "`(` $a `)` `(` $b `)` attr-dict", [SameVariadicOperandSize]>;
def RaggedOp : S_Op<"ragged", (ins VariadicOfVariadic<AnyType, "sizes">:$rows, DenseI32ArrayAttr:$sizes), (outs),
  "$rows `:` type($rows) attr-dict">;
def SelectOp : S_Op<"select", (ins I1:$test, AnyType:$a, AnyType:$b), (outs AnyType:$result),
  "operands attr-dict `:` type($a)", [AllTypesMatch<["a", "b", "result"]>]>;
def UnboxOp : S_Op<"unbox", (ins BoxType:$box), (outs AnyType:$result), "$box attr-dict `:` type($box)",
  [TypesMatchWith<"the result is what the box holds", "box", "result", "::llvm::cast<BoxType>($_self).getElement()">]>;
def LiteralOp : S_Op<"literal", (ins TypedAttrInterface:$value), (outs AnyType:$result), "attr-dict $value",
  [AllTypesMatch<["value", "result"]>]>;
def TokenOp : S_Op<"token", (ins Optional<TokenType>:$after), (outs TokenType:$next, I1:$done),
  "(`after` $after^):(`first`)? attr-dict">;
def AllOp : S_Op<"all", (ins I32:$a, Variadic<AnyType>:$b), (outs AnyType:$c, Variadic<AnyType>:$d),
  "operands `:` type(operands) `->` type(results) attr-dict">;
def SameOp : S_Op<"same", (ins Variadic<AnyType>:$inputs, AnyType:$last), (outs AnyType:$result),
  "`[` $inputs `]` $last attr-dict `:` type($last)", [SameOperandsAndResultType]>;
def MirrorOp : S_Op<"mirror", (ins Variadic<AnyType>:$inputs), (outs Variadic<AnyType>:$outputs),
  "($inputs^ `:` type($inputs))? attr-dict", [InferTypeOpAdaptor]>;
def MaskedOp : S_Op<"masked", (ins AnyType:$value, Optional<AnyType>:$mask), (outs AnyType:$result),
  "$value (`,` $mask^)? attr-dict `:` functional-type($value, $result)",
  [OptionalTypesMatchWith<"the mask is like the value", "value", "mask", "$_self">]>;
def RaggedSegmentsOp : S_Op<"ragged_segments",
  (ins Variadic<I32>:$first, VariadicOfVariadic<I32, "sizes">:$rows, DenseI32ArrayAttr:$sizes), (outs),
  "`[` $first `]` (`rows` $rows^)? attr-dict", [AttrSizedOperandSegments]>;

// Attributes.

def ScalarsOp : S_Op<"scalars",
  (ins ConfinedAttr<I8Attr, [IntMinValue<1>, IntMaxValue<9>]>:$small, F32Attr:$real, BoolAttr:$truth,
       TypeAttrOf<AnyInteger>:$kind, SymbolNameAttr:$label), (outs),
  "$label $small `,` $real `,` $truth `,` $kind attr-dict">;
def ArraysOp : S_Op<"arrays",
  (ins ConfinedAttr<I64ArrayAttr, [ArrayMinCount<1>]>:$list, DenseI64ArrayAttr:$dense,
       OptionalAttr<DictionaryAttr>:$table), (outs), "$list $dense (`table` $table^)? attr-dict">;
def DefaultsOp : S_Op<"defaults",
  (ins DefaultValuedAttr<I32Attr, "5">:$shown, DefaultValuedOptionalAttr<I32Attr, "6">:$maybe,
       DefaultValuedStrAttr<StrAttr, "x">:$hidden, UnitAttr:$unit), (outs),
  "(`shown` $shown^)? (`maybe` $maybe^)? (`unit` $unit^):(`no_unit`)? attr-dict">;
def LeadingOp : S_Op<"leading", (ins OptionalAttr<I32Attr>:$number, OptionalAttr<SymbolNameAttr>:$label), (outs),
  "`(` ($number^ `*`)? `)` `(` ($label^)? `)` attr-dict">;
def EnumsOp : S_Op<"enums", (ins Colour:$colour, Mode:$mode, OptionalAttr<Colour>:$other), (outs),
  "$colour `,` $mode (`or` $other^)? attr-dict">;
def OwnAttrsOp : S_Op<"own_attrs",
  (ins S_SizeAttr:$stripped, PairAttr:$whole, DefaultValuedAttr<S_SizeAttr, "Size::Small">:$maybe), (outs),
  "$stripped qualified($whole) (`maybe` $maybe^)? attr-dict">;
def ClausesOp : S_Op<"clauses",
  (ins Optional<AnyType>:$limit, Variadic<I32>:$shared, UnitAttr:$nowait, OptionalAttr<Colour>:$colour), (outs), [{
    oilist(`limit` `(` $limit `:` type($limit) `)` | `shared` `(` $shared `)` | `nowait` $nowait | `colour` $colour)
    attr-dict
  }], [AttrSizedOperandSegments]>;
def SpacingOp : S_Op<"spacing", (ins I32Attr:$a, I32:$b), (outs),
  "`` `<` $a `>` ` ` `x` `(` $b `)` `->` `[` `?` `+` `]` `...` `=` `\\n` `a.b` `:` `{` `}` attr-dict">;
def CustomOp : S_Op<"custom", (ins Optional<AnyType>:$value, I64Attr:$count), (outs),
  [{ custom<Count>($count) custom<Value>($value, type($value), ref($count), "3") attr-dict }]>;
def FirstsOp : S_Op<"firsts",
  (ins OptionalAttr<Colour>:$colour, DefaultValuedAttr<Mode, "Mode::None">:$mode, OptionalAttr<PairAttr>:$pair,
       OptionalAttr<TypeAttr>:$kind, Optional<I32>:$value), (outs),
  "`(` ($colour^)? `)` `(` ($mode^)? `)` `(` (qualified($pair)^)? `)` `(` ($kind^)? `)` ($value^)? attr-dict">;
def LoneOp : S_Op<"lone",
  (ins StrAttr:$text, DefaultValuedAttr<I64Attr, "2">:$two, AffineMapAttr:$map, AnyIntElementsAttr:$data),
  (outs), "`(` $text `)` `(` $two `)` $map $data attr-dict"> {
  DerivedAttr twice = DerivedAttr<"int64_t", "return 2 * getTwo();", "$_builder.getI64IntegerAttr($_self)">;
}
def CustomGroupOp : S_Op<"custom_group", (ins OptionalAttr<I64Attr>:$count, OptionalAttr<I64Attr>:$more), (outs),
  "(custom<MaybeCount>($count)^ `times`):(`never`)? (`and` custom<Count>($more)^)? custom<Rest>(attr-dict)">;

// Regions and successors.

def EndOp : S_Op<"end", (ins), (outs), "attr-dict", [Terminator]>;
def IfOp : S_Op<"if", (ins I1:$test), (outs), "$test $yes (`else` $no^)? attr-dict",
  [SingleBlockImplicitTerminator<"EndOp">]> {
  let regions = (region SizedRegion<1>:$yes, AnyRegion:$no);
}
def CasesOp : S_Op<"cases", (ins), (outs), "attr-dict-with-keyword $first `then` $rest", [NoRegionArguments]> {
  let regions = (region MinSizedRegion<1>:$first, VariadicRegion<MaxSizedRegion<1>>:$rest);
}
def JumpOp : S_Op<"jump", (ins), (outs), "$first `or` `[` $rest `]` attr-dict", [Terminator]> {
  let successors = (successor AnySuccessor:$first, VariadicSuccessor<AnySuccessor>:$rest);
}
def ForkOp : S_Op<"fork", (ins), (outs), "successors `with` regions attr-dict", [Terminator]> {
  let successors = (successor AnySuccessor:$left, VariadicSuccessor<AnySuccessor>:$right);
  let regions = (region AnyRegion:$one, VariadicRegion<AnyRegion>:$more);
}
def BlocksOp : S_Op<"blocks", (ins), (outs), "($leading^)? `body` $body (`more` $more^)? attr-dict",
  [SingleBlock, NoTerminator]> {
  let regions = (region AnyRegion:$leading, AnyRegion:$body, VariadicRegion<AnyRegion>:$more);
}

// Properties.

def PropsOp : S_Op<"props",
  (ins ConfinedProp<I64Prop, CPred<"$_self > 0">, "positive number">:$count, StringProp:$text, BoolProp:$truth,
       IntArrayProp<I32Prop>:$list, EnumProp<Size>:$size), (outs), "$count $text $truth $list $size attr-dict">;
def MaybePropsOp : S_Op<"maybe_props",
  (ins OptionalProp<I32Prop>:$maybe, DefaultValuedProp<I64Prop, "4">:$four, UnitProp:$unit), (outs),
  "(`maybe` $maybe^)? (`four` $four^)? (`unit` $unit^)? attr-dict">;
def PropDictOp : S_Op<"prop_dict",
  (ins I32Attr:$shown, I32Attr:$attr, I64Prop:$prop, DefaultValuedProp<StringProp, "\"x\"">:$text), (outs),
  "$shown prop-dict attr-dict">;
def PropClausesOp : S_Op<"prop_clauses",
  (ins DefaultValuedProp<I32Prop, "1">:$one, UnitProp:$unit, ArrayProp<StringProp>:$texts,
       OptionalProp<ArrayProp<I64Prop>>:$nested, DefaultValuedAttr<I32Attr, "3">:$three), (outs),
  "$texts oilist(`one` $one | `unit` $unit | `nested` $nested | `three` $three) attr-dict">;
def PropFirstOp : S_Op<"prop_first", (ins DefaultValuedProp<I64Prop, "0">:$first, I64Prop:$second, UnitAttr:$unit),
  (outs), "($first^ `first`)? `then` custom<Number>($second) prop-dict attr-dict">;

// Verifiers, in the generic syntax.

def OrderedOp : Op<S_Dialect, "ordered", [
  PredOpTrait<"the operands differ", CPred<"$a != $b">>, AllElementTypesMatch<["a", "result"]>
]> {
  let arguments = (ins AnyInteger:$a, AnyType:$b, I32Attr:$z, StrAttr:$y, OptionalAttr<F32Attr>:$x);
  let results = (outs AnyTypeOf<[I32, I64, VectorOfNonZeroRankOf<[I32]>]>:$result);
  let hasVerifier = 1;
}
def EarlyOp : Op<S_Dialect, "early", [OpAdaptorVerifier, HasParent<"IfOp">]> {
  let arguments = (ins I32:$a, ConfinedAttr<I32Attr, [IntPositive]>:$count, OptionalAttr<StrAttr>:$note);
}
