// Prints a reference card of the calc dialect, from the table that
// emitters/op_table.py generates.

#include <cstdio>

struct OpInfo {
  const char *name, *arguments, *summary;
};

constexpr OpInfo ops[] = {
#include "Calc/OpTable.inc"
};

int main() {
  for (const OpInfo &op : ops)
    std::printf("%-14s %-24s %s\n", op.name, op.arguments, op.summary);
}
