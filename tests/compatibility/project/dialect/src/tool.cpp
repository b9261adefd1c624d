#include "Toy.h"

int main() {
  toy::ToyDialect().initialize();
  printf("%d", toy::PushOp::value);
}
