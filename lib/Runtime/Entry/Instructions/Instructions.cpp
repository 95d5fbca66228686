//===- Instructions.cpp - Finds, decodes and runs instructions ------------===//

#include "Entry/Instructions/Instructions.h"

using namespace mgpu::rt;

template <typename Map>
static Map collectDecoders(std::initializer_list<void (*)(Map &)> adders) {
  Map decoders;
  for (auto add : adders)
    add(decoders);
  return decoders;
}

const Decoders &mgpu::rt::getDecoders() {
  static const auto decoders = collectDecoders<Decoders>(
      {addAccesses, addArithmetic, addAtomics, addBarriers, addControl,
       addCopies, addExchanges, addFences, addMultimem, addSpecialRegisters,
       addTcgen05, addWarpMatrices, addWgmma});
  return decoders;
}

static const Decoder *findDecoder(const Form &form) {
  static const auto functions =
      collectDecoders<FunctionDecoders>({addLibrary, addTensorMapFunctions});
  auto find = [](const auto &decoders, const auto &key) {
    auto found = decoders.find(key);
    return found == decoders.end() ? nullptr : &found->second;
  };
  return form.signature.isCall ? find(functions, form.signature.name)
                               : find(getDecoders(), form.opcode.getOp());
}

/// Returns an action, or else why there is none.
static std::pair<Action, std::string>
decodeSignature(const Signature &signature) {
  Form form(signature);
  std::string obstacle =
      concat(signature.isCall ? "the function '" : "the instruction '",
             signature.name, "' is not modelled");
  const Decoder *decode = findDecoder(form);
  if (!decode)
    return {Action(), obstacle};
  try {
    if (signature.isRetried && !form.opcode.has(mgpu::ptx::TestsPhase))
      form.refuse("only a test of an mbarrier can be retried");
    Action action = (*decode)(form);
    form.finish();
    // The conversions go by the table.
    if (form.opcode.has(mgpu::ptx::Aligned, signature.isUsed) !=
        (action.gathering.kind == Gathering::WholeWarp &&
         !action.gathering.key))
      form.refuse("its decoder and its row differ on whether it is aligned");
    action.polls = form.opcode.has(mgpu::ptx::Polls);
    if (signature.isSkippable)
      action.skips = form.opcode.isArithmetic() ? Action::All : Action::Values;
    return {std::move(action), ""};
  } catch (const Form::Refusal &refusal) {
    return {Action(), concat(obstacle, ": ", refusal.reason)};
  }
}

std::string mgpu::rt::whyNotModelled(const Signature &signature) {
  return decodeSignature(signature).second;
}

const Instruction &mgpu::rt::prepareInstruction(Context &context, Site site,
                                                const MgpuiInstruction &given) {
  context.site = site;
  Worker &worker = context.worker;
  std::shared_ptr<const Instruction> &known = worker.instructions[&given];
  if (!known) {
    auto made = std::make_shared<Instruction>();
    const uint8_t *outputs = given.bits + given.inputs;
    made->signature = {given.usage,
                       given.name,
                       {given.bits, outputs},
                       {outputs, outputs + given.outputs},
                       given.text};
    auto [action, obstacle] = decodeSignature(made->signature);
    if (!obstacle.empty())
      context.halt(Check::NotModelled, obstacle);
    made->action = std::move(action);
    for (int64_t i = 0; i < given.inputs + given.outputs; ++i)
      made->words.push_back(Register(Register::Frame, 8 * i, 64).word);
    known = std::move(made);
  }
  if (worker.instructionsBySite.size() <= static_cast<size_t>(site))
    worker.instructionsBySite.resize(site + 1);
  return *(worker.instructionsBySite[site] = known.get());
}

void mgpui_instruction(MgpuiContext *opaque, int64_t site,
                       const MgpuiInstruction *given, uint64_t *words) {
  Context &context = Context::enter(opaque, site);
  const Instruction &instruction =
      findInstruction(context, context.site, *given);
  if (!instruction.action.run)
    haltOutsideLanes(context);
  Registers registers{{reinterpret_cast<std::byte *>(words)}};
  const uint32_t *names = instruction.words.data();
  instruction.action.run(context, {{&registers, names, 0},
                                   {&registers, names + given->inputs, 0}});
}
