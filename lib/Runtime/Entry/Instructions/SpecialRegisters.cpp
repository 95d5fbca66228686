//===- SpecialRegisters.cpp - Indices, sizes and timers -------------------===//

#include "Entry/Instructions/Form.h"
#include "Model/Cluster.h"
#include "Numerics/Items.h"

using namespace mgpu::rt;

namespace {
using ReadScalar = int64_t (*)(Agent &lane);
using ReadVector = GridPoint (*)(const Agent &lane, const Kernel &kernel);
} // namespace

static GridPoint getBlockIndex(const Agent &lane, const Kernel &) {
  return {lane.id.block[0], lane.id.block[1], lane.id.block[2]};
}

static GridPoint inClusters(GridPoint blocks, const Kernel &kernel) {
  std::ranges::transform(blocks, kernel.cluster, blocks.begin(),
                         std::divides());
  return blocks;
}

static void addVectorRegisters(Decoders &instructions) {
  auto add = [&](const char *name, ReadVector read) {
    instructions[name] = [read](Form &form) {
      int axis = form.require(form.takeOneOf({"x", "y", "z"}), "an axis");
      form.expect(0, 1);
      form.traits.isConstant = true;
      return inLane([=](Agent &lane, Operands operands) {
        operands.out[0] = read(lane, lane.cluster.kernel)[axis];
      });
    };
  };
  add("%tid", [](const Agent &lane, const Kernel &kernel) {
    return Kernel::locate(lane.id.getThread(), kernel.block);
  });
  add("%ntid",
      [](const Agent &, const Kernel &kernel) { return kernel.block; });
  add("%ctaid", getBlockIndex);
  add("%nctaid",
      [](const Agent &, const Kernel &kernel) { return kernel.grid; });
  add("%clusterid", [](const Agent &lane, const Kernel &kernel) {
    return inClusters(getBlockIndex(lane, kernel), kernel);
  });
  add("%nclusterid", [](const Agent &, const Kernel &kernel) {
    return inClusters(kernel.grid, kernel);
  });
  add("%cluster_ctaid", [](const Agent &lane, const Kernel &kernel) {
    return Kernel::locate(lane.block.rank, kernel.cluster);
  });
  add("%cluster_nctaid",
      [](const Agent &, const Kernel &kernel) { return kernel.cluster; });
}

static int64_t getLanesBelow(int lane) {
  return static_cast<int64_t>(lowBits(lane));
}

static void addScalarRegisters(Decoders &instructions) {
  auto add = [&](const char *name, ReadScalar read) {
    instructions[name] = [read](Form &form) {
      form.expect(0, 1);
      form.traits.isConstant = true;
      return inLane([read](Agent &lane, Operands operands) {
        operands.out[0] = read(lane);
      });
    };
  };
  add("%laneid", [](Agent &lane) { return int64_t{lane.id.lane}; });
  add("%nwarpid", [](Agent &lane) {
    return lane.getTarget().threadsPerSm / threadsPerWarp;
  });
  add("WARP_SZ", [](Agent &) { return threadsPerWarp; });
  add("%cluster_ctarank", [](Agent &lane) { return int64_t{lane.block.rank}; });
  add("%cluster_nctarank",
      [](Agent &lane) { return lane.cluster.kernel.getClusterSize(); });
  add("%dynamic_smem_size", [](Agent &lane) {
    return lane.cluster.kernel.smemBytes - lane.cluster.kernel.dynamicSmemStart;
  });
  add("%lanemask_eq", [](Agent &lane) { return int64_t{1} << lane.id.lane; });
  add("%lanemask_lt", [](Agent &lane) { return getLanesBelow(lane.id.lane); });
  add("%lanemask_le",
      [](Agent &lane) { return getLanesBelow(lane.id.lane + 1); });
  add("%lanemask_ge", [](Agent &lane) { return ~getLanesBelow(lane.id.lane); });
  add("%lanemask_gt",
      [](Agent &lane) { return ~getLanesBelow(lane.id.lane + 1); });
}

/// Each reading is later than the last in its cluster.
static int64_t readTime(Agent &lane) {
  constexpr int64_t cyclesPerTick = 64;
  // A loop that waits for a time is getting somewhere.
  lane.cluster.noteChange();
  return lane.cluster.getTick() * cyclesPerTick;
}

/// A GPU could give these other values, which no schedule here tries.
static void addUnpredictableRegisters(Decoders &instructions) {
  auto add = [&](const char *name, ReadScalar read) {
    instructions[name] = [=](Form &form) {
      form.expect(0, 1);
      return inLane(
          [=, isUsed = form.signature.isUsed](Agent &lane, Operands operands) {
            operands.out[0] = read(lane);
            if (isUsed)
              lane.journal.choices.add(lane.site, Reach::None, [&] {
                return concat("a GPU can give ", name, " any value");
              });
          });
    };
  };
  for (const char *name :
       {"%clock", "%clock64", "%globaltimer", "%globaltimer_lo"})
    add(name, readTime);
  for (const char *name : {"%clock_hi", "%globaltimer_hi"})
    add(name, [](Agent &lane) { return readTime(lane) >> 32; });
  // This names a place in the SM, and may change while a warp runs.
  add("%warpid",
      [](Agent &lane) { return lane.id.getThread() / threadsPerWarp; });
  // A GPU may skip numbers of SMs, and rounds shared memory up.
  add("%nsmid", [](Agent &lane) { return lane.system.device.sms; });
  add("%total_smem_size",
      [](Agent &lane) { return lane.cluster.kernel.smemBytes; });
  add("%smid", [](Agent &lane) {
    int64_t block =
        (lane.cluster.number * lane.cluster.kernel.getClusterSize()) +
        lane.block.rank;
    return block % lane.system.device.sms;
  });
}

void mgpu::rt::addSpecialRegisters(Decoders &instructions) {
  addVectorRegisters(instructions);
  addScalarRegisters(instructions);
  addUnpredictableRegisters(instructions);
}
