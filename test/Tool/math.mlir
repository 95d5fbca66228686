// Ops of the math dialect compile, whether they become an instruction, a
// call of the C library or an expansion.
//
// RUN: %check

// The C library.
func.func @main() {
  // Through memory, so that nothing is folded.
  %constant = arith.constant 0.5 : f32
  %cell = memref.alloc() : memref<f32>
  memref.store %constant, %cell[] : memref<f32>
  %x = memref.load %cell[] : memref<f32>
  %asin = math.asin %x : f32
  %want_asin = arith.constant 0.523599 : f32
  mgpu.expect_near %asin, %want_asin atol 1.0e-5 : f32
  %atanh = math.atanh %x : f32
  %want_atanh = arith.constant 0.549306 : f32
  mgpu.expect_near %atanh, %want_atanh atol 1.0e-5 : f32
  %erf = math.erf %x : f32
  %want_erf = arith.constant 0.520500 : f32
  mgpu.expect_near %erf, %want_erf atol 1.0e-5 : f32
  %erfc = math.erfc %x : f32
  %want_erfc = arith.constant 0.479500 : f32
  mgpu.expect_near %erfc, %want_erfc atol 1.0e-5 : f32
  %expm1 = math.expm1 %x : f32
  %want_expm1 = arith.constant 0.648721 : f32
  mgpu.expect_near %expm1, %want_expm1 atol 1.0e-5 : f32
  %log1p = math.log1p %x : f32
  %want_log1p = arith.constant 0.405465 : f32
  mgpu.expect_near %log1p, %want_log1p atol 1.0e-5 : f32
  %tanh = math.tanh %x : f32
  %want_tanh = arith.constant 0.462117 : f32
  mgpu.expect_near %tanh, %want_tanh atol 1.0e-5 : f32
  %atan2 = math.atan2 %x, %x : f32
  %want_atan2 = arith.constant 0.785398 : f32
  mgpu.expect_near %atan2, %want_atan2 atol 1.0e-5 : f32
  %powf = math.powf %x, %x : f32
  %want_powf = arith.constant 0.707107 : f32
  mgpu.expect_near %powf, %want_powf atol 1.0e-5 : f32
  return
}

// -----

// Instructions and expansions.
func.func @main() {
  // Through memory, so that nothing is folded.
  %constant = arith.constant 0.5 : f32
  %cell = memref.alloc() : memref<f32>
  memref.store %constant, %cell[] : memref<f32>
  %x = memref.load %cell[] : memref<f32>
  %rsqrt = math.rsqrt %x : f32
  %want_rsqrt = arith.constant 1.414214 : f32
  mgpu.expect_near %rsqrt, %want_rsqrt atol 1.0e-5 : f32
  %round = math.round %x : f32
  %want_round = arith.constant 1.000000 : f32
  mgpu.expect_near %round, %want_round atol 1.0e-5 : f32
  %roundeven = math.roundeven %x : f32
  %want_roundeven = arith.constant 0.000000 : f32
  mgpu.expect_near %roundeven, %want_roundeven atol 1.0e-5 : f32
  %copysign = math.copysign %x, %x : f32
  %want_copysign = arith.constant 0.500000 : f32
  mgpu.expect_near %copysign, %want_copysign atol 1.0e-5 : f32
  %fma = math.fma %x, %x, %x : f32
  %want_fma = arith.constant 0.750000 : f32
  mgpu.expect_near %fma, %want_fma atol 1.0e-5 : f32
  %clampf = math.clampf %x to [%x, %x] : f32
  %want_clampf = arith.constant 0.500000 : f32
  mgpu.expect_near %clampf, %want_clampf atol 1.0e-5 : f32
  return
}

// -----

// Classification.
func.func @main() {
  // Through memory, so that nothing is folded.
  %constant = arith.constant 0.5 : f16
  %cell = memref.alloc() : memref<f16>
  memref.store %constant, %cell[] : memref<f16>
  %x = memref.load %cell[] : memref<f16>
  %isnan = math.isnan %x : f16
  %want_isnan = arith.constant false
  mgpu.expect_eq %isnan, %want_isnan : i1
  %isinf = math.isinf %x : f16
  %want_isinf = arith.constant false
  mgpu.expect_eq %isinf, %want_isinf : i1
  %isfinite = math.isfinite %x : f16
  %want_isfinite = arith.constant true
  mgpu.expect_eq %isfinite, %want_isfinite : i1
  %isnormal = math.isnormal %x : f16
  %want_isnormal = arith.constant true
  mgpu.expect_eq %isnormal, %want_isnormal : i1
  return
}

// -----

// Integers.
func.func @main() {
  // Through memory, so that nothing is folded.
  %constant = arith.constant 6 : i32
  %cell = memref.alloc() : memref<i32>
  memref.store %constant, %cell[] : memref<i32>
  %x = memref.load %cell[] : memref<i32>
  %ctlz = math.ctlz %x : i32
  %want_ctlz = arith.constant 29 : i32
  mgpu.expect_eq %ctlz, %want_ctlz : i32
  %cttz = math.cttz %x : i32
  %want_cttz = arith.constant 1 : i32
  mgpu.expect_eq %cttz, %want_cttz : i32
  %ctpop = math.ctpop %x : i32
  %want_ctpop = arith.constant 2 : i32
  mgpu.expect_eq %ctpop, %want_ctpop : i32
  %absi = math.absi %x : i32
  %want_absi = arith.constant 6 : i32
  mgpu.expect_eq %absi, %want_absi : i32
  %ipowi = math.ipowi %x, %x : i32
  %want_ipowi = arith.constant 46656 : i32
  mgpu.expect_eq %ipowi, %want_ipowi : i32
  return
}
