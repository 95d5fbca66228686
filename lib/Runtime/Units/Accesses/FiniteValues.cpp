//===- FiniteValues.cpp - Stops at the first NaN or infinity --------------===//

#include "Units/Accesses/FiniteValues.h"

#include "Numerics/Items.h"

#include <cmath>

using namespace mgpu::rt;

static double decodeItem(ElementType type, const void *items, int64_t index) {
  return decode(type, readItem(getInfo(type),
                               static_cast<const std::byte *>(items), index));
}

int mgpu::rt::findNotFinite(ElementType type, const void *items,
                            int64_t count) {
  int found = 0;
  if (getInfo(type).kind != NumberKind::Float)
    return found;
  for (int64_t i = 0; i < count; ++i) {
    double value = decodeItem(type, items, i);
    found |= (std::isnan(value) ? HasNaN : 0) |
             (std::isinf(value) ? HasInfinity : 0);
  }
  return found;
}

void mgpu::rt::expectFinite(Context &context, std::string_view op,
                            ElementType type, const void *items,
                            std::span<const int64_t> shape, int operands) {
  if ((operands & HasNaN) || getInfo(type).kind != NumberKind::Float)
    return;
  int64_t count = countElements(shape).value_or(0);
  for (int64_t i = 0; i < count; ++i) {
    double value = decodeItem(type, items, i);
    if (std::isfinite(value) || (std::isinf(value) && (operands & HasInfinity)))
      continue;
    context.halt(Check::NotFinite, nameOp(op), " in ", context.who(), " gives ",
                 std::isnan(value) ? "NaN" : concat(value),
                 shape.empty() ? "" : " at " + formatPosition(shape, i));
  }
}
