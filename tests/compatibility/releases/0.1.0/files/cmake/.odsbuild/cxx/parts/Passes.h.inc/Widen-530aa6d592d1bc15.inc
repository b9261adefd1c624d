// A part of Passes.h.inc, copied by odsbuild-cxx. To change it, edit the .td file.
struct WidenOptions {
  int width = 12;
};
