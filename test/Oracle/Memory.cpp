// Judges each access against the earlier ones of its cell.

#include "Machine.h"

namespace oracle {

using enum Opcode;

void Machine::check(int access, const View &view) {
  const Access &later = program.accesses[access];
  AccessSet excused = only(access) | excuseJointStores(access, view);
  forEach(state.live & later.conflicts & ~excused, [&](int rival) {
    if (state.running & only(rival))
      return fail("race");
    if (later.space == Space::Tmem)
      return checkTmem(rival, access, view);
    if (later.mode == Mode::Write && hasBeenRead(rival))
      return;
    // An async read has nothing to publish, so it is enough that it is over
    // in every interleaving. The rules do not settle this against MB8.
    const Access &earlier = program.accesses[rival];
    if (earlier.asyncProxy && earlier.mode == Mode::Read)
      return;
    // It is over in this interleaving, but nothing has made that visible.
    if (!(view.news.seen & only(rival)))
      return fail("race");
    // PX2 and PX3. The other directions need no fence (PX6, PX7).
    if (later.asyncProxy && !earlier.asyncProxy &&
        !(view.news.fenced & only(rival)))
      fail("proxy-fence");
  });
}

/// LN3. Joint stores do not race with their twins, nor with a read that follows
/// one of them. Gives the rivals that this access need not follow.
AccessSet Machine::excuseJointStores(int access, const View &view) {
  const Access &later = program.accesses[access];
  if (later.isJoint)
    return later.twins | (state.live & later.twins ? state.settled : 0);
  if (later.mode != Mode::Read)
    return 0;
  AccessSet followed = later.asyncProxy ? view.news.fenced : view.news.seen;
  AccessSet excused = 0;
  forEach(state.live & later.sameCell & followed,
          [&](int store) { excused |= program.accesses[store].twins; });
  if (excused)
    state.settled |= only(access);
  return excused;
}

/// Tells whether this is a write that a read has followed. The next write must
/// follow that read, which orders the two writes. An agent could not free a
/// stage that it stored itself by a commit otherwise (TC6).
bool Machine::hasBeenRead(int index) const {
  const Access &write = program.accesses[index];
  bool found = false;
  forEach(state.live & write.sameCell, [&](int other) {
    found |= program.accesses[other].mode == Mode::Read;
  });
  return found && write.mode == Mode::Write && !write.isJoint &&
         write.space != Space::Word;
}

void Machine::checkTmem(int earlier, int later, const View &view) {
  if ((view.usable & only(earlier)) || isPipelined(earlier, later, view))
    return;
  bool isKnown = (view.news.seen | view.news.handed) & only(earlier);
  fail(isKnown ? "tcgen05-fence" : "race");
}

/// The pairs of TC9 and TC11. One that either text allows is at most a warning.
bool Machine::isPipelined(int earlier, int later, const View &view) const {
  const Access &a = program.accesses[earlier];
  const Access &b = program.accesses[later];
  if (b.space != Space::Tmem || !(b.conflicts & only(earlier)) ||
      (a.code == Mma) != (b.code == Mma))
    return false;
  if (a.agent == b.agent)
    return earlier < later;
  return a.code == Mma && (view.usable & a.issue);
}

/// CL2, CL4. A block's own work whose result stays in the block may outlive it:
/// that is a completion that nobody observed, and only a warning.
bool Machine::needsLiveBlock(const Access &access) const {
  bool isOwn = access.block == program.blockOf(access.agent);
  bool leavesBlock = access.code == TmaStore || access.code == PeerCopy;
  return access.space == Space::Smem && (!isOwn || leavesBlock);
}

void Machine::begin(AccessSet accesses, const View &view) {
  forEach(accesses, [&](int index) {
    const Access &access = program.accesses[index];
    if (needsLiveBlock(access))
      requireAlive(access.block);
    check(index, view);
    // Whoever follows this write also follows all that the write had to follow.
    if (access.mode == Mode::Write && access.scope == Scope::Plain &&
        access.size != Size::Half && !access.isJoint)
      state.live &= ~access.sameCell;
    state.live |= only(index);
  });
}

void Machine::perform(int agent, AccessSet accesses) {
  View &view = state.agents[agent].view;
  begin(accesses, view);
  view.news.seen |= accesses;
  if (program.hasTmem)
    state.agents[agent].unreleased |= accesses;
}

/// PX4, PX5.
void Machine::fenceProxy(int agent, const Op &op) {
  AccessSet covered = program.select([&](const Access &access) {
    if (op.has(Modifier::Gmem))
      return access.space == Space::Gmem;
    if (op.has(Modifier::ClusterSmem))
      return access.space == Space::Smem;
    if (op.has(Modifier::Smem))
      return access.space == Space::Smem &&
             access.block == program.blockOf(agent);
    return true;
  });
  News &news = state.agents[agent].view.news;
  news.fenced |= news.seen & covered;
}

/// TC8.
void Machine::fenceBefore(int agent) {
  AccessSet own = program.select([&](const Access &access) {
    return access.agent == agent && access.space != Space::Smem &&
           (access.code == Mma || access.code == TmemLoad ||
            access.code == TmemStore);
  });
  News &news = state.agents[agent].view.news;
  news.handed |= news.seen & own;
}

/// TC4. PTX asks for no fence here, so the work need only be over in every
/// interleaving.
void Machine::freeTmem(int agent) {
  int block = program.blockOf(agent);
  if (!program.hasTmem || state.blocks[block].hasFreedTmem)
    fail("lifetime");
  state.blocks[block].hasFreedTmem = true;
  forEach(state.live, [&](int index) {
    const Access &access = program.accesses[index];
    if (access.space != Space::Tmem || access.block != block)
      return;
    // Only its own wait finishes a store, and not a load that follows it (TC7).
    bool isAwaited = state.agents[access.agent].view.usable & only(index);
    if ((access.code == Mma && (state.running & only(index))) ||
        (access.code != Mma && !isAwaited))
      fail("race");
  });
}

void Machine::checkBlockExit(int block) {
  if (program.hasTmem && !state.blocks[block].hasFreedTmem)
    fail("lifetime");
  AccessSet seen = 0;
  for (int i = 0; i < program.blockSize; ++i)
    seen |= state.agents[block * program.blockSize + i].view.news.seen;
  forEach(state.live, [&](int index) {
    const Access &access = program.accesses[index];
    if (!needsLiveBlock(access) || access.block != block)
      return;
    // A peer's load or store is finished only once it has been released (CL2).
    bool isPlain = access.code == Load || access.code == Store;
    if ((state.running & only(index)) || (isPlain && !(seen & only(index))))
      fail("lifetime");
  });
}

} // namespace oracle
