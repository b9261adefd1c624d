#pragma once
#include <Library.h>

namespace toy {
struct ToyDialect : mlir::Dialect { void initialize(); };
} // namespace toy

#define GET_OP_CLASSES
#include "Toy.h.inc"
