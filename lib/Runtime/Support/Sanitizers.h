//===- Sanitizers.h - What the sanitizers cannot see alone ------*- C++ -*-===//
//
// In a build without a sanitizer, everything here does nothing.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_SANITIZERS_H
#define MGPU_LIB_RUNTIME_SUPPORT_SANITIZERS_H

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace mgpu::rt::sanitizers {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool areOn = true;
#else
inline constexpr bool areOn = false;
#endif

struct Stack {
  const void *bottom = nullptr;
  size_t bytes = 0;
};

#ifdef __SANITIZE_ADDRESS__
inline void forbid(const void *first, size_t bytes) {
  __asan_poison_memory_region(first, bytes);
}
inline void allow(const void *first, size_t bytes) {
  __asan_unpoison_memory_region(first, bytes);
}
inline void startSwitch(Stack to) {
  __sanitizer_start_switch_fiber(nullptr, to.bottom, to.bytes);
}
inline void finishSwitch(Stack &from) {
  __sanitizer_finish_switch_fiber(nullptr, &from.bottom, &from.bytes);
}
#else
inline void forbid(const void *, size_t) {}
inline void allow(const void *, size_t) {}
inline void startSwitch(Stack) {}
inline void finishSwitch(Stack &) {}
#endif

/// ThreadSanitizer's record of the calls on one stack.
class CallRecord {
public:
#ifdef __SANITIZE_THREAD__
  CallRecord() = default;
  CallRecord(const CallRecord &) = delete;
  CallRecord &operator=(const CallRecord &) = delete;
  ~CallRecord() { __tsan_destroy_fiber(fiber); }
#endif

  /// Calls `jump`, which goes to the stack and comes back.
  template <typename Jump>
  void during(const Jump &jump) {
#ifdef __SANITIZE_THREAD__
    void *caller = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(fiber, 0);
    jump();
    __tsan_switch_to_fiber(caller, 0);
#else
    jump();
#endif
  }

#ifdef __SANITIZE_THREAD__
private:
  void *fiber = __tsan_create_fiber(0);
#endif
};

} // namespace mgpu::rt::sanitizers

#endif // MGPU_LIB_RUNTIME_SUPPORT_SANITIZERS_H
