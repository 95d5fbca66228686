//===- Instructions.cpp - Finds, decodes and runs instructions ------------===//

#include "Instructions/Form.h"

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
    return {nullptr, {std::move(obstacle)}};
  Form form(signature, std::ranges::count(start, '.') + 1);
  try {
    if (signature.isRetried && !start.ends_with("_wait"))
      form.refuse("only a test of an mbarrier can be retried");
    Action action = decoder->second(form);
    form.finish();
    return {std::move(action), form.traits};
  } catch (const Form::Refusal &refusal) {
    return {nullptr, {concat(obstacle, ": ", refusal.reason)}};
  }
}

Traits mgpu::rt::getTraits(const Signature &signature) {
  return decodeSignature(signature).second;
}

[[gnu::noinline]] static void prepareInstruction(Context &context,
                                                 const char *printed) {
  Worker &worker = context.worker;
  Worker::Instruction &instruction = worker.instructions[printed];
  if (!instruction.run) {
    // An action may refer to its signature.
    auto signature = std::make_shared<Signature>(Signature::parse(printed));
    auto [action, traits] = decodeSignature(*signature);
    if (!action)
      context.halt(Check::NotModelled, traits.obstacle);
    instruction = {std::move(action), signature->inputs.size(), signature};
  }
  if (worker.instructionsBySite.size() <= static_cast<size_t>(context.site))
    worker.instructionsBySite.resize(context.site + 1);
  worker.instructionsBySite[context.site] = &instruction;
}

void mgpui_instruction(MgpuiContext *opaque, int64_t site,
                       const char *signature, uint64_t *words) {
  Context &context = Context::enter(opaque, site);
  const auto &bySite = context.worker.instructionsBySite;
  if (site >= std::ssize(bySite) || !bySite[site])
    prepareInstruction(context, signature);
  const Worker::Instruction &instruction = *bySite[site];
  if (context.device.options.lockstep && context.agent) [[unlikely]]
    takeTurns(*context.agent);
  instruction.run(context, {words, words + instruction.inputs});
}
