//===- Exchanges.cpp - Shuffles, votes and reductions in a warp -----------===//

#include "Entry/Instructions/Form.h"
#include "Model/Cluster.h"
#include "Numerics/Items.h"
#include "Numerics/Reduce.h"

#include <bit>
#include <cmath>

using namespace mgpu::rt;

namespace {
struct Elections : UnitState {
  /// The lanes among which a cluster's last `elect.sync` had a choice.
  LaneMask electorate = 0;
};
} // namespace

/// Returns an action whose last input is its mask of lanes.
static Action amongLanes(Form &form, size_t inputs, size_t outputs,
                         Exchange run) {
  form.expect(inputs, outputs);
  return Gathering{.kind = Gathering::Masked,
                   .run = std::move(run),
                   .inputs = static_cast<int>(inputs),
                   .key = form.getKey()};
}

static void giveAll(const Meeting &meeting, uint64_t value) {
  for (const Meeting::Party &party : meeting.parties)
    party.operands.out.setAll(0, party.lanes, [&](int) { return value; });
}

/// Returns the lanes whose first input `holds` for.
template <typename Holds>
static LaneMask findLanes(const Meeting &meeting, const Holds &holds) {
  LaneMask found = 0;
  meeting.forEach([&](int lane, Operands own) {
    found |= LaneMask{holds(own.in[0])} << lane;
  });
  return found;
}

namespace {
enum class ShuffleMode : uint8_t { Up, Down, Butterfly, Index };
} // namespace

/// Returns the lane that `lane` reads, or nothing if that is out of range.
/// `control` has the mask of its segment, and the bound within that.
static std::optional<int> findSource(ShuffleMode mode, int lane,
                                     uint64_t operand, uint64_t control) {
  constexpr int laneBits = threadsPerWarp - 1;
  int amount = static_cast<int>(operand & laneBits);
  int segment = static_cast<int>(control >> 8 & laneBits);
  int bound =
      (lane & segment) | (static_cast<int>(control) & laneBits & ~segment);
  int source = 0;
  switch (mode) {
  case ShuffleMode::Up:
    source = lane - amount;
    return source >= bound ? std::optional(source) : std::nullopt;
  case ShuffleMode::Down:
    source = lane + amount;
    break;
  case ShuffleMode::Butterfly:
    source = lane ^ amount;
    break;
  case ShuffleMode::Index:
    source = (lane & segment) | (amount & ~segment);
    break;
  }
  return source <= bound ? std::optional(source) : std::nullopt;
}

/// Does the usual shuffle, of a whole warp by one amount. Returns false for any
/// other.
static bool shuffleAtOnce(ShuffleMode mode, const Meeting &meeting,
                          bool tellsRange) {
  const auto &[lanes, site, operands] = meeting.parties.front();
  if (lanes != allLanes || operands.in.getName(0).isWide() ||
      operands.findAlike(2, operands.findAlike(1, lanes)) != lanes)
    return false;
  std::array<int, threadsPerWarp> sources;
  uint64_t amount = operands.in[1], control = operands.in[2];
  // Each mode gets a loop of its own, which can then be vectorised.
  auto findAll = [&]<ShuffleMode... Modes>() {
    (forEachLane(mode == Modes ? allLanes : 0,
                 [&](int lane) {
                   sources[lane] =
                       findSource(Modes, lane, amount, control).value_or(-1);
                 }),
     ...);
  };
  using enum ShuffleMode;
  findAll.operator()<Up, Down, Butterfly, Index>();
  const auto *values =
      operands.in.registers->get<const uint32_t>(operands.in.getName(0));
  operands.out.setAll(0, allLanes, [&](int lane) {
    return values[sources[lane] < 0 ? lane : sources[lane]];
  });
  if (tellsRange)
    operands.out.setAll(1, allLanes,
                        [&](int lane) { return uint32_t{sources[lane] >= 0}; });
  return true;
}

static Action decodeShuffle(Form &form) {
  auto mode = static_cast<ShuffleMode>(
      form.require(form.takeOneOf({"up", "down", "bfly", "idx"}), "a mode"));
  form.take("b32");
  bool tellsRange = form.signature.outputs.size() > 1;
  return amongLanes(
      form, 4, 1 + tellsRange, [=](Agent &agent, const Meeting &meeting) {
        if (shuffleAtOnce(mode, meeting, tellsRange))
          return;
        meeting.forEach([&](int lane, Operands own) {
          std::optional<int> found =
              findSource(mode, lane, own.in[1], own.in[2]);
          int source = found.value_or(lane);
          if (tellsRange)
            own.out[1] = found.has_value();
          if (meeting.has(source)) {
            own.out[0] = meeting.getOperands(source).in[0];
            return;
          }
          agent.report(Check::AbsentLane, Warp::of(agent).getIdOf(lane),
                       " takes a value from lane ", source,
                       ", which is outside the mask or has exited");
          own.out[0] = agent.getUnwrittenBits(ElementType::F32);
        });
      });
}

static Action decodeVote(Form &form) {
  enum Mode : uint8_t { All, Any, Uniform, Ballot };
  int mode =
      form.require(form.takeOneOf({"all", "any", "uni", "ballot"}), "a mode");
  form.take(mode == Ballot ? "b32" : "pred");
  return amongLanes(form, 2, 1, [mode](Agent &, const Meeting &meeting) {
    LaneMask ayes = findLanes(meeting, [](uint64_t vote) { return vote != 0; });
    bool all = ayes == meeting.arrived;
    std::array<uint64_t, 4> results = {all, ayes != 0, all || ayes == 0, ayes};
    giveAll(meeting, results[mode]);
  });
}

static Action decodeMatch(Form &form, bool needsAll) {
  uint64_t bits =
      lowBits(32 << form.require(form.takeOneOf({"b32", "b64"}), "a type"));
  bool tellsAll = needsAll && form.signature.outputs.size() > 1;
  return amongLanes(
      form, 2, 1 + tellsAll, [=](Agent &, const Meeting &meeting) {
        meeting.forEach([&](int, Operands own) {
          LaneMask alike = findLanes(meeting, [&](uint64_t other) {
            return ((other ^ own.in[0]) & bits) == 0;
          });
          bool all = alike == meeting.arrived;
          own.out[0] = needsAll && !all ? 0 : alike;
          if (tellsAll)
            own.out[1] = all;
        });
      });
}

/// PTX promises only the same lane for the same mask. GPUs take the lowest.
static Action decodeElect(Form &form) {
  bool tellsLane = form.signature.outputs.size() > 1;
  return amongLanes(
      form, 1, 1 + tellsLane, [=](Agent &agent, const Meeting &meeting) {
        int count = std::popcount(meeting.arrived);
        int shift = count > 1 && !agent.assumes(Premise::LowestLaneElected)
                        ? agent.setting.variation.electionShift % count
                        : 0;
        // The reruns do not try the choices of two masks against each other.
        LaneMask last =
            count > 1 ? std::exchange(agent.cluster.get<Elections>().electorate,
                                      meeting.arrived)
                      : 0;
        if (last != 0 && last != meeting.arrived)
          agent.report(Check::ElectedLane,
                       "the kernel elects among different sets of lanes, and "
                       "may count on how those choices relate");
        LaneMask rest = meeting.arrived;
        for (int skipped = (count - shift) % count; skipped > 0; --skipped)
          rest &= rest - 1;
        int leader = std::countr_zero(rest);
        if (LaneMask gone = meeting.wanted & Warp::of(agent).exited)
          agent.report(Check::EarlyReturn, "this election lacks ",
                       describeLanes(gone), ", which exit without running it");
        meeting.forEach([&](int lane, Operands own) {
          own.out[0] = leader;
          own.out[tellsLane] = lane == leader;
        });
      });
}

static Action decodeFloatRedux(Form &form, MgpuiReduction reduction) {
  constexpr uint32_t canonicalNaN = 0x7FFFFFFF;
  if (reduction != MgpuiReduceMin && reduction != MgpuiReduceMax)
    form.refuse("it takes only the least or the greatest of floats");
  bool isAbsolute = form.take("abs"), keepsNaN = form.take("NaN");
  return amongLanes(form, 2, 1, [=](Agent &, const Meeting &meeting) {
    std::optional<float> best;
    bool hasNaN = false;
    meeting.forEach([&](int, Operands own) {
      auto value = std::bit_cast<float>(static_cast<uint32_t>(own.in[0]));
      value = isAbsolute ? std::fabs(value) : value;
      hasNaN |= std::isnan(value);
      auto rank = [](float x) { return std::pair(x, !std::signbit(x)); };
      if (!std::isnan(value) && (!best || (rank(value) < rank(*best)) ==
                                              (reduction == MgpuiReduceMin)))
        best = value;
    });
    giveAll(meeting, !best || (keepsNaN && hasNaN)
                         ? canonicalNaN
                         : std::bit_cast<uint32_t>(*best));
  });
}

static Action decodeRedux(Form &form) {
  MgpuiReduction reduction = form.require(form.takeReduction(), "an operation");
  ElementType type = form.require(form.takeType(), "a type");
  if (type == ElementType::F32)
    return decodeFloatRedux(form, reduction);
  if (getInfo(type).bits != 32 || reduction == MgpuiReduceInc ||
      reduction == MgpuiReduceDec)
    form.refuse("it has no such type or operation");
  return amongLanes(form, 2, 1, [=](Agent &, const Meeting &meeting) {
    std::optional<uint64_t> total;
    meeting.forEach([&](int, Operands own) {
      if (total)
        reduceItems(
            reduction, type, reinterpret_cast<std::byte *>(&*total),
            reinterpret_cast<const std::byte *>(own.in.take<1>().data()), 1);
      else
        total = own.in[0];
    });
    giveAll(meeting, total.value_or(0));
  });
}

/// Gives the lanes that have come here together, as a GPU mostly does. PTX lets
/// any of them come apart, and no schedule here tries that.
static Action decodeActiveMask(Form &form) {
  form.require(form.takeOneOf({"b32"}), ".b32");
  form.expect(0, 1);
  return atOnce([isUsed = form.signature.isUsed](Warp &warp, LaneMask lanes,
                                                 Operands operands) {
    operands.out.setAll(0, lanes, [lanes](int) { return lanes; });
    if (isUsed && !std::has_single_bit(warp.live | warp.exited))
      warp.journal.choices.add(warp.site, Reach::None, [] {
        return "the compiler and the scheduler decide which lanes activemask "
               "finds together";
      });
  });
}

void mgpu::rt::addExchanges(Decoders &instructions) {
  instructions[Op::Shfl] = decodeShuffle;
  instructions[Op::Vote] = decodeVote;
  instructions[Op::Elect] = decodeElect;
  instructions[Op::Redux] = decodeRedux;
  instructions[Op::MatchAny] = [](Form &form) {
    return decodeMatch(form, /*needsAll=*/false);
  };
  instructions[Op::MatchAll] = [](Form &form) {
    return decodeMatch(form, /*needsAll=*/true);
  };
  instructions[Op::Activemask] = decodeActiveMask;
}
