//===- Demands.cpp - What a kernel's code asks of its target --------------===//

#include "mgpu/Runtime/Demands.h"

#include "Entry/Instructions/Immediates.h"
#include "Launch/LaunchLimits.h"
#include "Numerics/Items.h"
#include "Units/Copies/CopyLimits.h"
#include "Units/Copies/Im2col.h"
#include "Units/OpLimits.h"
#include "Units/TensorCores/Tcgen05Limits.h"
#include "Units/TensorCores/WgmmaLimits.h"
#include "mgpu/Runtime/Session.h"

using namespace mgpu::rt;

struct Demands::State {
  void add(Demand demand) { demands.emplace_back(site, std::move(demand)); }

  struct Pairing {
    Site first;
    bool paired, isMixed = false;
  };

  std::vector<std::pair<Site, Demand>> demands;
  Site site = noSite;
  const void *kernel = nullptr;
  std::map<const void *, Pairing> pairings;
  std::map<std::pair<std::string, size_t>, MatchedOpcode> opcodes;
};

namespace {
/// The view that a ref would be if all its slices started at zero, which breaks
/// no limit that another start would keep.
class StandIn {
public:
  /// Stops the demand if there is no such view.
  explicit StandIn(const RefForm &form);
  StandIn(const StandIn &) = delete;

  View view;

private:
  void take(const RefForm::Step &step);

  Buffer buffer;
};
} // namespace

StandIn::StandIn(const RefForm &form)
    : buffer{.name = form.name,
             .number = 0,
             .space =
                 form.place == RefForm::Shared ? Space::Shared : Space::Global,
             .type = form.type,
             .shape = form.shape,
             .tiling = form.tiling,
             .swizzle = form.swizzle,
             .storageBits = form.isUnpacked ? 32
                            : form.isPadded ? 8
                                            : 0} {
  // That size suits every limit on a tensor map.
  if (form.place <= RefForm::Multimem)
    std::ranges::replace_if(
        buffer.shape, [](int64_t size) { return size < 0; }, paddedRow);
  if (buffer.shape.size() > maxRank || !countElements(buffer.shape))
    throw Halt();
  view = View::whole(buffer);
  for (const RefForm::Step &step : form.steps)
    take(step);
}

void StandIn::take(const RefForm::Step &step) {
  if (step.kind == RefForm::Step::Transpose) {
    view = view.transpose(step.numbers.data());
    return;
  }
  if (step.kind == RefForm::Step::Reshape) {
    std::optional<View> reshaped;
    if (!view.overhangs() && countElements(step.numbers) == view.size())
      reshaped = view.reshape(step.numbers);
    if (!reshaped)
      throw Halt();
    view = *reshaped;
    return;
  }
  int dropped = view.rank - static_cast<int>(step.numbers.size());
  Shape starts(view.rank), sizes(dropped, 1);
  for (int64_t size : step.numbers)
    sizes.push_back(size < 0 && buffer.space == Space::Global ? paddedRow
                                                              : size);
  Shape steps(view.rank - step.steps.size(), 1);
  steps.insert(steps.end(), step.steps.begin(), step.steps.end());
  if (!countElements(sizes))
    throw Halt();
  view = view.slice(
      {starts.data(), sizes.data(), steps.data(), lowBits(dropped)}, noSite);
}

/// Gives an MMA's B the layout that has the fewest limits, unless it has one.
static RefForm assumeKMajor(RefForm b) {
  if (!b.hasLayout) {
    std::ranges::reverse(b.shape);
    b.steps = {{RefForm::Step::Transpose, {1, 0}}};
  }
  return b;
}

Demands::Demands() : state(std::make_unique<State>()) {}
Demands::~Demands() = default;

void Demands::setSite(Site site) { state->site = site; }
void Demands::setKernel(const void *identity) { state->kernel = identity; }

void Demands::addFeature(Feature feature, const char *what) {
  state->add([=](Context &context) {
    switch (feature) {
    case Feature::Wgmma:
      return requireWgmma(context);
    case Feature::Clusters:
      return requireFeature(context, &Target::hasClusters, what);
    case Feature::Blackwell:
      return requireFeature(context, &Target::isBlackwell, what);
    case Feature::Tcgen05:
      return requireFeature(context, &Target::hasTcgen05, what);
    case Feature::LoadReduce:
      return requireFeature(context, &Target::hasLoadReduce, what);
    }
  });
}

/// Only the first op that differs is reported, since either may be at fault.
void Demands::addPairing(bool paired) {
  State::Pairing &pairing =
      state->pairings
          .try_emplace(state->kernel, State::Pairing{state->site, paired})
          .first->second;
  if (pairing.paired != paired && !std::exchange(pairing.isMixed, true))
    state->add([paired, first = pairing.first](Context &context) {
      reportMixedPairing(context, paired, first);
    });
}

void Demands::addLaunch(int64_t warpgroups, int64_t registers,
                        int64_t smemBytes, Shape cluster) {
  cluster.resize(3, 1);
  GridPoint blocks = {cluster[0], cluster[1], cluster[2]};
  state->add([=](Context &context) {
    checkLaunch(context, {.site = context.site,
                          .grid = blocks,
                          .warpgroups = warpgroups,
                          .registers = registers,
                          .smemBytes = smemBytes,
                          .cluster = blocks});
  });
}

void Demands::addRegisterCount(int64_t count) {
  state->add([=](Context &context) { checkRegisterCount(context, count); });
}

void Demands::addNamedBarrier(std::optional<int64_t> id,
                              std::optional<int64_t> threads) {
  state->add([=](Context &context) {
    if (id)
      checkBarrierId(context, *id);
    if (threads)
      checkBarrierThreads(context, *threads, std::nullopt);
  });
}

void Demands::addParity(int64_t parity) {
  state->add([=](Context &context) { checkConstantParity(context, parity); });
}

void Demands::addTmemColumns(int64_t columns, bool frees) {
  state->add([=](Context &context) {
    (frees ? checkFreedColumns : checkTmemColumns)(context, columns);
  });
}

/// Calls `check` on an operand whose layout in shared memory is known.
static void checkTransposition(Context &context, const RefForm &form,
                               const View &view, int kDim,
                               void (*check)(Context &, const View &, int)) {
  if (form.place == RefForm::Shared && form.hasLayout && !view.overhangs())
    check(context, view, kDim);
}

void Demands::addWgmma(const RefForm &a, const RefForm &b, const RefForm &acc) {
  state->add([=](Context &context) {
    StandIn left(a), right(b), sums(acc);
    checkWgmmaCompiles(context, {a.type, b.type, acc.type, sums.view[0].extent,
                                 sums.view[1].extent, left.view[1].extent});
    checkTransposition(context, a, left.view, 1, checkWgmmaTransposition);
    checkTransposition(context, b, right.view, 0, checkWgmmaTransposition);
  });
}

void Demands::addTcgen05Mma(const RefForm &a, const RefForm &b,
                            const RefForm &acc,
                            const std::optional<RefForm> &scales,
                            const std::optional<RefForm> &metadata,
                            bool paired) {
  // The limits of fp4 depend on whether it is padded.
  for (const RefForm *operand : {&a, &b})
    if (!operand->hasLayout && getInfo(operand->type).bits < 8)
      return;
  state->add([=](Context &context) {
    StandIn left(a), right(assumeKMajor(b)), sums(acc);
    Tcgen05Mma mma{
        .a = left.view, .b = right.view, .acc = sums.view, .paired = paired};
    std::optional<StandIn> factors, nibbles;
    if (scales)
      mma.aScales = factors.emplace(*scales).view;
    if (metadata)
      mma.metadata = nibbles.emplace(*metadata).view;
    checkTcgen05Compiles(context, mma);
    checkTransposition(context, a, left.view, 1, checkTcgen05Transposition);
    checkTransposition(context, b, right.view, 0, checkTcgen05Transposition);
  });
}

void Demands::addAtomic(AtomicVerb verb, ElementType type) {
  state->add([=](Context &context) { checkAtomicWidth(context, verb, type); });
}

static Reducer getReducer(Demands::Via via, RefForm::Place place) {
  switch (via) {
  case Demands::Via::Atomic:
    if (place == RefForm::Multimem)
      return Reducer::MultimemRed;
    return place == RefForm::Global ? Reducer::GlobalRed : Reducer::SharedRed;
  case Demands::Via::TensorCopy:
    return Reducer::TensorCopy;
  case Demands::Via::BulkCopy:
    return Reducer::BulkCopy;
  case Demands::Via::AsyncStore:
    return Reducer::AsyncRed;
  case Demands::Via::MultimemLoad:
    return Reducer::MultimemLoad;
  }
  __builtin_unreachable();
}

void Demands::addReduction(Via via, MgpuiReduction reduction,
                           const RefForm &ref) {
  if (via == Via::Atomic && ref.type == ElementType::BF16)
    addFeature(Feature::Clusters, "an atomic on bf16");
  else if (via == Via::Atomic && ref.type == ElementType::F16 &&
           reduction != MgpuiReduceAdd)
    addFeature(Feature::Clusters, "an atomic minimum or maximum of f16");
  state->add([reducer = getReducer(via, ref.place), reduction,
              type = ref.type](Context &context) {
    checkReduction(context, reducer, reduction, type);
  });
}

/// `rows` is how many rows of `shared` one instruction takes, if not all.
static void checkBoxForm(Context &context, const RefForm &global,
                         const RefForm &shared, int64_t rows = 0) {
  if (shared.isPadded)
    requirePadding(context);
  if (!global.hasLayout || !shared.hasLayout)
    return;
  StandIn tensor(global), box(shared);
  if (rows > 0)
    box.view =
        takeRows(box.view, 0, std::min(rows, box.view[0].extent), noSite);
  checkTensorCopyForm(context, tensor.view, box.view);
}

void Demands::addTensorCopy(const RefForm &global, const RefForm &shared) {
  state->add([=](Context &context) { checkBoxForm(context, global, shared); });
}

void Demands::addChosenRows(const RefForm &global, const RefForm &shared) {
  state->add([=](Context &context) {
    checkChosenRows(context, StandIn(shared).view[0].extent);
    checkBoxForm(context, global, shared, gatheredRows);
  });
}

void Demands::addIm2col(const RefForm &global, const RefForm &shared,
                        const Shape &lower, const Shape &upper) {
  state->add([=](Context &context) {
    StandIn box(shared);
    Im2col walk{.rank = static_cast<int>(lower.size()) + 2,
                .pixels = box.view[0].extent,
                .channels = box.view[1].extent};
    if (!walk.checkSizes(context))
      return;
    Indices starts = {}, offsets = {};
    for (size_t d = 0; d < lower.size(); ++d) {
      walk.windows[d + 1] = {INT32_MAX, lower[d], upper[d]};
      starts[d + 1] = lower[d];
    }
    if (global.hasLayout && shared.hasLayout)
      walk.checkCopy(context, StandIn(global).view, box.view, starts.data(),
                     offsets.data());
    else
      walk.checkCorners(context);
  });
}

void Demands::addPrefetch(const RefForm &global, const Shape &box) {
  state->add([=](Context &context) {
    MapLimits limits(context, global.name, getInfo(global.type).bits);
    int leading = StandIn(global).view.rank - static_cast<int>(box.size());
    for (int d = 0; d < std::ssize(box); ++d)
      limits.checkBoxExtent(leading + d, box[d]);
  });
}

void Demands::addBulkCopy(const RefForm &shared) {
  state->add([=](Context &context) {
    StandIn side(shared);
    if (!shared.isPadded && !side.view.overhangs())
      checkBulkSize(context, side.view.size() * side.view.buffer->bits() / 8);
  });
}

void Demands::addInstruction(std::string_view text, size_t inputs,
                             const std::function<Immediate(size_t)> &getInput) {
  const MatchedOpcode &opcode =
      state->opcodes.try_emplace({std::string(text), inputs}, text, inputs)
          .first->second;
  if (opcode.has(ptx::Tcgen05) &&
      (opcode.has("cta_group::1") || opcode.has("cta_group::2")))
    addPairing(opcode.has("cta_group::2"));
  for (Demand &demand : findDemands(opcode, getInput))
    state->add(std::move(demand));
}

FindingsByArch Demands::findUnmet() const {
  FindingsByArch unmet;
  for (size_t arch = 0; arch < unmet.size() && !state->demands.empty();
       ++arch) {
    Options options{.arch = static_cast<Arch>(arch),
                    .threads = 1,
                    .maxSteps = Options::highestMaxSteps};
    unmet[arch] = run(options, [&](MgpuiContext *host) {
                    auto &context = *static_cast<Context *>(host);
                    for (const auto &[site, demand] : state->demands) {
                      context.site = site;
                      context.run([&] { demand(context); });
                    }
                  }).findings;
    // Warnings are about how an op runs.
    std::erase_if(unmet[arch], [](const Finding &finding) {
      return finding.severity != Severity::Error;
    });
    for (Finding &finding : unmet[arch])
      finding.count = 1;
  }
  return unmet;
}
