//===- LibraryLoops.cpp - What a parallel loop tells the runtime ----------===//

#include "Check/IterationChecker.h"
#include "Entry/Instructions/Library.h"

using namespace mgpu::rt;

static int64_t getLoopOwner(Context &context) {
  constexpr int64_t mostThreads = 1024;
  const Agent *lane = context.agent;
  return lane ? (lane->block.rank * mostThreads) + lane->id.getThread() : -1;
}

/// Returns null outside a parallel loop.
static IterationChecker *findLoops(Context &context) {
  auto &all = context.journal.parallelLoops;
  auto found = all.find(getLoopOwner(context));
  return found == all.end() ? nullptr : found->second.get();
}

/// Returns how many of the bytes from `address` on lie in its allocation. The
/// access itself reports the others.
static uint64_t countInside(Context &context, uint64_t address,
                            uint64_t bytes) {
  constexpr uint64_t mostInKernel = 1 << 24;
  if (getSpaceOf(address) != StateSpace::Global)
    return std::min(bytes, mostInKernel);
  const Allocation *allocation = findGlobal(context, address);
  return allocation ? std::min<uint64_t>(bytes, allocation->byteSize()) : 0;
}

static void reportIterationRace(Context &context, IterationChecker::Kind kind,
                                const IterationChecker::Race &race) {
  static constexpr std::array<const char *, 3> kinds = {"read", "write",
                                                        "atomic access"};
  std::string place;
  if (LocalBytes local =
          findLocal(context, race.address, StateSpace::Generic, 1)) {
    place = concat("'", local.name, "'");
  } else {
    Pointer pointer = resolve(context, race.address, StateSpace::Generic);
    const Buffer &buffer = *pointer.buffer;
    std::vector<int64_t> indices(buffer.shape.size());
    int64_t element = pointer.offset * 8 / buffer.bits();
    for (size_t axis = indices.size(); axis-- > 0;) {
      int64_t size = std::max<int64_t>(buffer.shape[axis], 1);
      indices[axis] = axis == 0 ? element : element % size;
      element /= size;
    }
    place = concat("'", buffer.name, "'[", join(indices, ", "), "]");
  }
  context.journal.findings.report(
      {Check::IterationRace, context.site, race.site}, [&](Finding &finding) {
        std::string earlier =
            concat("iteration (", join(race.earlier, ", "), ")");
        finding.message = concat(kinds[kind], " of ", place, " by iteration (",
                                 join(race.later, ", "),
                                 ") of a parallel loop races with the ",
                                 kinds[race.kind], " by ", earlier);
        finding.notes = {
            {race.site,
             concat(kinds[race.kind], " of ", place, " by ", earlier)},
            {race.loop, "the iterations of this loop may run in any order, or "
                        "at once"}};
        finding.fix =
            "give each iteration elements of its own, make the "
            "update atomic, or run this dimension as a sequential loop";
      });
}

static Action decodeTouch(Form &form) {
  static const std::map<std::string, std::optional<IterationChecker::Kind>>
      kinds = {{"read", IterationChecker::Read},
               {"write", IterationChecker::Write},
               {"update", IterationChecker::Update},
               {"allocate", std::nullopt}};
  auto found = kinds.find(form.signature.text);
  if (found == kinds.end())
    form.refuse("memory cannot be touched in that way");
  form.expect(2, 0);
  return [kind = found->second](Context &context, Operands operands) {
    IterationChecker *loops = findLoops(context);
    if (!loops || !context.options.checks)
      return;
    uint64_t address = operands.in[0];
    uint64_t bytes = countInside(context, address, operands.in[1]);
    if (!kind)
      loops->forget(address, bytes);
    else if (auto race = loops->access(context.site, *kind, address, bytes))
      reportIterationRace(context, *kind, *race);
  };
}

void mgpu::rt::addParallelLoops(FunctionDecoders &functions) {
  functions["mgpui_iterations_enter"] = [](Form &form) -> Action {
    form.expect(0, 0);
    return [](Context &context, Operands) {
      auto &loops = context.journal.parallelLoops[getLoopOwner(context)];
      if (!loops)
        loops = std::make_shared<IterationChecker>();
      loops->enterLoop(context.site);
    };
  };
  functions["mgpui_iteration_start"] = [](Form &form) -> Action {
    size_t rank = form.signature.inputs.size();
    form.expect(rank, 0);
    return [rank](Context &context, Operands operands) {
      std::vector<int64_t> indices(rank);
      for (size_t axis = 0; axis < rank; ++axis)
        indices[axis] = static_cast<int64_t>(operands.in[axis]);
      if (IterationChecker *loops = findLoops(context))
        loops->startIteration(indices);
    };
  };
  functions["mgpui_iterations_leave"] = [](Form &form) -> Action {
    form.expect(0, 0);
    return [](Context &context, Operands) {
      if (IterationChecker *loops = findLoops(context);
          loops && loops->leaveLoop())
        context.journal.parallelLoops.erase(getLoopOwner(context));
    };
  };
  functions["mgpui_iteration_touch"] = decodeTouch;
}
