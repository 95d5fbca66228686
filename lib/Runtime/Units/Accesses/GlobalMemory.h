//===- GlobalMemory.h - Allocates and frees global memory -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ACCESSES_GLOBALMEMORY_H
#define MGPU_LIB_RUNTIME_UNITS_ACCESSES_GLOBALMEMORY_H

#include "Check/Access.h"
#include "Model/Context.h"

namespace mgpu::rt {

/// Stops the run unless a buffer or a view can have this shape.
void checkShape(Context &context, std::span<const int64_t> shape);

/// Returns a new allocation, which is unwritten.
Allocation &allocateGlobal(Context &host, std::string name, ElementType type,
                           Shape shape);

void freeGlobal(Context &host, Buffer &buffer,
                Engine engine = Engine::HostFree);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ACCESSES_GLOBALMEMORY_H
