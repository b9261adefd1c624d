include "Base.td"

class Note<string words> { string text = words; }

def Width : Number<"width", "11">;
def Widen : PassBase<"widen", [Width]>;
def Narrow : PassBase<"narrow", [Number<"bits", "21">]>;
def Greeting : Note<"hello">;
