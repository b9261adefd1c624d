// calc-opt fold.mlir --canonicalize --calc-estimate-cost

%x = calc.input "x" : !calc.int<32>
%two = calc.constant 2 : !calc.int<32>
%five = calc.constant 5 : !calc.int<32>
%seven = calc.add %two, %five : !calc.int<32>
%factor = calc.mul %seven, %seven : !calc.int<32>
%scaled = calc.mul %x, %factor : !calc.int<32>
%half = calc.div %scaled, %two round up : !calc.int<32>
%wide = calc.widen %half : !calc.int<32>
calc.print "result" = %wide : !calc.int<64>
