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

/// Returns an action that needs no lane as an agent. `read(warp)` returns a
/// function that gives each lane's value.
template <typename Read>
static Action readInWarp(Form &form, Read read) {
  form.expect(0, 1);
  return atOnce([read](Warp &warp, LaneMask lanes, Operands operands) {
    operands.out.setAll(0, lanes, read(warp));
  });
}

static auto inEveryLane(int64_t value) {
  return [value](int) { return value; };
}

static Action readZero(Form &form) {
  return readInWarp(form, [](Warp &) { return inEveryLane(0); });
}

static int takeAxis(Form &form) {
  return form.require(form.takeOneOf({"x", "y", "z"}), "an axis");
}

static Action decodeThreadIndex(Form &form) {
  struct Values : std::array<int64_t, threadsPerWarp> {
    int64_t operator()(int lane) const { return (*this)[lane]; }
  };
  if (form.take("w"))
    return readZero(form);
  return readInWarp(form, [axis = takeAxis(form)](Warp &warp) {
    const GridPoint &sizes = warp.cluster.kernel.block;
    GridPoint index = Kernel::locate(warp.getIdOf(0).getThread(), sizes);
    std::array<int64_t, threadsPerWarp> values;
    if (index[0] + threadsPerWarp <= sizes[0]) {
      forEachLane(allLanes, [&](int lane) {
        values[lane] = index[axis] + (axis == 0 ? lane : 0);
      });
      return Values{values};
    }
    for (int64_t &value : values) {
      value = index[axis];
      for (int carry = 0; ++index[carry] == sizes[carry] && carry < 2;)
        index[carry++] = 0;
    }
    return Values{values};
  });
}

static void addVectorRegisters(Decoders &instructions) {
  auto add = [&](Op op, ReadVector read) {
    instructions[op] = [read](Form &form) {
      // The fourth element is zero, even in a vector of sizes.
      if (form.take("w"))
        return readZero(form);
      return readInWarp(form, [read, axis = takeAxis(form)](Warp &warp) {
        return inEveryLane(read(warp, warp.cluster.kernel)[axis]);
      });
    };
  };
  instructions[Op::Tid] = decodeThreadIndex;
  add(Op::Ntid,
      [](const Agent &, const Kernel &kernel) { return kernel.block; });
  add(Op::Ctaid, getBlockIndex);
  add(Op::Nctaid,
      [](const Agent &, const Kernel &kernel) { return kernel.grid; });
  add(Op::Clusterid, [](const Agent &lane, const Kernel &kernel) {
    return inClusters(getBlockIndex(lane, kernel), kernel);
  });
  add(Op::Nclusterid, [](const Agent &, const Kernel &kernel) {
    return inClusters(kernel.grid, kernel);
  });
  add(Op::ClusterCtaid, [](const Agent &lane, const Kernel &kernel) {
    return Kernel::locate(lane.block.rank, kernel.cluster);
  });
  add(Op::ClusterNctaid,
      [](const Agent &, const Kernel &kernel) { return kernel.cluster; });
}

static int64_t getLanesBelow(int lane) {
  return static_cast<int64_t>(lowBits(lane));
}

static void addLaneRegisters(Decoders &instructions) {
  auto add = [&](Op op, auto read) {
    instructions[op] = [read](Form &form) {
      return readInWarp(form, [read](Warp &) { return read; });
    };
  };
  add(Op::Laneid, [](int lane) { return lane; });
  add(Op::LanemaskEq, [](int lane) { return getLaneBit(lane); });
  add(Op::LanemaskLt, [](int lane) { return getLanesBelow(lane); });
  add(Op::LanemaskLe, [](int lane) { return getLanesBelow(lane + 1); });
  add(Op::LanemaskGe, [](int lane) { return ~getLanesBelow(lane); });
  add(Op::LanemaskGt, [](int lane) { return ~getLanesBelow(lane + 1); });
}

static void addScalarRegisters(Decoders &instructions) {
  auto add = [&](Op op, ReadScalar read) {
    instructions[op] = [read](Form &form) {
      return readInWarp(form,
                        [read](Warp &warp) { return inEveryLane(read(warp)); });
    };
  };
  add(Op::Nwarpid, [](Agent &lane) {
    return lane.getTarget().threadsPerSm / threadsPerWarp;
  });
  add(Op::WarpSize, [](Agent &) { return threadsPerWarp; });
  add(Op::ClusterCtarank, [](Agent &lane) { return int64_t{lane.block.rank}; });
  add(Op::ClusterNctarank,
      [](Agent &lane) { return lane.cluster.kernel.getClusterSize(); });
  add(Op::DynamicSmemSize, [](Agent &lane) {
    return lane.cluster.kernel.smemBytes - lane.cluster.kernel.dynamicSmemStart;
  });
}

/// Each reading is later than the last in its cluster.
static int64_t readTime(Agent &lane) {
  constexpr int64_t cyclesPerTick = 64;
  // A loop that waits for a time is getting somewhere.
  lane.cluster.noteChange();
  return lane.cluster.getTick() * cyclesPerTick;
}

/// A GPU could give it another value, which no schedule here tries.
template <typename Read>
static Action readUnpredictably(Form &form, Read read) {
  form.expect(0, 1);
  return inLane(
      [read, &signature = form.signature](Agent &lane, Operands operands) {
        operands.out[0] = read(lane);
        if (signature.isUsed)
          lane.journal.choices.add(lane.site, Reach::None, [&] {
            return concat("a GPU can give ", signature.name, " any value");
          });
      });
}

static int64_t countUserSmem(Agent &lane) {
  return lane.cluster.kernel.smemBytes - lane.cluster.kernel.reservedSmemBytes;
}

/// Returns a shared address.
static int64_t findReservedSmem(Agent &lane) {
  const Kernel &kernel = lane.cluster.kernel;
  return (int64_t{lane.block.rank} << rankShift) + kernel.dynamicSmemStart -
         kernel.reservedSmemBytes;
}

static void addUnpredictableRegisters(Decoders &instructions) {
  auto add = [&](Op op, ReadScalar read) {
    instructions[op] = [read](Form &form) {
      return readUnpredictably(form, read);
    };
  };
  for (Op op : {Op::Clock, Op::Clock64, Op::Globaltimer, Op::GlobaltimerLo})
    add(op, readTime);
  for (Op op : {Op::ClockHi, Op::GlobaltimerHi})
    add(op, [](Agent &lane) { return readTime(lane) >> 32; });
  // This names a place in the SM, and may change while a warp runs.
  add(Op::Warpid,
      [](Agent &lane) { return lane.id.getThread() / threadsPerWarp; });
  // A GPU may skip numbers of SMs, and rounds shared memory up.
  add(Op::Nsmid, [](Agent &lane) { return lane.system.device.sms; });
  add(Op::TotalSmemSize, countUserSmem);
  add(Op::AggrSmemSize, [](Agent &lane) {
    return countUserSmem(lane) + lane.getTarget().reservedSmemBytes;
  });
  add(Op::Gridid, [](Agent &lane) { return lane.cluster.kernel.id; });
  // Its place is mgpu's own, and so only good as an address.
  add(Op::ReservedSmemBegin, findReservedSmem);
  add(Op::ReservedSmemEnd, [](Agent &lane) {
    return findReservedSmem(lane) + lane.cluster.kernel.reservedSmemBytes;
  });
  add(Op::ReservedSmemCap,
      [](Agent &lane) { return lane.getTarget().reservedSmemBytes; });
  add(Op::Smid, [](Agent &lane) {
    int64_t block =
        (lane.cluster.number * lane.cluster.kernel.getClusterSize()) +
        lane.block.rank;
    return block % lane.system.device.sms;
  });
}

static int takeRegisterNumber(Form &form, int count) {
  int number = form.require(form.opcode.getNumber(), "a number");
  if (number >= count)
    form.refuse(concat("its number must be below ", count));
  return number;
}

/// The driver sets these. In a cooperative launch, 1 and 2 have the high and
/// the low half of the address of its workspace.
static Action decodeEnvironment(Form &form) {
  int number = takeRegisterNumber(form, 32);
  if (number != 1 && number != 2)
    return readUnpredictably(form, [](Agent &) { return 0; });
  return readInWarp(form, [shift = number == 1 ? 32 : 0](Warp &warp) {
    const std::vector<uint64_t> &all = warp.cluster.kernel.workspaces;
    uint64_t address = all.empty() ? 0 : all[warp.cluster.device];
    return inEveryLane(static_cast<uint32_t>(address >> shift));
  });
}

static Action decodeIsExplicitCluster(Form &form) {
  form.expect(0, 1);
  return inLane([isUsed = form.signature.isUsed](Agent &lane,
                                                 Operands operands) {
    bool hasPeers = lane.cluster.kernel.getClusterSize() > 1;
    operands.out[0] = hasPeers;
    if (isUsed && !hasPeers)
      lane.journal.choices.add(lane.site, Reach::None, [] {
        return "a launch does not record whether it has asked for clusters of "
               "one block";
      });
  });
}

static void addDriverRegisters(Decoders &instructions) {
  instructions[Op::Envreg] = decodeEnvironment;
  instructions[Op::IsExplicitCluster] = decodeIsExplicitCluster;
  // No launch is part of a graph.
  instructions[Op::CurrentGraphExec] = readZero;
  instructions[Op::Pm] = instructions[Op::Pm64] = [](Form &form) {
    takeRegisterNumber(form, 8);
    return readUnpredictably(form, [](Agent &) { return 0; });
  };
  // Cooperative groups keep the barriers of their large tiles at the second.
  instructions[Op::ReservedSmemOffset] = [](Form &form) {
    int half = takeRegisterNumber(form, 2);
    return readUnpredictably(form, [half](Agent &lane) {
      return findReservedSmem(lane) +
             (half * lane.cluster.kernel.reservedSmemBytes / 2);
    });
  };
}

void mgpu::rt::addSpecialRegisters(Decoders &instructions) {
  addVectorRegisters(instructions);
  addLaneRegisters(instructions);
  addScalarRegisters(instructions);
  addUnpredictableRegisters(instructions);
  addDriverRegisters(instructions);
}
