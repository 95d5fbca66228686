//===- Instructions.cpp - Finds, decodes and runs instructions ------------===//

#include "Entry/Instructions/Form.h"

#include <cstring>
#include <sstream>

using namespace mgpu::rt;

std::string Signature::print() const {
  auto list = [](const std::vector<int> &widths) {
    std::string printed = std::to_string(widths.size());
    for (int bits : widths)
      printed += ' ' + std::to_string(bits);
    return printed;
  };
  std::string printed =
      concat(isCall, ' ', isUsed, ' ', isRetried, ' ', list(inputs), ' ',
             list(outputs), ' ', name.size(), ' ', name, text);
  std::ranges::replace(printed, '\0', ' ');
  return printed;
}

Signature Signature::parse(std::string_view printed) {
  std::istringstream stream{std::string(printed)};
  Signature signature;
  stream >> signature.isCall >> signature.isUsed >> signature.isRetried;
  size_t size = 0;
  for (std::vector<int> *widths : {&signature.inputs, &signature.outputs}) {
    stream >> size;
    widths->resize(size);
    for (int &bits : *widths)
      stream >> bits;
  }
  stream >> size;
  printed.remove_prefix(static_cast<size_t>(stream.tellg()) + 1);
  signature.name = printed.substr(0, size);
  signature.text = printed.substr(size);
  return signature;
}

static const Decoders &getDecoders(bool ofCalls) {
  auto collect = [](std::initializer_list<void (*)(Decoders &)> adders) {
    Decoders decoders;
    for (auto add : adders)
      add(decoders);
    return decoders;
  };
  static const Decoders functions =
      collect({addLibrary, addTensorMapFunctions});
  static const Decoders instructions =
      collect({addAccesses, addArithmetic, addAtomics, addBarriers, addControl,
               addCopies, addExchanges, addFences, addSpecialRegisters,
               addTcgen05, addWarpMatrices, addWgmma});
  return ofCalls ? functions : instructions;
}

/// The action is empty if the traits have an obstacle.
static std::pair<Action, Traits> decodeSignature(const Signature &signature) {
  const Decoders &decoders = getDecoders(signature.isCall);
  std::string_view start = signature.name;
  auto decoder = decoders.find(start);
  while (decoder == decoders.end() && !signature.isCall &&
         start.find('.') != std::string_view::npos) {
    start = start.substr(0, start.rfind('.'));
    decoder = decoders.find(start);
  }
  std::string obstacle =
      concat(signature.isCall ? "the function '" : "the instruction '",
             signature.name, "' is not modelled");
  if (decoder == decoders.end())
    return {Action(), {std::move(obstacle)}};
  Form form(signature, std::ranges::count(start, '.') + 1);
  try {
    if (signature.isRetried && !start.ends_with("_wait"))
      form.refuse("only a test of an mbarrier can be retried");
    Action action = decoder->second(form);
    form.finish();
    form.traits.isAligned = action.inWarp != nullptr;
    return {std::move(action), form.traits};
  } catch (const Form::Refusal &refusal) {
    return {Action(), {concat(obstacle, ": ", refusal.reason)}};
  }
}

Traits mgpu::rt::getTraits(const Signature &signature) {
  return decodeSignature(signature).second;
}

struct mgpu::rt::Instruction {
  Action action;
  size_t inputs = 0, words = 0;
  /// The action may refer to it.
  Signature signature;
  /// What follows its signature's text.
  const char *next = nullptr;
};

[[gnu::noinline]] static const Instruction &
prepareInstruction(Context &context, Site site, const char *printed) {
  Worker &worker = context.worker;
  std::shared_ptr<const Instruction> &known = worker.instructions[printed];
  if (!known) {
    auto made = std::make_shared<Instruction>();
    made->signature = Signature::parse(printed);
    auto [action, traits] = decodeSignature(made->signature);
    if (!traits.obstacle.empty())
      context.halt(Check::NotModelled, traits.obstacle);
    made->action = std::move(action);
    made->inputs = made->signature.inputs.size();
    made->words = made->inputs + made->signature.outputs.size();
    made->next = printed + std::strlen(printed) + 1;
    known = std::move(made);
  }
  if (worker.instructionsBySite.size() <= static_cast<size_t>(site))
    worker.instructionsBySite.resize(site + 1);
  return *(worker.instructionsBySite[site] = known.get());
}

static const Instruction &findInstruction(Context &context, Site site,
                                          const char *printed) {
  const auto &bySite = context.worker.instructionsBySite;
  return site < std::ssize(bySite) && bySite[site]
             ? *bySite[site]
             : prepareInstruction(context, site, printed);
}

static Context &enterInstruction(MgpuiContext *opaque, int64_t site) {
  Context &context = Context::enter(opaque, site);
  if (context.options.lockstep && context.agent) [[unlikely]]
    context.agent->yield();
  return context;
}

void mgpui_instruction(MgpuiContext *opaque, int64_t site,
                       const char *signature, uint64_t *words) {
  Context &context = enterInstruction(opaque, site);
  const Instruction &instruction =
      findInstruction(context, context.site, signature);
  const Action &action = instruction.action;
  Operands operands{words, words + instruction.inputs};
  if (action.run)
    action.run(context, operands);
  else
    runInWarp(getLane(context), operands, action.quorum, action.inWarp);
}

void mgpui_aligned_instructions(MgpuiContext *opaque, int64_t first,
                                int64_t count, const char *signatures,
                                uint64_t *words) {
  auto runAll = [&](Agent &warp, const Meeting &meeting) {
    Meeting shifted = meeting;
    const char *signature = signatures;
    for (auto site = static_cast<Site>(first); site < first + count; ++site) {
      const Instruction &instruction = findInstruction(warp, site, signature);
      if (site != first)
        startNextOp(warp, site);
      checkQuorum(warp, meeting, instruction.action.quorum);
      meeting.forEach([&](int lane, Operands) {
        Operands &own = shifted.operands[lane];
        own = {own.out, own.out + instruction.inputs};
      });
      instruction.action.inWarp(warp, shifted);
      meeting.forEach([&](int lane, Operands) {
        shifted.operands[lane].out += instruction.words - instruction.inputs;
      });
      signature = instruction.next;
    }
  };
  runInWarp(getLane(enterInstruction(opaque, first)), {words, words},
            Quorum::LiveLanes, std::cref(runAll));
}
