//===- SpecialFunctions.h - What CUDA has and libm lacks --------*- C++ -*-===//
//
// Each exists for `double` and `long double`. Its result is good enough to be
// rounded to the next narrower type.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_NUMERICS_SPECIALFUNCTIONS_H
#define MGPU_LIB_RUNTIME_NUMERICS_SPECIALFUNCTIONS_H

namespace mgpu::rt {

template <typename Real>
struct SpecialFunctions {
  /// Of pi times `x`.
  static Real sinPi(Real x);
  static Real cosPi(Real x);

  static Real inverseErf(Real y);
  static Real inverseErfc(Real y);
  /// exp(x * x) * erfc(x).
  static Real scaledErfc(Real x);

  /// The modified Bessel function of the first kind, of order 0 or 1.
  static Real besselI(int order, Real x);
};

extern template struct SpecialFunctions<double>;
extern template struct SpecialFunctions<long double>;

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_NUMERICS_SPECIALFUNCTIONS_H
