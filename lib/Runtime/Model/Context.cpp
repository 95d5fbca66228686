//===- Context.cpp - The code that is running -----------------------------===//

#include "Model/Context.h"

#include "Model/Cluster.h"
#include "Numerics/Items.h"

using namespace mgpu::rt;

static uintptr_t getStackPosition() {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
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
           " more within the memory limit of ", system.budget.getLimit() >> 20,
           " MiB; raise it with ", Term::MaxMemory);
  } catch (const std::bad_alloc &) {
    report(Check::RunLimit, "the host has run out of memory");
  }
  return false;
}

void Context::checkStack() {
  if (isTooDeep(static_cast<int64_t>(stackStart - getStackPosition())))
    haltTooDeep();
}

void Context::haltTooDeep() {
  halt(Check::RunLimit, "calls in ", who(), " are nested too deeply for ",
       options.maxStack >> 20, " MiB of stack; raise it with ", Term::MaxStack);
}

void Context::checkLimits() {
  constexpr int64_t stepsPerLook = 4096;
  if (system.monitor.isInterrupted)
    halt(Check::RunLimit, "the run was interrupted");
  journal.nextLook = std::min(journal.steps + stepsPerLook, options.maxSteps);
  if (journal.steps <= options.maxSteps)
    return;
  journal.findings.report({Check::RunLimit, site}, [&](Finding &finding) {
    finding.message = concat(who(), " is still running at the limit of ",
                             plural(options.maxSteps, "step"));
    if (agent)
      finding.notes = agent->cluster.describeBlockedAgents();
    finding.fix =
        concat("if the loop does end, raise the limit with ", Term::MaxSteps);
  });
  throw Halt();
}

std::optional<uint8_t> Context::findVariedFill(bool allocates) const {
  const std::optional<uint8_t> &fill = setting.variation.fill;
  const std::optional<Defect> &read = setting.variation.read;
  // Only matrices in tensor memory have such numbers.
  return !read || (allocates ? read->buffer < -1 : read->site == site)
             ? fill
             : std::nullopt;
}

std::byte Context::getUnwrittenByte(bool allocates) const {
  // All ones are a NaN of any float type that has one.
  return std::byte{
      findVariedFill(allocates).value_or(options.fill == Fill::NaN ? 0xFF : 0)};
}

uint64_t Context::getUnwrittenBits(ElementType type) const {
  std::optional<uint8_t> fill = findVariedFill(/*allocates=*/false);
  return fill ? (*fill * 0x0101010101010101ULL) & lowBits(getInfo(type).bits)
              : getFreshBits(type);
}

uint64_t Context::takeUndefined(std::string_view what) {
  journal.findings.report({Check::UndefinedValue, site}, [&](Finding &finding) {
    finding.message = concat(who(), " takes ", what);
  });
  return std::to_integer<uint64_t>(getUnwrittenByte()) * 0x0101010101010101;
}

bool Context::assumes(Premise premise) {
  journal.premises.try_emplace(premise, site);
  return setting.variation.dropped != premise;
}

uint64_t Context::getOpaqueKey() const {
  return setting.variation.dropped == Premise::OpaqueBits ? ~uint64_t{0} : 0;
}

std::string Context::who() const { return agent ? concat(agent->id) : name; }

void Context::print(std::string_view text) {
  // A block's output is kept until its turn, so each byte costs a step.
  charge(std::ssize(text));
  if (agent) {
    journal.output += text;
    return;
  }
  size_t &hash = journal.hostOutput;
  hash = (hash * 31) + std::hash<std::string_view>()(text);
  if (options.print)
    options.print(text);
}
