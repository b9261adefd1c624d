// Reads one piece of IR per line, and reports all that MLIR makes of it. With an argument, calls the builders.

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/DerivedAttributeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include <iostream>
#include <sys/wait.h>
#include <unistd.h>

using namespace mlir;
using llvm::outs;

void loadDialects(MLIRContext &context);
void callBuilders(ImplicitLocOpBuilder &builder, Value integer, Value real, Value tensor);

static void show(StringRef title, Operation *op, OpPrintingFlags flags) {
  outs() << title << ": ";
  op->print(outs(), flags);
  outs() << "\n";
}

static void describe(Operation *op) {
  if (auto derived = dyn_cast<DerivedAttributeOpInterface>(op))
    outs() << "derived: " << derived.materializeDerivedAttributes() << "\n";
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (auto affecting = dyn_cast<MemoryEffectOpInterface>(op))
    affecting.getEffects(effects);
  for (auto &effect : effects) {
    outs() << "effect: " << isa<MemoryEffects::Read>(effect.getEffect()) << isa<MemoryEffects::Write>(effect.getEffect());
    if (Value value = effect.getValue())
      outs() << " " << value.getType();
    if (SymbolRefAttr symbol = effect.getSymbolRef())
      outs() << " " << symbol;
    outs() << "\n";
  }
}

static void examine(MLIRContext &context, StringRef text) {
  auto module = parseSourceString<ModuleOp>(text, &context);
  if (!module)
    return;
  show("custom", *module, {});
  show("generic", *module, OpPrintingFlags().printGenericOpForm());
  module->walk(describe);
  // Version 5 is the last to hold segment sizes as an attribute.
  for (int version : {5, 6}) {
    std::string bytes;
    llvm::raw_string_ostream stream(bytes);
    BytecodeWriterConfig config;
    config.setDesiredBytecodeVersion(version);
    (void)writeBytecodeToFile(*module, stream, config);
    outs() << "bytecode: " << llvm::toHex(bytes) << "\n";
    if (auto again = parseSourceString<ModuleOp>(bytes, &context))
      show("reread", *again, {});
  }
}

int main(int argc, char **) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  loadDialects(context);
  ScopedDiagnosticHandler handler(&context, [](Diagnostic &diagnostic) {
    outs() << "error: " << diagnostic.getLocation() << " " << diagnostic << "\n";
  });

  if (argc > 1) {
    ImplicitLocOpBuilder builder(UnknownLoc::get(&context), &context);
    auto module = ModuleOp::create(builder.getLoc());
    builder.setInsertionPointToStart(module.getBody());
    auto argument = [&](Type type) { return module.getBody()->addArgument(type, builder.getLoc()); };
    Value integer = argument(builder.getI32Type()), real = argument(builder.getF32Type());
    callBuilders(builder, integer, real, argument(RankedTensorType::get({2}, real.getType())));
    show("built", module, OpPrintingFlags().printGenericOpForm());
    return 0;
  }

  // MLIR itself crashes on some malformed IR, so each line gets a process.
  for (std::string line; std::getline(std::cin, line);) {
    if (fork() == 0) {
      examine(context, line);
      outs().flush();
      _exit(0);
    }
    int status;
    wait(&status);
    outs() << (status ? "crashed\n" : "") << "-----\n";
    outs().flush();
  }
}
