//===- Memory.h - Descriptors, allocations and accesses ---------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_GPUTOMGPU_MEMORY_H
#define MGPU_LIB_CONVERSION_GPUTOMGPU_MEMORY_H

#include "GPUToMGPU/Flattener.h"

namespace mgpu {

/// Where an access goes.
struct Place {
  /// Returns the modifier that names its state space.
  std::string getSpaceName() const;

  mlir::Value address;
  unsigned space = GenericSpace;
  /// What the program promises. An instruction is no wider than this.
  int64_t alignment = 1;
  /// Modifiers, such as ".acquire.gpu".
  std::string order = {};
};

Scalars load(Flattener &f, const Place &place, mlir::Type type);
void store(Flattener &f, const Place &place, mlir::Type type,
           mlir::ValueRange scalars);

/// Converts an address from one space to another.
mlir::Value castAddress(Flattener &f, mlir::Value address, unsigned from,
                        unsigned to);

/// A memref, as MLIR's lowering to LLVM holds it.
struct Descriptor {
  /// What the type knows takes precedence over `scalars`, as it does there.
  Descriptor(Flattener &f, mlir::MemRefType type,
             llvm::ArrayRef<mlir::Value> scalars);
  /// Takes a value of the source.
  Descriptor(Flattener &f, mlir::Value memref);
  /// Lays `sizes` out in row-major order.
  static Descriptor at(Flattener &f, mlir::MemRefType type, mlir::Value address,
                       mlir::ValueRange sizes);

  Scalars flatten() const;
  void setRowMajor(Flattener &f, mlir::ValueRange shape);
  mlir::Value countBytes(Flattener &f) const;
  /// Missing indices are zero.
  Place locate(Flattener &f, mlir::ValueRange indices = {}) const;

  mlir::MemRefType type;
  Layout element;
  unsigned space;
  mlir::Value allocated, aligned, offset;
  Scalars sizes, strides;
};

void copyMemRef(Flattener &f, const Descriptor &from, const Descriptor &to);

/// Returns the memref type by which the runtime can hold `type`, or null.
mlir::MemRefType getHostType(mlir::Type type);
/// These convert between such a memref of the target and its descriptor.
Descriptor importMemRef(Flattener &f, mlir::Value memref, bool isReadOnly);
mlir::Value exportMemRef(Flattener &f, const Descriptor &descriptor);
/// Returns null unless `descriptor` is the whole of one.
mlir::Value findHostMemRef(Flattener &f, const Descriptor &descriptor);

/// Returns whether several elements of a memref share a byte. MLIR's lowering
/// gives each its own, so only whole memrefs of them mean the same in both.
bool isPacked(mlir::Type memref);

/// Returns the address of memory that lives as long as its host code or lane.
mlir::Value allocateOnStack(Flattener &f, llvm::StringRef name, int64_t bytes);
/// Returns an address in the shared space, or null if `type` is not static.
mlir::Value allocateShared(Flattener &f, llvm::StringRef name,
                           mlir::MemRefType type, int64_t alignment = 1);
/// Allocates memory of a lane or a block, as the space of `type` says.
Outcome allocateInKernel(Flattener &f, llvm::StringRef name,
                         mlir::MemRefType type, int64_t alignment = 1);
/// Gives each shared allocation of a finished kernel its address.
void placeShared(Kernel &kernel);

/// Returns what findings call the memory that is allocated at `loc`.
std::string nameAllocation(mlir::Location loc, llvm::StringRef kind);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_GPUTOMGPU_MEMORY_H
