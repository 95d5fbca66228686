// Says which cells each op touches, and which pairs of accesses conflict.

#include "Program.h"

namespace oracle {
namespace {

class EffectLister {
public:
  EffectLister(Program &program, int agent, Op &op)
      : program(program), agent(agent), block(program.blockOf(agent)), op(op) {}

  void run();

private:
  AccessSet add(Space space, int owner, int cell, Mode mode);
  AccessSet addEvent() { return add(Space::None, 0, 0, Mode::Read); }
  AccessSet addTmem(int cell, Mode mode);
  void addPlain(Mode mode);
  void addAtomic(Mode mode);
  void addTask(AccessSet source, AccessSet target,
               std::optional<int> signalledBlock = std::nullopt);
  std::vector<int> targetBlocks() const;

  Program &program;
  int agent;
  int block;
  Op &op;
};

} // namespace

/// PX1.
static bool usesAsyncProxy(Opcode code) {
  using enum Opcode;
  return code == TmaLoad || code == TmaStore || code == PeerCopy ||
         code == Wgmma || code == Mma;
}

AccessSet EffectLister::add(Space space, int owner, int cell, Mode mode) {
  bool isPerBlock = space == Space::Smem || space == Space::Tmem;
  program.accesses.push_back({.agent = agent,
                              .code = op.code,
                              .space = space,
                              .block = isPerBlock ? owner : 0,
                              .cell = cell,
                              .mode = mode,
                              .asyncProxy = usesAsyncProxy(op.code)});
  int index = program.accesses.size() - 1;
  return index < maxAccesses ? only(index) : 0;
}

AccessSet EffectLister::addTmem(int cell, Mode mode) {
  op.accesses = addEvent();
  AccessSet access = add(Space::Tmem, block, cell, mode);
  program.accesses.back().issue = op.accesses;
  program.accesses.back().isUnused = op.has(Modifier::Unused);
  return access;
}

void EffectLister::addPlain(Mode mode) {
  Space space = op.has(Modifier::Gmem) ? Space::Gmem : Space::Smem;
  int owner = program.targetBlock(agent, op);
  op.accesses = add(space, owner, op.args[0], mode);
  program.accesses.back().isJoint = op.has(Modifier::Joint);
  if (op.has(Modifier::Wide))
    op.accesses |= add(space, owner, op.args[0] ^ 1, mode);
}

void EffectLister::addAtomic(Mode mode) {
  bool isWide = op.has(Modifier::Wide);
  for (int other = 0; other <= (isWide ? 1 : 0); ++other) {
    op.accesses |= add(Space::Word, 0, op.args[0] ^ other, mode);
    Access &access = program.accesses.back();
    if (!op.has(Modifier::Plain))
      access.scope = program.reachesFar(op) ? Scope::Device : Scope::Block;
    if (isWide || op.has(Modifier::Half))
      access.size = isWide ? Size::Wide : Size::Half;
  }
}

void EffectLister::addTask(AccessSet source, AccessSet target,
                           std::optional<int> signalledBlock) {
  Task task{agent, op.code, source, target, std::nullopt, op.text};
  if (signalledBlock) {
    task.mbarrier = *signalledBlock * mbarriersPerBlock + op.args[0];
    if (op.has(Modifier::Multicast))
      task.text += " in block " + std::to_string(*signalledBlock);
  }
  op.tasks.push_back(program.tasks.size());
  task.first = op.tasks.front();
  program.tasks.push_back(task);
}

std::vector<int> EffectLister::targetBlocks() const {
  if (op.has(Modifier::Multicast))
    return {0, 1};
  return {program.targetBlock(agent, op)};
}

void EffectLister::run() {
  using enum Opcode;
  using enum Space;
  using enum Mode;
  auto [first, second, third] = op.args;
  int peer = program.peerOf(block);
  switch (op.code) {
  case Load:
    return addPlain(Read);
  case Store:
    return addPlain(Write);
  case Init:
    op.accesses = addEvent();
    return;
  case TmaLoad: {
    // A multicast is one op, so it reads its source once (HB4).
    AccessSet source = add(Gmem, 0, second, Read);
    // TMA13.
    int toPair = op.has(Modifier::Paired) ? 1 : 0;
    for (int target : targetBlocks())
      addTask(source, add(Smem, target, third, Write), target ^ toPair);
    return;
  }
  case PeerCopy:
    return addTask(add(Smem, block, second, Read),
                   add(Smem, peer, third, Write), peer);
  case PeerStore:
    return addTask(0, add(Smem, peer, second, Write), peer);
  case TmaStore:
    return addTask(
        add(Smem, block, first, Read),
        add(Gmem, 0, second, op.has(Modifier::Reduce) ? Reduce : Write));
  case CpAsync:
    return addTask(add(Gmem, 0, first, Read), add(Smem, block, second, Write));
  case Wgmma:
    return addTask(add(Smem, block, first, Read), 0);
  case Mma:
    return addTask(add(Smem, block, first, Read), addTmem(second, Write));
  case TmemLoad:
    return addTask(0, addTmem(first, Read));
  case TmemStore:
    return addTask(0, addTmem(first, Write));
  case CpArrive:
  case MmaCommit:
    for (int target : targetBlocks())
      addTask(0, 0, target);
    return;
  case Signal:
  case Set:
  case Add:
  case Red:
  case Lock:
    return addAtomic(Write);
  case TryLock:
    // The first access stands for a failure, and the second for a success.
    addAtomic(Read);
    return addAtomic(Write);
  case Take:
    return addAtomic(op.has(Modifier::Keep) ? Read : Write);
  case Get:
  case Await:
    return addAtomic(Read);
  default:
    return;
  }
}

/// HB1, with the exemptions of HB2 and TMA14. Atomics that overlap only in part
/// are not morally strong (PTX 8.7).
static bool conflict(const Program &program, const Access &a, const Access &b) {
  if (a.mode == b.mode && a.mode != Mode::Write)
    return false;
  bool sameBlock = program.blockOf(a.agent) == program.blockOf(b.agent);
  Scope needed = sameBlock ? Scope::Block : Scope::Device;
  return a.scope < needed || b.scope < needed || a.size != b.size;
}

bool listEffects(Program &program) {
  for (int agent = 0; agent < program.numAgents(); ++agent)
    for (Op &op : program.agents[agent])
      EffectLister(program, agent, op).run();
  if (program.accesses.size() > maxAccesses || program.tasks.size() > maxTasks)
    return false;

  for (Access &a : program.accesses) {
    a.sameCell = program.select([&](const Access &b) {
      return a.space != Space::None && a.space == b.space &&
             a.block == b.block && a.cell == b.cell;
    });
    a.conflicts = a.sameCell & program.select([&](const Access &b) {
      return conflict(program, a, b);
    });
    a.twins = a.sameCell & program.select([&](const Access &b) {
      return a.isJoint && b.isJoint &&
             program.blockOf(a.agent) == program.blockOf(b.agent);
    });
  }
  return true;
}

} // namespace oracle
