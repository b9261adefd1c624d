module attributes {test.rounding = #calc<rounding up>, test.value = #calc.value<-3> : !calc.int<8>} {
  %0 = calc.input "x" {note} : !calc.int<32>
  %1 = calc.constant -7 {note} : !calc.int<32>
  %2 = calc.add %0, %1 : !calc.int<32>
  %3 = calc.sub %2, %1 : !calc.int<32>
  %4 = calc.mul %3, %3 : !calc.int<32>
  %5 = calc.div %4, %1 : !calc.int<32>
  %6 = calc.div %5, %1 round down : !calc.int<32>
  %7 = calc.shift %6 by 3 : !calc.int<32>
  %8 = calc.widen %7 : !calc.int<32>
  %9 = calc.input "y" : !calc.fixed<width = 16>
  %10 = calc.constant 5 : !calc.fixed<width = 64, scale = 6>
  %11 = calc.clamp %9 into #calc.range<-5 to 5> of !calc.fixed<width = 16>
  %12:2 = calc.repeat 4 times (%8, %11 : !calc.int<64>, !calc.fixed<width = 16>) {
  ^bb0(%arg0: !calc.int<64>, %arg1: !calc.fixed<width = 16>):
    calc.yield %arg0, %arg1 : !calc.int<64>, !calc.fixed<width = 16>
  }
  calc.repeat 2 times {
    calc.print %10 : !calc.fixed<width = 64, scale = 6>
  }
  calc.print "both" = %12#0, %12#1 : !calc.int<64>, !calc.fixed<width = 16>
}
