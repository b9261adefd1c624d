// calc-opt interest.mlir --calc-estimate-cost

!money = !calc.fixed<width = 64, scale = 4>

%deposit = calc.input "deposit" : !money
%rate = calc.constant 10350 : !money
%balance = calc.repeat 10 times (%deposit : !money) {
^year(%sum: !money):
  %grown = calc.mul %sum, %rate : !money
  %capped = calc.clamp %grown into #calc.range<0 to 1000000000> of !money
  calc.yield %capped : !money
}
calc.print "balance" = %balance : !money
