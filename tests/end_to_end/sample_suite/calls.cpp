// Calls the sample's generated C++, and prints each answer as `question: answer`.

#include "Calc/CalcOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/Verifier.h"

using namespace calc;
using namespace mlir;

template <typename Answer>
static void say(StringRef question, Answer answer) {
  llvm::outs() << question << ": " << answer << "\n";
}

int main() {
  MLIRContext context;
  context.loadDialect<CalcDialect>();
  Location loc = UnknownLoc::get(&context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto builder = OpBuilder::atBlockEnd(module->getBody());
  auto integer = IntType::get(&context, 12);
  auto fixed = FixedType::get(&context, 32, 3);
  auto range = RangeAttr::get(&context, 1, 5);

  Value x = InputOp::create(builder, loc, integer, "x");
  Value y = InputOp::create(builder, loc, fixed, builder.getStringAttr("y"));
  auto add = AddOp::create(builder, loc, x, x);
  auto mul = MulOp::create(builder, loc, ValueRange{y, y});
  auto div = DivOp::create(builder, loc, x, x);
  auto repeat = RepeatOp::create(builder, loc, 3, ValueRange{x, y});
  say("add type", add.getType());
  say("collective mul type", mul.getType());
  say("widen type", WidenOp::create(builder, loc, x).getType());
  say("constant type", ConstantOp::create(builder, loc, ValueAttr::get(fixed, 1)).getType());
  say("repeat type", TupleType::get(&context, repeat.getResultTypes()));
  say("repeat regions", repeat->getNumRegions());

  say("default rounding", stringifyRounding(div.getRounding()));
  div.setRounding(Rounding::Up);
  say("set rounding", stringifyRounding(div.getRounding()));
  say("adaptor rounding", stringifyRounding(DivOp::Adaptor(div).getRounding()));
  auto print = PrintOp::create(builder, loc, StringAttr(), ValueRange{x});
  print.getValuesMutable().append(y);
  say("printed values", print.getValues().size());
  say("has label", print.getLabel().has_value());
  say("explicit result type", ShiftOp::create(builder, loc, integer, x, 2).getType());
  ImplicitLocOpBuilder implicit(loc, builder);
  say("implicit location", ClampOp::create(implicit, x, range).getBounds());

  say("add computes", AddOp::compute(APInt(8, 6), APInt(8, 7)));
  say("mul computes", MulOp::compute(APInt(8, 6), APInt(8, 7)));
  say("mul cost", cast<CostOpInterface>(*mul).getCost());
  say("integer bytes", integer.getNumBytes());
  say("fixed bytes", fixed.getNumBytes());
  say("range holds 5", range.contains(5));
  say("range holds 6", range.contains(6));

  for (Type type : {Type(integer), Type(fixed), Type(builder.getI32Type())})
    llvm::outs() << "traits of " << type << ":" << (type.hasTrait<trait::Sized>() ? " native" : "")
                 << (type.hasTrait<trait::Radix<2>::Impl>() ? " radix-2" : "")
                 << (type.hasTrait<trait::Radix<10>::Impl>() ? " radix-10" : "")
                 << (type.hasTrait<TypeTrait::CalcExact>() ? " internal" : "")
                 << (type.hasTrait<trait::WholeBytes>() ? " predicate" : "") << " .\n";
  say("range is an interval", Attribute(range).hasTrait<trait::Interval>());
  say("value is an interval", Attribute(ValueAttr::get(integer, 1)).hasTrait<trait::Interval>());

  builder.createBlock(&repeat.getBody(), {}, {integer, fixed}, {loc, loc});
  YieldOp::create(builder, loc, repeat.getBody().getArguments());
  say("module verifies", succeeded(verify(*module)));

  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  auto input = x.getDefiningOp<InputOp>();
  input.getProperties().name = nullptr;
  say("nameless input verifies", succeeded(verify(input)));
  say("its own invariants hold", succeeded(input.verifyInvariantsImpl()));
}
