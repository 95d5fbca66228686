//===- Accesses.h - Loads and stores that are atomic ------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_ACCESSES_H
#define MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_ACCESSES_H

#include "Entry/Instructions/Form.h"

namespace mgpu::rt {

/// What a load or a store moves: `count` operands of `type`.
struct Transfer {
  StateSpace space;
  ElementType type;
  int count;
  /// Whether two elements make one `.b128`.
  bool isWide = false;

  int getItemBytes() const { return getInfo(type).itemBytes(); }
  int getBytes() const { return count * getItemBytes(); }
};

/// Returns the length of the instruction's vectors, which is 1 for scalars.
int takeVectorLength(Form &form);

/// Makes a generic `transfer` global if it has a form that only that space has.
void narrowToGlobal(const Form &form, Transfer &transfer);

/// These take over from a decoder that has found the access to be strong.
/// `extra` counts the inputs that steer caches.
Action decodeAtomicLoad(Form &form, Transfer transfer, Semantics semantics,
                        size_t extra);
Action decodeAtomicStore(Form &form, Transfer transfer, Semantics semantics,
                         size_t extra);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_ENTRY_INSTRUCTIONS_ACCESSES_H
