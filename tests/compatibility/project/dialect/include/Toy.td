class Op<int number> {
  string cppNamespace = "::toy";
  int value = number;
}

// Their names put two in each shard.
def AddOp : Op<1>;
def DivOp : Op<2>;
def LoadOp : Op<3>;
def PushOp : Op<40>;
