namespace mlir { class Pass; }
namespace std { template <class> class unique_ptr; }

#define GEN_PASS_DECL
#include "Passes.h.inc"

int main() { return WidenOptions().width; }
