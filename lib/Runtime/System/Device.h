//===- Device.h - What outlives a launch ------------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_DEVICE_H
#define MGPU_LIB_RUNTIME_SYSTEM_DEVICE_H

#include "Launch/Steering.h"
#include "Memory/Footprint.h"
#include "Memory/ViewTable.h"
#include "Scheduler/Scheduler.h"
#include "Support/Pool.h"
#include "System/Target.h"

namespace mgpu::rt {

class Context;
struct Fabric;
struct Instruction;

/// One lane's registers for an instruction. Inputs are extended with zeros.
struct Operands {
  const uint64_t *in;
  uint64_t *out;
};

/// What one host thread keeps from block to block.
struct Worker {
  Worker(Budget &budget, const Options &options)
      : pool(budget), stacks(options.maxStack) {}

  Pool pool;
  StackPool stacks;
  ViewTable views;
  FootprintCache footprints;
  /// The buffer of each op that allocates shared memory or registers.
  std::unordered_map<Site, Buffer> allocations;
  /// The buffer of each distinct view of tensor memory, by its description.
  std::map<std::pair<std::string, std::array<int64_t, 6>>, Buffer> matrices;
  /// The buffer of dynamic shared memory, by its launch and its size.
  std::map<std::pair<Site, int64_t>, Buffer> dynamicSmem;
  /// Buffers with an `origin`: by that, their type, their bits and their
  /// address.
  std::map<std::tuple<const Buffer *, ElementType, int, int64_t>, Buffer>
      aliases;

  /// Each instruction that has run, by its signature and by its site.
  std::unordered_map<const char *, std::shared_ptr<const Instruction>>
      instructions;
  std::vector<const Instruction *> instructionsBySite;
};

/// It stands for all the devices of a mesh. Only host code changes it, and
/// never while a kernel runs.
class Device {
public:
  Device(const Options &options, Steering &steering);

  /// Returns a buffer without data. Its address stays valid for the whole run.
  Buffer &addBuffer(std::string name, ElementType type, Shape shape);

  /// These number the buffers in the order in which they were added.
  static int64_t getIndex(const Buffer &global) {
    return global.number - firstGlobalNumber;
  }
  Buffer *findBuffer(int64_t index) {
    return index >= 0 && index < std::ssize(buffers) ? &buffers[index]
                                                     : nullptr;
  }

  /// Gives a global buffer memory, which is unwritten.
  void allocateFresh(Buffer &buffer);

  /// Gives a global buffer the contents of unwritten memory.
  void fillFresh(Buffer &buffer) const;

  /// Fills a skipped buffer with poison, unless it has only that already.
  void poison(Buffer &buffer) const;

  /// Returns the bits of an unwritten element.
  uint64_t getFreshBits(ElementType type) const;

  /// Takes the variation's fill out of the bytes that are still unwritten, so
  /// that outputs can be compared with those of the first run.
  void restoreFill(Buffer &buffer) const;

  /// Returns the state of the `index`-th thread that runs blocks.
  Worker &getWorker(size_t index);

  int64_t getSms() const { return options.sms > 0 ? options.sms : target.sms; }

  const Options &options;
  Monitor &monitor = options.monitor ? *options.monitor : unwatched;
  Steering &steering;
  const Target &target;
  const int threads;
  Budget budget;
  Worker host;
  std::unordered_map<std::string, Buffer *> globals;
  /// The buffers that a launch of lanes may write, by their numbers.
  std::map<int64_t, Buffer *> addressed;
  /// Set while a dependent launch could overlap with the last one (HB5).
  std::shared_ptr<Fabric> overlapping;

private:
  /// Other buffers are numbered by their site.
  static constexpr int64_t firstGlobalNumber = int64_t{1} << 32;

  void fill(Buffer &buffer, uint64_t bits) const;
  void markFresh(Buffer &buffer) const;

  Monitor unwatched;
  std::deque<Buffer> buffers;
  std::deque<Worker> workers;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_DEVICE_H
