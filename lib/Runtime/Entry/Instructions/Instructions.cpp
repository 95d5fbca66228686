//===- Instructions.cpp - Finds, decodes and runs instructions ------------===//

#include "Entry/Instructions/Form.h"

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
    // The conversion goes by the table when it lets instructions share a
    // meeting.
    if (form.opcode.has(mgpu::ptx::Aligned, signature.isUsed) !=
        (action.inWarp != nullptr))
      form.refuse("its decoder and its row differ on whether it is aligned");
    return {std::move(action), ""};
  } catch (const Form::Refusal &refusal) {
    return {Action(), concat(obstacle, ": ", refusal.reason)};
  }
}

std::string mgpu::rt::whyNotModelled(const Signature &signature) {
  return decodeSignature(signature).second;
}

struct mgpu::rt::Instruction {
  Action action;
  size_t inputs = 0, words = 0;
  /// The action may refer to it.
  Signature signature;
};

[[gnu::noinline]] static const Instruction &
prepareInstruction(Context &context, Site site, const MgpuiInstruction &given) {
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
    made->inputs = given.inputs;
    made->words = given.inputs + given.outputs;
    known = std::move(made);
  }
  if (worker.instructionsBySite.size() <= static_cast<size_t>(site))
    worker.instructionsBySite.resize(site + 1);
  return *(worker.instructionsBySite[site] = known.get());
}

static const Instruction &findInstruction(Context &context, Site site,
                                          const MgpuiInstruction &given) {
  const auto &bySite = context.worker.instructionsBySite;
  return site < std::ssize(bySite) && bySite[site]
             ? *bySite[site]
             : prepareInstruction(context, site, given);
}

static Context &enterInstruction(MgpuiContext *opaque, int64_t site) {
  Context &context = Context::enter(opaque, site);
  if (context.options.lockstep && context.agent) [[unlikely]]
    context.agent->yield();
  return context;
}

void mgpui_instruction(MgpuiContext *opaque, int64_t site,
                       const MgpuiInstruction *given, uint64_t *words) {
  Context &context = enterInstruction(opaque, site);
  const Instruction &instruction =
      findInstruction(context, context.site, *given);
  const Action &action = instruction.action;
  Operands operands{words, words + instruction.inputs};
  if (action.run)
    action.run(context, operands);
  else
    runInWarp(getLane(context), operands, action.quorum, action.inWarp);
}

void mgpui_aligned_instructions(MgpuiContext *opaque, int64_t first,
                                int64_t count, const MgpuiInstruction *given,
                                uint64_t *words) {
  auto runAll = [&](Agent &warp, const Meeting &meeting) {
    Meeting shifted = meeting;
    for (auto site = static_cast<Site>(first); site < first + count; ++site) {
      const Instruction &instruction =
          findInstruction(warp, site, given[site - first]);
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
    }
  };
  runInWarp(getLane(enterInstruction(opaque, first)), {words, words},
            Quorum::LiveLanes, std::cref(runAll));
}
