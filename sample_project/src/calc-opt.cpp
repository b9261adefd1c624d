// An opt-style tool for the calc dialect, and the dialect's one pass.

#include "Calc/CalcOps.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace calc {

#define GEN_PASS_DECL
#define GEN_PASS_DEF_ESTIMATECOST
#define GEN_PASS_REGISTRATION
#include "Calc/Passes.h.inc"

static uint64_t costOf(Block &block) {
  uint64_t cycles = 0;
  for (Operation &op : block) {
    if (auto costed = dyn_cast<CostOpInterface>(op))
      cycles += costed.getCost();
    else if (auto repeat = dyn_cast<RepeatOp>(op))
      cycles += repeat.getCount() * costOf(repeat.getBody().front());
  }
  return cycles;
}

struct EstimateCost : impl::EstimateCostBase<EstimateCost> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    uint64_t cycles = costOf(*module.getBody());
    if (budget != 0 && cycles > budget) {
      module.emitError() << "takes " << cycles << " cycles, over the budget";
      return signalPassFailure();
    }
    auto *dialect = getContext().getLoadedDialect<CalcDialect>();
    dialect->getCostAttrHelper().setAttr(
        module, Builder(&getContext()).getI64IntegerAttr(cycles));
  }
};

} // namespace calc

int main(int argc, char **argv) {
  registerCanonicalizer();
  calc::registerCalcPasses();
  DialectRegistry registry;
  registry.insert<calc::CalcDialect>();
  return asMainReturnCode(MlirOptMain(argc, argv, "calc optimizer\n", registry));
}
