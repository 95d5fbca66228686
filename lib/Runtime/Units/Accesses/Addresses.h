//===- Addresses.h - From a lane's addresses to views -----------*- C++ -*-===//
//
// An address names an allocation and an offset in it. It is never a host
// address, so a wild one gives a finding.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ACCESSES_ADDRESSES_H
#define MGPU_LIB_RUNTIME_UNITS_ACCESSES_ADDRESSES_H

#include "Model/Cluster.h"
#include "Units/Accesses/GlobalMemory.h"
#include "Units/Accesses/Movement.h"

namespace mgpu::rt {

/// How an instruction reads its address.
enum class StateSpace : uint8_t { Generic, Global, Shared, Cluster, Local };

/// Where a 32-bit address of shared memory has the rank of its block.
inline constexpr int rankShift = 24;

/// A byte of global or shared memory. Its offset counts from the start of its
/// buffer, and may lie outside it.
struct Pointer {
  Buffer *buffer;
  int64_t offset;
  int peer = noPeer;
};

/// Returns the generic address of a global buffer's first byte. Later launches
/// of lanes may write the buffer, unless it is only ever taken `readOnly`.
uint64_t getAddress(Context &host, Buffer &global, bool readOnly = false);

/// Allocates unwritten global memory, and returns its address.
uint64_t allocateBytes(Context &host, std::string name, int64_t bytes);

/// Does nothing for a null address.
void freeBytes(Context &host, uint64_t address, Engine engine);

/// Returns room for the `size` bytes at `address`, or stops if no allocation
/// there has as many.
Pool::Lease leaseBytes(Context &context, uint64_t address, uint64_t size);

/// Returns the generic address of a byte in the shared memory of block `rank`.
inline uint64_t getSharedAddress(int rank, int64_t byte) {
  return mgpuiSharedWindow + (static_cast<uint64_t>(rank) << rankShift) + byte;
}

/// Returns `Shared` for any block's, `Local`, or else `Global`.
StateSpace getSpaceOf(uint64_t generic);

/// Stops the run unless `address` is in or near an allocation of `space`.
Pointer resolve(Context &context, uint64_t address, StateSpace space);

/// The same for an op that can also take a multimem address (GL5).
Pointer resolveAny(Context &context, uint64_t address, StateSpace space);

/// Like `resolve`, for a global address or one of the agent's own block, but it
/// reports nothing.
std::optional<Pointer> findOwnMemory(Agent &agent, uint64_t address,
                                     StateSpace space);

/// Reports a kernel's use of host memory that is not registered (MEM8).
void checkRegistered(Context &context, const AgentId &user,
                     const Allocation &allocation);

/// Returns the global allocation that a generic address names, or null.
Allocation *findGlobal(Context &context, uint64_t address);

bool isInside(const Pointer &start, int64_t bytes);

/// Says that the local or global allocation at `address` may be no more
/// aligned.
void declareAlignment(Context &context, uint64_t address, int64_t alignment);

/// Returns the address of unwritten local memory. If it `mayReuse`, that is the
/// memory of the op's last run.
uint64_t allocateLocal(Agent &lane, const char *name, int64_t bytes,
                       bool mayReuse);

/// Returns the memory of the op's last run as it is, if there is any.
uint64_t findOrAllocateLocal(Lane &lane, const char *name, int64_t bytes);

struct LocalBytes {
  explicit operator bool() const { return data != nullptr; }

  std::byte *data = nullptr;
  bool *isWritten = nullptr;
  const char *name = nullptr;
  /// How much further on both lie for the cohort's next lane.
  int64_t stride = 0;
};

/// Returns the `bytes` at `address`, if it is one of local memory.
LocalBytes findLocal(Context &context, uint64_t address, StateSpace space,
                     int64_t bytes, int64_t alignment = 1);

/// Returns them only if an access aligned to its size has nothing to report,
/// but for whether they are written. `lane` is one of the cohort.
LocalBytes findOwnLocal(const Lane &cohort, int lane, uint64_t address,
                        int64_t bytes);

/// Returns a buffer for the same bytes as `buffer`: one row of `type`. Accesses
/// through it count as accesses to `buffer`. `storageBits` is as in a `Buffer`.
/// It is skipped if the running instruction skips values.
Buffer &reinterpret(Context &context, Buffer &buffer, ElementType type,
                    int storageBits = 0);

/// Returns `count` elements of `type` from `start` on. They may overhang.
View viewAt(Context &context, const Pointer &start, ElementType type,
            int64_t count);

/// Returns a view with any strides, or stops the run if it leaves its buffer.
/// The `dims` count elements, and no stride is negative.
View viewAt(Context &context, const Pointer &start, ElementType type,
            std::span<const Dim> dims, int64_t swizzle = 0,
            int storageBits = 0);

/// Stops the run, as hardware would, unless `pointer` is a multiple of `bytes`.
void checkAlignment(Context &context, const Pointer &pointer, int64_t bytes,
                    Check check = Check::MisalignedAddress);

/// Reports the `bytes` at `start`, which leave their buffer.
void reportOutside(Context &context, const Pointer &start, int64_t bytes);

/// These are plain accesses of any length, to any memory.
void loadBytes(Context &context, uint64_t address, StateSpace space,
               std::span<std::byte> bytes, int64_t alignment = 1,
               Engine engine = Engine::Plain);
void storeBytes(Context &context, uint64_t address, StateSpace space,
                std::span<const std::byte> bytes, int64_t alignment = 1,
                Engine engine = Engine::Plain);

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ACCESSES_ADDRESSES_H
