//===- FiniteValues.h - Stops at the first NaN or infinity ------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ACCESSES_FINITEVALUES_H
#define MGPU_LIB_RUNTIME_UNITS_ACCESSES_FINITEVALUES_H

#include "Model/Context.h"

namespace mgpu::rt {

enum NotFinite : uint8_t { HasNaN = 1, HasInfinity = 2 };

/// Returns a combination of `NotFinite` values.
int findNotFinite(ElementType type, const void *items, int64_t count);

/// Stops the run if the result of `op` has a NaN or an infinity that it did not
/// inherit. `operands` combines what `findNotFinite` says of its operands.
void expectFinite(Context &context, std::string_view op, ElementType type,
                  const void *items, std::span<const int64_t> shape,
                  int operands);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ACCESSES_FINITEVALUES_H
