//===- Conflict.cpp - Two accesses that break a rule ----------------------===//

#include "Checker/Conflict.h"

#include "Checker/TensorOrder.h"
#include "Support/Text.h"

using namespace mgpu::rt;

std::string mgpu::rt::describeAction(const Access &access) {
  static constexpr std::array effects = {" read", " write", " reduction"};
  const char *effect = effects[static_cast<size_t>(access.effect)];
  switch (access.engine) {
  case Engine::Plain:
    return concat(access.effect == Effect::Reduce ? "atomic" : "plain", effect);
  case Engine::BarrierInit:
    return "mbarrier init";
  case Engine::BarrierInval:
    return "mbarrier inval";
  case Engine::TmemAlloc:
    return access.buffer->space == Space::Tensor ? "allocation"
                                                 : "tmem.alloc write";
  case Engine::TmemDealloc:
    return "dealloc";
  case Engine::CpAsync:
    return concat("cp.async", effect);
  case Engine::AsyncStore:
    return access.effect == Effect::Reduce ? "async reduction" : "async store";
  case Engine::TmemMove:
    return access.effect == Effect::Read ? "TMEM load" : "TMEM store";
  case Engine::Tma:
    return concat("TMA", effect);
  case Engine::Bulk:
    return concat("bulk", effect);
  case Engine::Wgmma:
    return concat("wgmma", effect);
  case Engine::Clc:
    return "try_cancel write";
  case Engine::Tcgen05Cp:
    return concat("tcgen05.cp", effect);
  case Engine::Tcgen05Mma:
    return concat("MMA", effect);
  }
  __builtin_unreachable();
}

void Conflicts::add(Clash clash, const Access &earlier, const Span &bytes,
                    Check check) {
  for (Conflict &known : conflicts) {
    if (known.clash == clash && known.check == check &&
        known.earlier.event.site == earlier.event.site &&
        known.earlier.buffer == earlier.buffer) {
      if (known.earlier.event.agent == earlier.event.agent)
        known.bytes.push_back(bytes);
      return;
    }
  }
  conflicts.push_back({clash, earlier, {bytes}, check});
}

static std::string describe(const Access &access, const Footprint &bytes) {
  return concat(describeAction(access), " of ",
                describeElements(*access.buffer, bytes),
                access.isRemote ? concat(" in rank ", access.rank) : "", " by ",
                access.event.agent);
}

static Defect identify(Check check, const Access &later,
                       const Conflict &conflict) {
  return {check, later.event.site, conflict.earlier.event.site,
          std::min(later.buffer->number, conflict.earlier.buffer->number)};
}

/// Fills in a finding that reads "<later access> <relation>".
static void fillIn(Finding &finding, const Access &later,
                   const Conflict &conflict, const std::string &relation,
                   std::string fix) {
  finding.message = concat(describe(later, conflict.bytes), " ", relation);
  finding.notes = {{conflict.earlier.event.site,
                    describe(conflict.earlier, conflict.bytes)}};
  finding.fix = std::move(fix);
}

/// Explains why `work` is not known to be over when `other` starts.
static Diagnosis diagnoseWork(const Access &work, const Access &other,
                              const Components &components) {
  const Completion *owner = components.getOwner(work.event.stamp);
  if (!owner)
    return {Check::UnawaitedCopy,
            "wait on the copy's barrier before that barrier's life ends"};
  Diagnosis diagnosis = owner->diagnose(work.event);
  int rank = components.getRank(work.event.stamp.component);
  if (diagnosis.waitsOnBarrier &&
      rank != components.getRank(other.start.component))
    diagnosis.fix +=
        concat("; only rank ", rank,
               " can wait there, so it must then signal the other block");
  return diagnosis;
}

static Diagnosis diagnoseByOrder(const Access &earlier, const Access &later,
                                 const Timeline &timeline,
                                 const Components &components) {
  if (timeline.isAfter(earlier.event.stamp, Executed)) {
    if (isAsync(earlier.engine) || components.ranRelaxedSince(earlier.start) ||
        components.ranRelaxedSince({later.start.component, 1, 1}))
      return {Check::RelaxedHandOver,
              "only a relaxed barrier operation or a copy's completion lies "
              "between the two, and neither orders other accesses: use an "
              "arrive and a wait without 'relaxed'"};
    return {Check::CopyHandOver,
            "a copy's completion publishes that copy alone: arrive on a "
            "barrier after the earlier access, and wait on it before this one"};
  }
  if (isAsync(earlier.engine)) {
    Diagnosis diagnosis = diagnoseWork(earlier, later, components);
    if (earlier.effect != Effect::Read ||
        timeline.isAfter(earlier.start, Executed))
      return diagnosis;
    // Not even the start of the read is ordered, so either may be meant first.
    std::string orderTheRead =
        concat("the agent of the ", describeAction(earlier),
               " must first wait on a "
               "barrier that is signalled after the ",
               describeAction(later));
    if (earlier.foundNothing && earlier.buffer->space == Space::Shared)
      return {Check::Race, orderTheRead};
    diagnosis.fix +=
        concat("; or, if the read is meant to come second, ", orderTheRead);
    return diagnosis;
  }
  if (isAsync(later.engine) && later.effect != Effect::Read)
    return {Check::Race,
            concat("if the ", describeAction(earlier),
                   " is meant to come first, "
                   "its agent must then arrive on a barrier that this agent "
                   "waits on; otherwise ",
                   diagnoseWork(later, earlier, components).fix)};
  return {Check::Race,
          "no barrier orders the two: the agent that goes first must arrive "
          "after its access, and the other must wait before its own"};
}

/// Returns the rule of a race with a reduction, or nothing if neither is one.
static std::optional<Check> getReductionRace(const Access &earlier,
                                             const Access &later) {
  const Access &access = earlier.effect == Effect::Reduce ? earlier : later;
  if (access.effect != Effect::Reduce)
    return std::nullopt;
  return isBulkCopy(access.engine) ? Check::ReductionRace : Check::AtomicRace;
}

static void describeRace(Finding &finding, const Access &later,
                         const Conflict &conflict, const Timeline &timeline,
                         const Components &components) {
  const Access &earlier = conflict.earlier;
  Diagnosis diagnosis = diagnoseByOrder(earlier, later, timeline, components);
  bool isGeneral =
      diagnosis.check == Check::Race || diagnosis.check == Check::UnawaitedCopy;
  auto involves = [&](Engine engine) {
    return earlier.engine == engine || later.engine == engine;
  };
  std::optional<Check> reductionRace = getReductionRace(earlier, later);
  if (isGeneral && involves(Engine::TmemAlloc))
    diagnosis.check = Check::AddressRace;
  else if (isGeneral && involves(Engine::Clc))
    diagnosis.check = Check::ResponseRace;
  else if (isGeneral && involves(Engine::AsyncStore))
    diagnosis.check = Check::UnawaitedAsyncStore;
  else if (isGeneral && reductionRace)
    diagnosis.check = *reductionRace;
  else if (isGeneral && isBulkCopy(earlier.engine) && isBulkCopy(later.engine))
    diagnosis.check = Check::UnorderedCopies;
  finding.check = diagnosis.check;
  fillIn(finding, later, conflict,
         concat("races with the ", describeAction(earlier), " by ",
                earlier.event.agent),
         diagnosis.fix);
}

Order mgpu::rt::getNeededFence(const Access &earlier, const Access &later,
                               const Components &components) {
  if (later.buffer->space == Space::Global)
    return FencedGlobal;
  return components.getRank(earlier.event.stamp.component) == later.rank
             ? FencedShared
             : FencedPeer;
}

static void reportUnfenced(const Access &later, const Conflict &conflict,
                           const Timeline &timeline,
                           const Components &components, FindingLog &log) {
  const Access &earlier = conflict.earlier;
  Order needed = getNeededFence(earlier, later, components);
  Check check = earlier.effect == Effect::Read ? Check::UnfencedRead
                                               : Check::UnfencedWrite;
  for (Order other : {FencedGlobal, FencedShared, FencedPeer})
    if (timeline.isAfter(earlier.event.stamp, other))
      check = Check::WrongFenceSpace;
  const char *space = needed == FencedGlobal ? "gmem" : "smem";
  if (needed == FencedPeer)
    space = "cluster_smem";
  log.report(identify(check, later, conflict), [&](Finding &finding) {
    std::string fix = concat("add 'mgpu.fence.proxy_async ", space,
                             "' after the ", describeAction(earlier));
    if (isAsync(earlier.engine))
      fix += " has been waited for";
    if (earlier.event.agent != later.event.agent)
      fix += concat(" and before its agent arrives, or after this agent's wait",
                    later.isRemote ? " as 'cluster_smem'" : "");
    if (check == Check::WrongFenceSpace)
      fix += "; the fence that is there covers the other memory only";
    fillIn(finding, later, conflict,
           concat("follows the ", describeAction(earlier), " by ",
                  earlier.event.agent, " with no proxy fence between"),
           fix);
  });
}

static std::string describeLayout(const Buffer &buffer) {
  return concat(buffer.tiling.empty()
                    ? "no tiling"
                    : concat("tiling [", join(buffer.tiling, ", "), "]"),
                buffer.swizzle ? concat(" and swizzle ", buffer.swizzle)
                               : " and no swizzle");
}

static void reportForeignAlias(const Access &later, const Conflict &conflict,
                               FindingLog &log) {
  const Buffer &read = *later.buffer;
  const Buffer &written = *conflict.earlier.buffer;
  bool sameButForLayout =
      read.type == written.type && read.shape == written.shape &&
      (read.tiling != written.tiling || read.swizzle != written.swizzle);
  Check check =
      sameButForLayout ? Check::LayoutDisagreement : Check::ForeignAlias;
  log.report(identify(check, later, conflict), [&](Finding &finding) {
    fillIn(finding, later, conflict,
           sameButForLayout
               ? concat("expects ", describeLayout(read),
                        ", but the bytes were written with ",
                        describeLayout(written))
               : concat("takes bytes that were last written through '",
                        written.name, "'"),
           concat("read them through '", written.name, "', or write '",
                  read.name, "' first"));
  });
}

void Conflicts::report(const Access &later, const Timeline &timeline,
                       const Components &components, FindingLog &log) const {
  for (const Conflict &conflict : conflicts) {
    switch (conflict.clash) {
    case Clash::Unordered:
      log.report(identify(Check::Race, later, conflict), [&](Finding &finding) {
        describeRace(finding, later, conflict, timeline, components);
      });
      break;
    case Clash::Unfenced:
      reportUnfenced(later, conflict, timeline, components, log);
      break;
    case Clash::ForeignAlias:
      reportForeignAlias(later, conflict, log);
      break;
    case Clash::Tensor:
      log.report(
          identify(conflict.check, later, conflict), [&](Finding &finding) {
            Explanation text = explainTensorClash(
                conflict.check, conflict.earlier, later, timeline, components);
            fillIn(finding, later, conflict, text.relation, text.fix);
          });
      break;
    case Clash::LiveBarrier:
      log.report(identify(Check::BarrierLifetime, later, conflict),
                 [&](Finding &finding) {
                   fillIn(finding, later, conflict,
                          "touches the bytes of a live mbarrier",
                          "run mgpu.mbarrier.inval on it first");
                 });
      break;
    }
  }
}

void Conflicts::reportBetweenBlocks(const Access &later,
                                    FindingLog &log) const {
  for (const Conflict &conflict : conflicts) {
    const Access &earlier = conflict.earlier;
    Check check = getReductionRace(earlier, later).value_or(Check::Race);
    log.report(identify(check, later, conflict), [&](Finding &finding) {
      fillIn(finding, later, conflict,
             concat("races with the ", describeAction(earlier), " by ",
                    earlier.event.agent),
             "nothing orders two blocks of one launch that share no "
             "cluster: give each its own "
             "elements, or move one access to a later launch");
    });
  }
}
