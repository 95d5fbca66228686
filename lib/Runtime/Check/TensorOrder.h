//===- TensorOrder.h - When tensor memory accesses are ordered --*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_CHECK_TENSORORDER_H
#define MGPU_LIB_RUNTIME_CHECK_TENSORORDER_H

#include "Check/Access.h"
#include "Check/Components.h"

namespace mgpu::rt {

/// Calls `report` on each rule that two conflicting accesses of tensor memory
/// break (TC4, TC6 to TC11, TC13). `timeline` is issuing `later`.
void judgeTensorAccess(const Access &earlier, const Access &later,
                       const Timeline &timeline, Components &components,
                       const std::function<void(Check)> &report);

/// Returns the stamp of `work` or, if nobody has waited for that, the stamp of
/// finished work that is pipelined after it.
Stamp getEnd(const Access &work, const Timeline &timeline,
             const Components &components);

struct Explanation {
  /// Completes the sentence "<the later access> ...".
  std::string relation;
  std::string fix;
};

Explanation explainTensorClash(Check check, const Access &earlier,
                               const Access &later, const Timeline &timeline,
                               const Components &components);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_CHECK_TENSORORDER_H
