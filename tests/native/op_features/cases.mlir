zoo.segments %a {:}
%r:3 = zoo.segments %a, %f [%a, %t : i32, tensor<2xf32>] {(%a, %b), (), (%b) : (i32, i32), (), (i32)} {alpha = 1 : i32, zeta = 2 : i32, other} first i32 -> f32, f64
zoo.attributes @name = 1 <i32> small off
zoo.attributes @name = 2 <f32> "very large" to @other read weight 9 on attributes {label = "y"}
zoo.attributes @name = 3 <i32> large "read|write" weight 7 off attributes {label = "x", other = 1}
zoo.properties 1 <{list = array<i32>, required = 1 : i32}>
zoo.properties 2 5 flag <{label = "y", list = array<i32: 1, 2>, note = "z", required = 1 : i32}> {other}
zoo.clauses end
zoo.clauses size = large fast many(%a, %f : i32, f32) one(%b) {other} end
%r = zoo.regions %a : i32 {}
%r = zoo.regions %f : f32 { zoo.yield %a : i32 } { zoo.yield {other} } more {}, { zoo.yield } {other}
zoo.branch %f : f32 ^one []
zoo.branch %a, %b, %f, %b, %a : i32, i32, f32, i32, i32 ^one [^two, ^one] {other}
%r:3 = zoo.types %t, %t : tensor<2xf32>
%r = zoo.same %a, %b : (i32, i32) -> i32
%r = zoo.same %f {step = 4 : i32} : (f32) -> f32
%r = zoo.constant 5 : i64
zoo.custom 1 * *
zoo.custom of %a : i32 2 * * * * as "label" ok {other}
