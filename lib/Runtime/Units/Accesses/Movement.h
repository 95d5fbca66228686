//===- Movement.h - Checked movement of data --------------------*- C++ -*-===//
//
// The folders of Units own what ops do, and their rules. A unit takes views and
// the agent that issues the op. It may use the model and all below it, and the
// units before it in this order: Accesses, Atomics, Barriers, Copies and
// TensorMemory, Control, TensorCores. It knows no launch and no entry point.
//
// This folder owns addresses and plain accesses. Every op that touches memory
// goes through the functions here. They tell the checker, and then move the
// part of the view that lies inside its buffer.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_UNITS_ACCESSES_MOVEMENT_H
#define MGPU_LIB_RUNTIME_UNITS_ACCESSES_MOVEMENT_H

#include "Check/Access.h"
#include "Check/FlagChecker.h"
#include "Model/Context.h"
#include "Numerics/Reduce.h"

namespace mgpu::rt {

/// What carries an access out.
struct Mover {
  Engine engine = Engine::Plain;
  /// When an asynchronous engine is done.
  Stamp completion = {};
  Tcgen05Use use = {};
  /// These four are as in an `Access`.
  MgpuiScope scope = MgpuiScopeNone;
  MgpuiScope waivedScope = MgpuiScopeNone;
  bool observes = false;
  bool isMultimem = false;
  /// Set if the caller calls `noteChange` itself, should the value change. In
  /// host code, it marks a write that precedes all streams.
  bool isQuiet = false;
  /// These two are as in an `Access`.
  bool isEcho = false;
  bool changesNothing = false;
  /// These two are as for `AtomicRanges`.
  MgpuiReduction reduction = MgpuiReduceNone;
  bool hasFlag = false;
  /// As in an `Access`.
  uint32_t turn = 0;

  Mover atomicIn(MgpuiScope reach) const {
    Mover atomic = *this;
    atomic.scope = reach;
    return atomic;
  }
};

/// Calls `use(part, mover)` on each device's part of a multimem view, or on any
/// other view itself.
template <typename Use>
void forEachPart(const View &view, Mover mover, const Use &use) {
  if (view.device != everyDevice)
    return use(view, mover);
  mover.isMultimem = true;
  const Buffer &buffer = *view.buffer;
  int64_t count =
      buffer.isMultimem() ? std::ssize(buffer.copies) : buffer.parts;
  for (int device = 0; device < count; ++device)
    use(view.on(device), mover);
}

/// Stops the run if an op that cannot take a multimem view is given one (GL5).
void checkNotMultimem(Context &context, const View &view);

/// Lets the loops that poll `buffer` go on.
void noteChange(Agent &agent, const Buffer &buffer);

/// Returns the flags of the memory that holds `buffer`, or null if no atomic
/// can read it.
FlagTable *findFlags(Agent &agent, const Buffer &buffer, int peer);

/// Returns where the addresses of a view start, or stops if it is freed.
std::byte *getMemory(Context &context, const View &view);

/// Tells the checker of an access. Returns the unwritten bytes that it reads.
Footprint noteAccess(Agent &agent, const Buffer &typed, int peer,
                     const Footprint &bytes, Mover mover, Effect effect,
                     int device = noDevice);
/// Does the same for host code or the driver, while streams are not idle.
void tellStreams(Context &host, const Allocation &allocation,
                 const Footprint &bytes, Engine engine, Effect effect);

/// Comes before an atomic access by host code, which is taken as a plain one.
void noteHostSignal(Context &host);

/// A quicker `noteView`, for a plain access to one run. It tells no observer.
Footprint noteRun(Context &context, Buffer &buffer, int peer, const Span &bytes,
                  Mover mover, Effect effect);
Footprint noteView(Context &context, const View &view, Mover mover,
                   Effect effect, const std::byte *mask = nullptr);

void readView(Context &context, const View &view, Mover mover, std::byte *tile,
              const std::byte *mask = nullptr);
/// The part of `readView` that follows `noteView`, which has returned
/// `unwritten`.
void fetch(Context &context, const View &view, const Footprint &unwritten,
           std::byte *tile, const std::byte *mask = nullptr);
void writeView(Context &context, const View &view, Mover mover,
               const std::byte *tile, const std::byte *mask = nullptr);
void reduceView(Agent &agent, const View &view, Mover mover,
                MgpuiReduction reduction, const std::byte *tile);

/// Reports a view that overhangs its buffer. Returns whether it does not.
bool checkBounds(Context &context, const View &view,
                 Check check = Check::Bounds);

/// Stops the run if an op that works only on its own block is given a peer's
/// memory.
void checkLocal(Agent &agent, const View &view);

/// Returns a tile with the view's elements. Where the view overhangs, the tile
/// has `fill`, or else the bits of unwritten memory.
Pool::Lease readTile(Context &context, const View &view, Mover mover,
                     std::optional<uint64_t> fill = std::nullopt);

/// What a copy into shared memory has read. Rows of global memory are left
/// where they lie if they can be, which saves a pass over them.
class Cargo {
public:
  /// `fill` is as for `readTile`.
  Cargo(Context &context, const View &source, const View &target, Mover reader,
        std::optional<uint64_t> fill);

  /// `target` may be the first one's place in another block.
  void write(Context &context, const View &target, Mover writer) const;

private:
  Pool::Lease tile;
  const std::byte *rows = nullptr;
  int64_t rowStride = 0;
};

/// In a run that skips values, follows where they are missing. It takes an
/// access somewhere in the bytes [begin, end), and stops a run that needs them.
void noteValues(Agent &agent, const Buffer &buffer, int peer, int64_t begin,
                int64_t end, bool reads, bool isSkipped);

/// Takes the place of an access into the run's path.
inline void notePlace(Context &context, const Buffer &buffer, int64_t place,
                      int peer) {
  if (context.notesPlaces)
    context.journal.notePath(place + (buffer.number << 32) + peer);
}

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_UNITS_ACCESSES_MOVEMENT_H
