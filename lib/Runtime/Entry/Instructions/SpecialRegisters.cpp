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

static int takeAxis(Form &form) {
  return form.require(form.takeOneOf({"x", "y", "z"}), "an axis");
}

static Action decodeThreadIndex(Form &form) {
  struct Values : std::array<int64_t, threadsPerWarp> {
    int64_t operator()(int lane) const { return (*this)[lane]; }
  };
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

/// A GPU could give these other values, which no schedule here tries.
static void addUnpredictableRegisters(Decoders &instructions) {
  auto add = [&](Op op, ReadScalar read) {
    instructions[op] = [=](Form &form) {
      form.expect(0, 1);
      return inLane(
          [=, isUsed = form.signature.isUsed](Agent &lane, Operands operands) {
            operands.out[0] = read(lane);
            if (isUsed)
              lane.journal.choices.add(lane.site, Reach::None, [&] {
                return concat("a GPU can give ", getName(op), " any value");
              });
          });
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
  add(Op::TotalSmemSize,
      [](Agent &lane) { return lane.cluster.kernel.smemBytes; });
  add(Op::Smid, [](Agent &lane) {
    int64_t block =
        (lane.cluster.number * lane.cluster.kernel.getClusterSize()) +
        lane.block.rank;
    return block % lane.system.device.sms;
  });
}

void mgpu::rt::addSpecialRegisters(Decoders &instructions) {
  addVectorRegisters(instructions);
  addLaneRegisters(instructions);
  addScalarRegisters(instructions);
  addUnpredictableRegisters(instructions);
}
