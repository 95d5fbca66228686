//===- Products.h - Computes an MMA as the run's options ask ----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_TENSORCORES_PRODUCTS_H
#define MGPU_LIB_RUNTIME_UNITS_TENSORCORES_PRODUCTS_H

#include "Model/Context.h"
#include "Numerics/TensorCores.h"

namespace mgpu::rt {

/// Computes a product, and looks for NaNs in it if the run asks for that.
void runMma(Context &context, MmaFamily family, const Mma &mma);

/// Tells a run that asks for exact bits that `what` may not have them (RUN6).
void noteUnknownBits(Context &context, std::string_view what);

/// Counts a product against the step limit.
void chargeProduct(Context &context, int64_t m, int64_t n, int64_t k);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_TENSORCORES_PRODUCTS_H
