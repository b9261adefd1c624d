// Only the pieces' objects show that this cannot be split: each would have its own Stop.
#include "Toy.h"

namespace { struct Stop {}; }
static int scaled(int value) { return value < 0 ? throw Stop() : value; }

#define GET_OP_CLASSES
#include "Toy.cpp.inc"

int guarded() {
  try { return toy::AddOp::run(); } catch (Stop) { return 0; }
}
