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
  /// Whether its indices have been checked against its allocation.
  bool isBounded = false;
  /// Whether LLVM loads it through the cache that is not coherent.
  bool isInvariant = false;
};

Scalars load(Flattener &f, const Place &place, mlir::Type type);
void store(Flattener &f, const Place &place, mlir::Type type,
           mlir::ValueRange scalars);

/// These take a generic address of an i64.
mlir::Value loadWord(Flattener &f, mlir::Value address, int64_t offset = 0);
void storeWord(Flattener &f, mlir::Value address, mlir::Value word);

/// Emits an instruction whose first input is an address in `place`.
Scalars access(Flattener &f, const Place &place, const llvm::Twine &opcode,
               mlir::ValueRange inputs, mlir::TypeRange outputs = {});

/// Calls `memcpy`, `memmove` or `memset`, on generic addresses.
void callOnBytes(Flattener &f, llvm::StringRef function, mlir::Value target,
                 mlir::Value source, mlir::Value bytes);

enum class Touch : uint8_t { Read, Write, Update, Allocate };
/// In a parallel loop, tells the runtime what happens at a generic address.
void noteForIterations(Flattener &f, Touch touch, mlir::Value address,
                       mlir::Value bytes);

/// Returns whether a function may change an argument that is `byval`.
bool needsOwnCopy(mlir::FunctionOpInterface function, unsigned index);

/// Fills in `kernel.invariantLoads`.
void findInvariantLoads(Kernel &kernel);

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

/// Copies as `gpu.memcpy` does, which can reach the device's memory.
void copyByDriver(Flattener &f, const Descriptor &from, const Descriptor &to);

/// Tells the runtime whether the allocation at `address` has a `property`:
/// "device", "pageable", "parameter" or "registered".
void markMemory(Flattener &f, mlir::Value address, llvm::StringRef property,
                bool holds = true);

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

/// Returns nothing unless a kernel could allocate `type`.
std::optional<int64_t> countStaticBytes(mlir::MemRefType type);

/// `op` may be null.
mlir::Value allocateOnHost(Flattener &f, llvm::StringRef name,
                           mlir::Value bytes, mlir::Operation *op);
/// Returns the address of fresh memory for a run of `op`, which is null for
/// memory that lives as long as its lane.
mlir::Value allocateOnStack(Flattener &f, llvm::StringRef name,
                            mlir::Value bytes, mlir::Operation *op);
/// Tells the runtime of a variable's alignment, which is zero if it is that of
/// its `element`.
void declareAlignment(Flattener &f, mlir::Value address, int64_t alignment,
                      mlir::Type element);
/// Frees what `body` allocates on a lane's stack.
Outcome inStackFrame(Flattener &f, llvm::function_ref<Outcome()> body);

/// Returns an address in the shared space, or null if `type` is not static.
/// An `alignment` of zero is that of its elements. `declaration` is a global.
mlir::Value allocateShared(Flattener &f, llvm::StringRef name,
                           mlir::MemRefType type, int64_t alignment = 0,
                           mlir::Operation *declaration = nullptr);
mlir::Value getDynamicShared(Flattener &f, int64_t alignment, bool isExternal);
/// Allocates memory of a lane or a block, as the space of `type` says.
Outcome allocateInKernel(Flattener &f, llvm::StringRef name,
                         mlir::MemRefType type, int64_t alignment = 0,
                         mlir::Operation *op = nullptr);
/// Places the shared allocations of a finished kernel, and checks their uses.
void finishSharedMemory(Flattener &f);

/// These return what findings call the memory that is allocated there.
std::string nameAllocation(mlir::Location loc, llvm::StringRef kind);
std::string getGivenName(mlir::Operation *alloc);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_GPUTOMGPU_MEMORY_H
