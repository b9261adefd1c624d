#include "Toy.h"

static int scaled(int value) { return value * 10; }

#define GET_OP_CLASSES
#include "Toy.cpp.inc"

void toy::ToyDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Toy.cpp.inc"
  >();
}
