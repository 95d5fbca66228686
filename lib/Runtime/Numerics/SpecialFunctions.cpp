//===- SpecialFunctions.cpp - What CUDA has and libm lacks ----------------===//

#include "Numerics/SpecialFunctions.h"

#include <cmath>
#include <limits>
#include <numbers>

using namespace mgpu::rt;

template <typename Real>
static bool isNegligible(Real term, Real sum) {
  return std::fabs(term) <=
         std::fabs(sum) * std::numeric_limits<Real>::epsilon();
}

/// The reductions here are exact, so whole and half turns give exact zeros.
template <typename Real>
Real SpecialFunctions<Real>::sinPi(Real x) {
  Real turns = std::remainder(x, Real{2});
  if (std::fabs(turns) > Real{0.5})
    turns = std::copysign(Real{1}, turns) - turns;
  return turns == 0 ? std::copysign(Real{0}, x)
                    : std::sin(std::numbers::pi_v<Real> * turns);
}

template <typename Real>
Real SpecialFunctions<Real>::cosPi(Real x) {
  Real turns = std::fabs(std::remainder(x, Real{2}));
  return std::sin(std::numbers::pi_v<Real> * (Real{0.5} - turns));
}

/// Newton's method. `getStep` takes a guess, and the slope of erf there.
template <typename Real, typename GetStep>
static Real refineRoot(Real x, const GetStep &getStep) {
  constexpr int mostSteps = 12;
  for (int i = 0; i < mostSteps; ++i) {
    Real step =
        getStep(x, 2 * std::numbers::inv_sqrtpi_v<Real> * std::exp(-x * x));
    x += step;
    if (isNegligible(step / 4, x))
      break;
  }
  return x;
}

template <typename Real>
Real SpecialFunctions<Real>::inverseErf(Real y) {
  if (y == 0 || std::isnan(y))
    return y;
  if (std::fabs(y) > 1)
    return std::numeric_limits<Real>::quiet_NaN();
  if (std::fabs(y) > Real{0.5})
    return std::copysign(inverseErfc(1 - std::fabs(y)), y);
  return refineRoot(
      y, [y](Real x, Real slope) { return (y - std::erf(x)) / slope; });
}

template <typename Real>
Real SpecialFunctions<Real>::inverseErfc(Real y) {
  if (std::isnan(y) || y < 0 || y > 2)
    return std::numeric_limits<Real>::quiet_NaN();
  if (y == 0)
    return std::numeric_limits<Real>::infinity();
  if (y > Real{1.5})
    return -inverseErfc(2 - y);
  if (y >= Real{0.5})
    return inverseErf(1 - y);
  // The logarithm of erfc is concave, and this guess is above the root.
  return refineRoot(std::sqrt(-std::log(y)), [y](Real x, Real slope) {
    Real tail = std::erfc(x);
    return std::log(tail / y) * tail / slope;
  });
}

/// From here on, the asymptotic series below reach any precision that is
/// needed before they diverge.
static constexpr int leastAsymptotic = 50;

template <typename Real>
Real SpecialFunctions<Real>::scaledErfc(Real x) {
  if (std::isnan(x) || x < 0 || x * x < 2 * leastAsymptotic)
    return std::exp(x * x) * std::erfc(x);
  Real sum = 1, term = 1;
  for (int k = 1; !isNegligible(term, sum); ++k)
    sum += term *= (1 - (2 * k)) / (2 * x * x);
  return sum * std::numbers::inv_sqrtpi_v<Real> / x;
}

template <typename Real>
Real SpecialFunctions<Real>::besselI(int order, Real x) {
  if (std::signbit(x))
    return order == 0 ? besselI(0, -x) : -besselI(1, -x);
  if (!std::isfinite(x))
    return x;
  Real sum = 1, term = 1;
  if (x < leastAsymptotic) {
    for (int k = 1; !isNegligible(term, sum); ++k)
      sum += term *= x * x / (4 * k * (k + order));
    return order == 0 ? sum : sum * x / 2;
  }
  for (int k = 1; !isNegligible(term, sum); ++k)
    sum += term *=
        ((((2 * k) - 1) * ((2 * k) - 1)) - (4 * order)) / (8 * k * x);
  return std::exp(x) * sum / std::sqrt(2 * std::numbers::pi_v<Real> * x);
}

template struct mgpu::rt::SpecialFunctions<double>;
template struct mgpu::rt::SpecialFunctions<long double>;
