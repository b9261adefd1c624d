include "Base.td"

def Lower : PassBase<"lower", []>;
def Late { int kind = 6; }
