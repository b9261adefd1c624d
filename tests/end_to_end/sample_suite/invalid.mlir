// expected-error @+1 {{the width must be 1 to 64, not 65}}
%0 = calc.input "x" : !calc.int<65>

// -----

// expected-error @+1 {{9 decimals do not fit in 16 bits}}
%0 = calc.input "x" : !calc.fixed<scale = 9, width = 16>

// -----

// expected-error @+1 {{struct is missing required parameter: width}}
%0 = calc.input "x" : !calc.fixed<scale = 1>

// -----

// expected-error @+1 {{duplicate or unknown struct parameter name: width}}
%0 = calc.input "x" : !calc.fixed<width = 8, width = 8>

// -----

// expected-error @+1 {{unknown  type `real` in dialect `calc`}}
%0 = calc.input "x" : !calc.real

// -----

// expected-error @+1 {{the range is empty}}
module attributes {test.range = #calc.range<2 to 1>} {}

// -----

// expected-error @+1 {{result #0 must be signed integer or decimal fixed-point number, but got 'i32'}}
%0 = calc.input "x" : i32

// -----

%0 = calc.input "x" : !calc.int<8>
// expected-error @+1 {{attribute 'bits' failed to satisfy constraint: 32-bit signless integer attribute whose value is positive}}
%1 = calc.shift %0 by 0 : !calc.int<8>

// -----

%0 = calc.input "x" : !calc.int<8>
%1 = calc.input "y" : !calc.int<16>
// expected-error @+1 {{requires the same type for all operands and results}}
%2 = "calc.add"(%0, %1) : (!calc.int<8>, !calc.int<16>) -> !calc.int<8>

// -----

// The verifier asks the type for a trait.
%0 = calc.input "x" : !calc.fixed<width = 8>
// expected-error @+1 {{needs a binary type, not '!calc.fixed<width = 8>'}}
%1 = calc.shift %0 by 1 : !calc.fixed<width = 8>

// -----

// The verifier asks the attribute for a trait.
%0 = calc.input "x" : !calc.int<8>
// expected-error @+1 {{needs an interval, not #calc<rounding up>}}
%1 = calc.clamp %0 into #calc<rounding up> of !calc.int<8>

// -----

%0 = calc.input "x" : !calc.int<64>
// expected-error @+1 {{can only widen an integer of up to 4 bytes}}
%1 = calc.widen %0 : !calc.int<64>

// -----

%0 = calc.input "x" : !calc.int<8>
// expected-error @+2 {{inferred type(s) '!calc.int<16>' are incompatible with return type(s) of operation '!calc.int<8>'}}
// expected-error @+1 {{failed to infer returned types}}
%1 = "calc.widen"(%0) : (!calc.int<8>) -> !calc.int<8>

// -----

%0 = calc.input "x" : !calc.int<8>
// expected-error @+1 {{needs a body that takes and yields its result types}}
%1 = calc.repeat 2 times (%0 : !calc.int<8>) {}

// -----

// OpAdaptorVerifier: the missing attribute comes before the wrong parent and the wrong result type.
calc.repeat 1 times {
  // expected-error @+1 {{'calc.input' op requires attribute 'name'}}
  %0 = "calc.input"() : () -> i32
}

// -----

calc.repeat 1 times {
  // expected-error @+1 {{expects parent op 'builtin.module'}}
  %0 = "calc.input"() <{name = "x"}> : () -> i32
}
