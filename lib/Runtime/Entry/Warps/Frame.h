//===- Frame.h - One call by some lanes of a warp ---------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_WARPS_FRAME_H
#define MGPU_LIB_RUNTIME_ENTRY_WARPS_FRAME_H

#include "Model/Operands.h"
#include "Support/Pool.h"
#include "Support/Recycler.h"

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <utility>

namespace mgpu::rt {

struct Frame;
using FrameRef = boost::intrusive_ptr<Frame>;

struct Frame
    : boost::intrusive_ref_counter<Frame, boost::thread_unsafe_counter>,
      Recycled {
  Frame() = default;
  Frame(const Frame &) = delete;
  Frame &operator=(const Frame &) = delete;
  ~Frame() {
    // Recursion would overflow the stack.
    while (caller && caller->use_count() == 1)
      caller = std::exchange(caller->caller, nullptr);
  }

  Pool::Lease memory;
  Registers registers = {};
  /// Each lane has `stackBytes` here.
  std::byte *stack = nullptr;
  int64_t stackBytes = 0;
  FrameRef caller;
  /// The caller's list of results, which its next op follows.
  const uint32_t *results = nullptr;
  /// The bytes that one lane has in this frame and all its callers.
  int64_t depth = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_WARPS_FRAME_H
