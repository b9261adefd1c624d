// The hand-written half of the dialect, and calls of its builders and accessors.

#include "Features.h"

using namespace mlir;
using namespace features;

static ParseResult parseInput(OpAsmParser &parser, std::optional<OpAsmParser::UnresolvedOperand> &input, Type &type) {
  if (parser.parseOptionalKeyword("of"))
    return success();
  return failure(parser.parseOperand(input.emplace()) || parser.parseColonType(type));
}

static void printInput(OpAsmPrinter &printer, Operation *, Value input, Type type) {
  if (input)
    printer << "of " << input << " : " << type;
}

static ParseResult parseStars(OpAsmParser &parser, IntegerAttr number, int factor) {
  for (int64_t left = number.getInt() * factor; left > 0; --left)
    if (parser.parseStar())
      return failure();
  return success();
}

static void printStars(OpAsmPrinter &printer, Operation *, IntegerAttr number, int factor) {
  for (int64_t left = number.getInt() * factor; left > 0; --left)
    printer << "* ";
}

static OptionalParseResult parseLabel(OpAsmParser &parser, StringAttr &label) {
  if (parser.parseOptionalKeyword("as"))
    return std::nullopt;
  return parser.parseAttribute(label);
}

static void printLabel(OpAsmPrinter &printer, Operation *, StringAttr label) { printer << "as " << label; }

#include "Enums.cpp.inc"
#define GET_OP_CLASSES
#include "Ops.cpp.inc"

LogicalResult RegionsOp::inferReturnTypes(MLIRContext *, std::optional<Location>, Adaptor adaptor,
                                          SmallVectorImpl<Type> &types) {
  types.push_back(adaptor.getInput().getType());
  return success();
}

struct FeaturesDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FeaturesDialect)
  static constexpr StringLiteral getDialectNamespace() { return "features"; }
  explicit FeaturesDialect(MLIRContext *context) : Dialect("features", context, TypeID::get<FeaturesDialect>()) {
    addOperations<
#define GET_OP_LIST
#include "Ops.cpp.inc"
        >();
  }
};

void loadDialects(MLIRContext &context) { context.loadDialect<FeaturesDialect>(); }

void callBuilders(ImplicitLocOpBuilder &b, Value a, Value f, Value t) {
  Type i32 = b.getI32Type();
  Block *block = b.getBlock();
  SmallVector<Value> pair{a, a};
  SmallVector<ValueRange> groups{pair, ValueRange(), ValueRange(pair).drop_front()};
  NamedAttribute step = b.getNamedAttr("step", b.getI32IntegerAttr(8));
  auto &out = llvm::outs();

  SegmentsOp::create(b, Type(), TypeRange(), a, Value(), ValueRange(), ArrayRef<ValueRange>(), nullptr, nullptr);
  auto segments = SegmentsOp::create(b, i32, f.getType(), a, f, pair, groups, b.getI32IntegerAttr(1), nullptr);
  segments.getManyMutable().append(t);
  segments.getMaybeMutable().clear();
  segments.getNestedMutable()[1].append(a);
  segments.getOneMutable().set(a);
  segments.setAlpha(std::nullopt);
  segments.setZeta(4);
  SegmentsOp::Adaptor adaptor(segments);
  out << adaptor.getMany().size() << adaptor.getNested()[1].size() << !adaptor.getMaybe() << *adaptor.getZeta()
      << segments.getNested().size() << segments.getRest().size() << segments.getCount() << "\n";

  AttributesOp::create(b, "plain", 1, i32, Size::small, nullptr);
  auto attributes = AttributesOp::create(b, "full", 2, i32, Size::huge, nullptr, Mode::read, 9, true, "y");
  out << attributes.getWeight() << attributes.removeWeightAttr() << attributes.getWeight() << attributes.getFlag()
      << AttributesOp::Adaptor(attributes).getWeightAttr() << attributes.getLabelAttrName() << "\n";
  attributes.setFlag(false);
  attributes.setTarget("other");
  attributes.setNumber(0);
  (void)AttributesOp::Adaptor(attributes).verify(b.getLoc());
  attributes.setNumberAttr(nullptr);
  (void)AttributesOp::Adaptor(attributes).verify(b.getLoc());

  auto properties = PropertiesOp::create(b, 1, std::nullopt, true, "y", ArrayRef<int32_t>{1, 2}, 3u, nullptr);
  properties.setMaybe(6);
  Operation *copy = b.clone(*properties);
  out << properties.getLabel() << (copy->hashProperties() == properties->hashProperties());
  properties.setNumber(2);
  out << (copy->hashProperties() == properties->hashProperties()) << "\n";

  RegionsOp::create(b, f, /*moreCount=*/2u);
  RegionsOp::create(b, ValueRange{t}, ArrayRef<NamedAttribute>(), /*numRegions=*/3u);
  auto branch = BranchOp::create(b, pair, f, pair, block, BlockRange(block));
  out << branch.getLeft().size() << branch.getMiddle().getType() << branch.getOthers().size() << "\n";
  TypesOp::create(b, t, t);
  SameOp::create(b, pair, 5u);
  SameOp::create(b, pair, ArrayRef(step));
  SameOp::Properties typed;
  typed.setStep(b.getI32IntegerAttr(9));
  SameOp::create(b, TypeRange(i32), pair, typed);
  ConstantOp::create(b, b.getI64IntegerAttr(1));
  ConstantOp::create(b, ValueRange(), ArrayRef<NamedAttribute>{b.getNamedAttr("value", b.getIndexAttr(2))});
}
