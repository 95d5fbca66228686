//===- Conflict.cpp - Two accesses that break a rule ----------------------===//

#include "Check/Conflict.h"

#include "Check/DmaQueues.h"
#include "Check/SignalDiagnosis.h"
#include "Check/TensorOrder.h"
#include "Support/Text.h"

using namespace mgpu::rt;

void Conflicts::add(Check check, const Access &earlier, const Span &bytes) {
  for (Conflict &known : conflicts) {
    if (known.check == check &&
        known.earlier.event.site == earlier.event.site &&
        known.earlier.buffer == earlier.buffer) {
      if (known.earlier.event.agent == earlier.event.agent)
        known.bytes.push_back(bytes);
      return;
    }
  }
  conflicts.push_back({check, earlier, {bytes}});
}

static Defect identify(Check check, const Access &later,
                       const Conflict &conflict) {
  return {check, later.event.site, conflict.earlier.event.site,
          std::min(later.buffer->number, conflict.earlier.buffer->number)};
}

static Side toSide(const Access &access, const Footprint &bytes) {
  Side side = access.event.toSide(describeAction(access));
  side.buffer = access.buffer->number;
  side.address = bytes.front().address;
  return side;
}

/// Returns a note if all of `bytes` lie in one slot of a ring.
static std::optional<Note> findSlot(const Buffer &buffer,
                                    const Footprint &bytes) {
  // More are the rows of a matrix.
  constexpr int64_t maxSlots = 16;
  int64_t slots = buffer.shape.size() > 1 ? buffer.shape.front() : 1;
  if (buffer.space != Space::Shared || slots < 2 || slots > maxSlots ||
      buffer.tiling.size() == buffer.shape.size() || buffer.byteSize() < slots)
    return std::nullopt;
  auto getSlot = [&](int64_t address) {
    return (address - buffer.address) / (buffer.byteSize() / slots);
  };
  int64_t slot = getSlot(bytes.front().address);
  for (const Span &span : bytes)
    if (getSlot(span.address) != slot ||
        getSlot(span.address + ((span.count - 1) * span.stride) + span.bytes -
                1) != slot)
      return std::nullopt;
  // A shared buffer has the number of its op.
  return Note{static_cast<Site>(buffer.number),
              concat("both use slot ", slot, " of the ", slots, " in '",
                     buffer.name, "'")};
}

/// Fills in a finding that reads "<later access> <relation>".
static void fillIn(Incident &finding, const Access &later,
                   const Conflict &conflict, const std::string &relation,
                   std::string fix) {
  finding.message =
      concat(describeAccess(later, conflict.bytes), " ", relation);
  finding.notes = {{conflict.earlier.event.site,
                    describeAccess(conflict.earlier, conflict.bytes)}};
  finding.fix = std::move(fix);
  finding.setPair(toSide(later, conflict.bytes),
                  toSide(conflict.earlier, conflict.bytes));
  if (later.buffer == conflict.earlier.buffer)
    if (std::optional<Note> slot = findSlot(*later.buffer, conflict.bytes))
      finding.explanation = {*slot};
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
  const AgentId &first = earlier.event.agent;
  if (first.isLane() && first.sharesWarpWith(later.event.agent) &&
      !isAsync(earlier.engine) && !isAsync(later.engine))
    return {
        Check::Race,
        concat(
            "the lanes of a warp need not run in step, and a shuffle or a vote "
            "orders no accesses: put ",
            Term::WarpBarrier, " between the two")};
  if (timeline.isAfter(earlier.event.stamp, Executed)) {
    if (isAsync(earlier.engine) || components.ranRelaxedSince(earlier.start) ||
        components.ranRelaxedSince({later.start.component, 1, 1}))
      return {Check::RelaxedHandOver,
              "only a relaxed barrier operation or a copy's completion lies "
              "between the two, and neither orders other accesses: use an "
              "arrive and a wait without 'relaxed'"};
    if (components.wasReleasedByExit(later.start.component))
      return {
          Check::Race,
          "no barrier orders the two: an exit lets waiters go, but publishes "
          "nothing, so arrive on the barrier before exiting"};
    return {Check::CopyHandOver,
            concat("a copy's completion publishes that copy alone",
                   first.isLane() ? ", and a shuffle or a vote nothing" : "",
                   ": arrive on a barrier after the earlier access, and wait "
                   "on it before this one")};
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

/// Returns the rule of a race with an atomic, or nothing if neither is one.
static std::optional<Check> getReductionRace(const Access &earlier,
                                             const Access &later) {
  const Access &access = earlier.isStrong() ? earlier : later;
  if (!access.isStrong())
    return std::nullopt;
  return isBulkCopy(access.engine) ? Check::ReductionRace : Check::AtomicRace;
}

static void describeRace(Incident &finding, const Access &later,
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
  explainBySignals(finding, earlier, later, components.getHandOvers());
}

static void reportUnfenced(const Access &later, const Conflict &conflict,
                           const Timeline &timeline,
                           const Components &components, FindingLog &log) {
  const Access &earlier = conflict.earlier;
  const Stamp &stamp = earlier.event.stamp;
  Check check = earlier.effect == Effect::Read ? Check::UnfencedRead
                                               : Check::UnfencedWrite;
  if (earlier.cluster == later.cluster &&
      (timeline.isAfter(stamp, FencedGlobal) ||
       timeline.isAfter(stamp, FencedShared) ||
       timeline.isAfter(stamp, FencedCluster) ||
       components.hasOwnFenceBetween(stamp, timeline)))
    check = Check::WrongFenceSpace;
  Term fence = Term::GlobalProxyFence;
  if (later.buffer->space != Space::Global)
    fence = components.getRank(stamp.component) == later.rank
                ? Term::SharedProxyFence
                : Term::ClusterProxyFence;
  log.report(identify(check, later, conflict), [&](Incident &finding) {
    std::string fix =
        concat("add ", fence, " after the ", describeAction(earlier));
    if (isAsync(earlier.engine))
      fix += " has been waited for";
    if (earlier.event.agent != later.event.agent)
      fix +=
          concat(" and before its agent arrives, or after this agent's wait",
                 later.isRemote ? concat(" as ", Term::ClusterProxySpace) : "");
    if (check == Check::WrongFenceSpace)
      fix += "; the fence that is there covers the other memory only";
    fillIn(finding, later, conflict,
           concat("follows the ", describeAction(earlier), " by ",
                  earlier.event.agent, " with no proxy fence between"),
           fix);
  });
}

/// Returns what follows "<later> follows the <earlier>", and the fix.
static std::pair<const char *, std::string> getWording(Check check) {
  switch (check) {
  case Check::UnfencedAlias:
  case Check::AtomicsAcrossAliases:
    return {" through another address, with no alias fence between",
            concat("add ", Term::AliasFence,
                   " before the signal that lies between "
                   "the two, or after the wait")};
  case Check::UnfencedTensorMap:
    return {" without both tensormap fences between",
            concat("the writer must run ", Term::TensorMapRelease,
                   ", and then this block ", Term::TensorMapAcquire,
                   " on the map, each with a scope that contains the other")};
  case Check::StaleReadOnlyLoad:
    return {", but its cache need not see any write of the same launch",
            "use an ordinary load: drop .nc, __ldg or the pointer's promise "
            "that nothing writes through another"};
  case Check::OverwrittenReadOnly:
    return {", which promises that nothing in the launch writes these bytes",
            "use an ordinary load for data that the launch updates in place"};
  case Check::AsyncAcrossBlocks:
    return {" in another block, with no proxy fence between",
            concat("add ", Term::ProxyFence, " after this agent's wait")};
  case Check::FinishedRead:
    return {", which is over, but PTX does not order the two",
            "wait for all of it, hand that on with a release and an acquire, "
            "and after tcgen05 add a proxy fence"};
  case Check::AtomicsAcrossProxies:
    return {" through another proxy, so PTX does not make the two atomic",
            "use copies for both or atomics for both, or order the two with a "
            "wait, a barrier and a proxy fence"};
  case Check::FloatSumOrder:
    return {
        " only in this schedule, and their order decides how the sum rounds",
        "order the two, or give each a place of its own and add those up "
        "afterwards"};
  case Check::RelaxedOrder:
    return {" only by a relaxed read, which does not order the writes before "
            "that one",
            "release with that write, and acquire with the read"};
  case Check::OrderedByWarpOp:
    return {" only because a warp runs some op as one, which PTX does not make "
            "a barrier",
            concat("put ", Term::WarpBarrier, " between the two")};
  default:
    return {" only in this schedule, but stores the same bytes",
            "let one lane do it"};
  }
}

/// Reports a conflict that needs no diagnosis.
static void reportPlainly(const Access &later, const Conflict &conflict,
                          FindingLog &log) {
  const Access &earlier = conflict.earlier;
  log.report(identify(conflict.check, later, conflict), [&](Incident &finding) {
    auto [relation, fix] = getWording(conflict.check);
    fillIn(finding, later, conflict,
           concat("follows the ", describeAction(earlier), " by ",
                  earlier.event.agent, relation),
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
  log.report(identify(check, later, conflict), [&](Incident &finding) {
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

/// Returns whether the two conflict only because an atomic was recorded as a
/// plain access. That is no error, but nothing has tried their other order.
static bool reportWaived(Access later, const Conflict &found, FindingLog &log) {
  Access earlier = found.earlier;
  if (std::max(later.waivedScope, earlier.waivedScope) == MgpuiScopeNone ||
      getInfo(found.check).severity != Severity::Error)
    return false;
  for (Access *access : {&later, &earlier})
    access->scope = std::max(access->scope, access->waivedScope);
  if (conflict(earlier, later))
    return false;
  log.report({Check::NotModelled, later.event.site, earlier.event.site},
             [&](Finding &finding) {
               finding.message = concat(
                   "a relaxed multimem access to '", later.buffer->name,
                   "' that lacks an order with another atomic is not modelled");
               finding.notes = {{earlier.event.site, "the other access"}};
               finding.fix = "order the two, or give the multimem access "
                             ".acquire or .release";
             });
  return true;
}

void Conflicts::report(const Access &later, const Timeline &timeline,
                       const Components &components, FindingLog &log) const {
  for (const Conflict &conflict : conflicts) {
    if (reportWaived(later, conflict, log))
      continue;
    if (conflict.check == Check::ForeignAlias) {
      reportForeignAlias(later, conflict, log);
    } else if (later.buffer->space == Space::Tensor) {
      log.report(
          identify(conflict.check, later, conflict), [&](Incident &finding) {
            Explanation text = explainTensorClash(
                conflict.check, conflict.earlier, later, timeline, components);
            fillIn(finding, later, conflict, text.relation, text.fix);
          });
    } else if (conflict.check == Check::Race) {
      log.report(identify(Check::Race, later, conflict),
                 [&](Incident &finding) {
                   describeRace(finding, later, conflict, timeline, components);
                 });
    } else if (conflict.check == Check::UnfencedWrite) {
      reportUnfenced(later, conflict, timeline, components, log);
    } else if (conflict.check == Check::BarrierLifetime) {
      log.report(identify(Check::BarrierLifetime, later, conflict),
                 [&](Incident &finding) {
                   fillIn(finding, later, conflict,
                          "touches the bytes of a live mbarrier",
                          concat("run ", Term::BarrierInval, " on it first"));
                 });
    } else {
      reportPlainly(later, conflict, log);
    }
  }
}

static void describeRaceBetweenClusters(Incident &finding, const Access &later,
                                        const Conflict &conflict) {
  const Access &earlier = conflict.earlier;
  finding.check = getReductionRace(earlier, later).value_or(Check::Race);
  fillIn(
      finding, later, conflict,
      concat("races with the ", describeAction(earlier), " by ",
             earlier.event.agent),
      "nothing orders two blocks of one launch that share no cluster: give "
      "each its own elements, move one access to a later launch, or signal a "
      "semaphore after one and wait on it before the other");
}

void Conflicts::reportBetweenBlocks(const Access &later,
                                    FindingLog &log) const {
  for (const Conflict &conflict : conflicts) {
    if (conflict.check != Check::Race) {
      reportPlainly(later, conflict, log);
      continue;
    }
    log.report(identify(Check::Race, later, conflict), [&](Incident &finding) {
      describeRaceBetweenClusters(finding, later, conflict);
      explainBySignals(finding, conflict.earlier, later, {});
      // The launch's shadow does not keep the accesses of one op apart.
      for (Side &side : finding.sides)
        side.match = Side::ByAddress;
    });
  }
}

/// PTX editions give a reduce copy the scope of the device or of the system.
static bool isScopeDisputed(Access first, Access second) {
  for (Access *access : {&first, &second})
    if (access->isStrong() && isBulkCopy(access->engine))
      access->scope = MgpuiScopeSystem;
  return !conflict(first, second);
}

void Conflicts::reportAcross(const Access &later, const Timeline &timeline,
                             const Components &components,
                             ClusterNumber firstOfLaunch,
                             FindingLog &log) const {
  for (const Conflict &conflict : conflicts) {
    const Access &earlier = conflict.earlier;
    if (reportWaived(later, conflict, log))
      continue;
    if (conflict.check == Check::UnfencedWrite) {
      reportUnfenced(later, conflict, timeline, components, log);
      continue;
    }
    if (conflict.check != Check::Race) {
      reportPlainly(later, conflict, log);
      continue;
    }
    bool isDisputed = isScopeDisputed(earlier, later);
    Check check = isDisputed ? Check::DisputedReduction : Check::Race;
    log.report(identify(check, later, conflict), [&](Incident &finding) {
      describeRaceBetweenClusters(finding, later, conflict);
      if (earlier.cluster < firstOfLaunch) {
        finding.message += " of an earlier launch";
        finding.sides.back().earlierCluster = earlier.cluster;
      }
      auto conclude = [&](Check rule, std::string fix) {
        finding.check = rule;
        finding.fix = std::move(fix);
      };
      if (isDisputed)
        return conclude(check, "only newer editions of PTX make a reduce copy "
                               "atomic across devices");
      if (explainBySignals(finding, earlier, later, components.getHandOvers()))
        return;
      if (earlier.cluster < firstOfLaunch)
        conclude(Check::EarlyDependent,
                 concat("the earlier launch may still be running: run ",
                        Term::GridWait, " before this access"));
      else if (earlier.engine == Engine::Dma && later.engine == Engine::Dma &&
               earlier.effect == later.effect)
        conclude(
            Check::UnawaitedDma,
            "give each DMA its own target, or let the receiver wait for the "
            "first and then signal the sender of the second; a wait on the "
            "send semaphore frees only the source");
      else if (earlier.engine == Engine::Dma || later.engine == Engine::Dma)
        conclude(Check::UnawaitedDma,
                 earlier.engine == Engine::Dma
                     ? DmaQueues::explain().fix
                     : "before the DMA starts, wait for a signal that follows "
                       "the other access; or, if the DMA is meant to come "
                       "first, wait for it before that access");
      else if (isAsync(earlier.engine) &&
               timeline.getHistory().covers(earlier.cluster, earlier.start,
                                            Visible))
        conclude(
            Check::SignalBeforeCopy,
            "a signal covers no copy in flight: its sender must first wait "
            "for the copy to finish, and not only to read its source");
    });
  }
}
