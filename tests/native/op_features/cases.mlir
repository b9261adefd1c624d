features.segments %a {:}
%r:3 = features.segments %a, %f [%a, %t : i32, tensor<2xf32>] {(%a, %b), (), (%b) : (i32, i32), (), (i32)} {alpha = 1 : i32, zeta = 2 : i32, other} first i32 -> f32, f64
features.attributes @name = 1 <i32> small off
features.attributes @name = 2 <f32> "very large" to @other read weight 9 on attributes {label = "y"}
features.attributes @name = 3 <i32> large "read|write" weight 7 off attributes {label = "x", other = 1}
features.properties 1 <{list = array<i32>, required = 1 : i32}>
features.properties 2 5 flag <{label = "y", list = array<i32: 1, 2>, note = "z", required = 1 : i32}> {other}
features.clauses end
features.clauses size = large fast many(%a, %f : i32, f32) one(%b) {other} end
%r = features.regions %a : i32 {}
%r = features.regions %f : f32 { features.yield %a : i32 } { features.yield {other} } more {}, { features.yield } {other}
features.branch %f : f32 ^one []
features.branch %a, %b, %f, %b, %a : i32, i32, f32, i32, i32 ^one [^two, ^one] {other}
%r:3 = features.types %t, %t : tensor<2xf32>
%r = features.same %a, %b : (i32, i32) -> i32
%r = features.same %f {step = 4 : i32} : (f32) -> f32
%r = features.constant 5 : i64
features.custom 1 * *
features.custom of %a : i32 2 * * * * as "label" ok {other}
