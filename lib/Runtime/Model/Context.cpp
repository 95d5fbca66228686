//===- Context.cpp - The code that is running -----------------------------===//

#include "Model/Context.h"

#include "Model/Cluster.h"
#include "Numerics/Items.h"

using namespace mgpu::rt;

static uintptr_t getStackPosition() {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
}

Context &Context::enterHost(MgpuiContext *opaque, int64_t site) {
  Context &context = enter(opaque, site);
  if (context.agent)
    context.halt(Check::NotModelled,
                 "this op is modelled only in host code, outside any launch");
  ++context.hostVersion;
  return context;
}

bool Context::run(const std::function<void()> &body) {
  stackStart = getStackPosition();
  try {
    body();
    return true;
  } catch (const Halt &) {
    return false;
  } catch (const OutOfMemory &request) {
    report(Check::RunLimit, "cannot get ", plural(request.bytes, "byte"),
           " more within the memory limit of ", device.budget.getLimit() >> 20,
           " MiB; raise it with --max-memory");
  } catch (const std::bad_alloc &) {
    report(Check::RunLimit, "the host has run out of memory");
  }
  return false;
}

void Context::checkStack() {
  // The rest is for the next frame and the runtime's own.
  uintptr_t limit = device.options.maxStack / 4 * 3;
  if (stackStart - getStackPosition() > limit)
    halt(Check::RunLimit, "calls in ", who(), " are nested too deeply for ",
         device.options.maxStack >> 20,
         " MiB of stack; raise it with --max-stack");
}

void Context::checkLimits() {
  constexpr int64_t stepsPerLook = 4096;
  if (device.monitor.isInterrupted)
    halt(Check::RunLimit, "the run was interrupted");
  journal.nextLook =
      std::min(journal.steps + stepsPerLook, device.options.maxSteps);
  if (journal.steps <= device.options.maxSteps)
    return;
  journal.findings.report({Check::RunLimit, site}, [&](Finding &finding) {
    finding.message = concat(who(), " is still running at the limit of ",
                             plural(device.options.maxSteps, "step"));
    if (agent)
      finding.notes = agent->cluster.describeBlockedAgents();
    finding.fix = "if the loop does end, raise the limit with --max-steps";
  });
  throw Halt();
}

std::optional<uint8_t> Context::findVariedFill(bool allocates) const {
  const std::optional<uint8_t> &fill = device.steering.variation.fill;
  const std::optional<Defect> &read = device.steering.variation.read;
  // Only matrices in tensor memory have such numbers.
  return !read || (allocates ? read->buffer < -1 : read->site == site)
             ? fill
             : std::nullopt;
}

std::byte Context::getUnwrittenByte(bool allocates) const {
  // All ones are a NaN of any float type that has one.
  return std::byte{findVariedFill(allocates).value_or(
      device.options.fill == Fill::NaN ? 0xFF : 0)};
}

uint64_t Context::getUnwrittenBits(ElementType type) const {
  std::optional<uint8_t> fill = findVariedFill(/*allocates=*/false);
  return fill ? (*fill * 0x0101010101010101ULL) & lowBits(getInfo(type).bits)
              : device.getFreshBits(type);
}

uint64_t Context::takeUndefined(std::string_view what) {
  journal.findings.report({Check::UndefinedValue, site}, [&](Finding &finding) {
    finding.message = concat(who(), " takes ", what);
  });
  return std::to_integer<uint64_t>(getUnwrittenByte()) * 0x0101010101010101;
}

bool Context::assumes(Premise premise) {
  journal.premises.try_emplace(premise, site);
  return device.steering.variation.dropped != premise;
}

uint64_t Context::getOpaqueKey() const {
  return device.steering.variation.dropped == Premise::OpaqueBits ? ~uint64_t{0}
                                                                  : 0;
}

std::string Context::who() const {
  return agent ? concat(agent->id) : "host code";
}

/// How many loop iterations an agent runs before the others get a turn.
static constexpr int64_t iterationsPerTurn = 1024;

int64_t mgpui_step(MgpuiContext *opaque, int64_t site) {
  Context &context = Context::enter(opaque, site);
  context.checkStack();
  Agent *agent = context.agent;
  if (!agent)
    return context.hostVersion;
  if (AgentTrace *trace = agent->getTrace())
    if (!trace->step(agent->journal.steps))
      agent->cluster.scheduler.suspend();
  agent->loops.step(context.site);
  if (++agent->iterations % iterationsPerTurn == 0)
    agent->cluster.yield();
  return agent->cluster.tick();
}

void mgpui_work(MgpuiContext *opaque, int64_t site, int64_t steps) {
  Context::enter(opaque, site).charge(steps);
}

void mgpui_spin(MgpuiContext *opaque, int64_t site, int64_t version) {
  Context &context = Context::enter(opaque, site);
  if (Agent *agent = context.agent) {
    agent->spins.noteRepeat(*agent, version);
    agent->cluster.awaitChange(*agent, version);
  } else if (version == context.hostVersion) {
    context.halt(Check::Deadlock,
                 "host code repeats a loop iteration that changes nothing");
  }
}

void *mgpui_tile_alloc(MgpuiContext *opaque, int64_t bytes) {
  auto &context = *static_cast<Context *>(opaque);
  std::byte *tile = context.worker.pool.take(bytes);
  context.chargeBytes(bytes);
  return tile;
}

void mgpui_tile_free(MgpuiContext *opaque, void *tile) {
  static_cast<Context *>(opaque)->worker.pool.give(tile);
}
