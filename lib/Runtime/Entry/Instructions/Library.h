//===- Library.h - Functions that the runtime stands in for -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_LIBRARY_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_LIBRARY_H

#include "Entry/Instructions/Form.h"

namespace mgpu::rt {

std::string loadString(Context &context, uint64_t address,
                       size_t limit = SIZE_MAX);

/// Adds `printf`, and the helpers of `mlir-runner`.
void addPrinting(FunctionDecoders &functions);
void addConversionChecks(FunctionDecoders &functions);
void addDevices(FunctionDecoders &functions);
void addCounters(FunctionDecoders &functions);
/// Adds those functions of libdevice that take a pointer.
void addLibdevice(FunctionDecoders &functions);
void addStreams(FunctionDecoders &functions);
void addParallelLoops(FunctionDecoders &functions);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_LIBRARY_H
