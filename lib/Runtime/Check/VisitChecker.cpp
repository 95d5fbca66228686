//===- VisitChecker.cpp - Checks that a block outlives its visitors -------===//

#include "Check/VisitChecker.h"

#include "Support/Text.h"

using namespace mgpu::rt;

void VisitChecker::checkStarted(const Timeline &visitor, const Buffer &buffer) {
  if (std::ranges::none_of(starts, [&](const Stamp &start) {
        return visitor.isAfter(start, Executed);
      }))
    log.report({Check::PeerLifetime, visitor.site}, [&](Finding &finding) {
      finding.message =
          concat(visitor.agent, " touches '", buffer.name, "' in rank ", rank,
                 ", a block that may not have started");
      finding.fix = "pass a cluster barrier first";
    });
}

void VisitChecker::add(const Timeline &visitor, const Stamp &end,
                       const Buffer &buffer, Check ifLate, Order order) {
  checkStarted(visitor, buffer);
  visits.insert_or_assign({visitor.site, end.component},
                          Visit{{end, visitor.agent, visitor.site, visitor.op},
                                &buffer,
                                ifLate,
                                order});
}

void VisitChecker::addFlagWrite(const Timeline &visitor, const Access &write,
                                int64_t address) {
  checkStarted(visitor, *write.buffer);
  flagWrites[address][{visitor.site, write.event.stamp.component}] = write;
}

void VisitChecker::noteFlagRead(const Access &read, int64_t address) {
  if (auto writes = flagWrites.find(address); writes != flagWrites.end())
    std::erase_if(writes->second, [&](const auto &entry) {
      return entry.second.turn < read.turn &&
             areMorallyStrong(read, entry.second);
    });
}

void VisitChecker::checkExit(const Clock &allAgents) const {
  for (const auto &entry : visits)
    check(entry.second, allAgents);
  for (const auto &flag : flagWrites)
    for (const auto &[key, write] : flag.second)
      check({write.event, write.buffer, Check::PeerLifetime, Visible},
            allAgents);
}

void VisitChecker::check(const Visit &visit, const Clock &allAgents) const {
  bool isOver = allAgents.covers(visit.end.stamp, visit.order);
  Check broken = visit.ifLate;
  if (isOver && visit.landing && !allAgents.covers(*visit.landing, Executed))
    broken = Check::CommitLandsTogether;
  else if (isOver && visit.phase && !allAgents.covers(*visit.phase, Executed) &&
           !allAgents.covers(visit.end.stamp, Visible))
    broken = Check::RelaxedOrder;
  else if (isOver)
    return;
  // The second site keeps this apart from a visit that is too early.
  log.report({broken, visit.end.site, visit.end.site}, [&](Incident &finding) {
    if (visit.ifLate == Check::WorkOutlivesBlock) {
      finding.message =
          concat("the commit by ", visit.end.agent, " may reach '",
                 visit.buffer->name, "' after its block has exited");
      finding.fix = "wait on that barrier before the block exits";
      return;
    }
    finding.sides = {visit.end.toSide("access to the peer")};
    finding.message =
        concat(visit.end.agent, " touches '", visit.buffer->name, "' in rank ",
               rank, ", a block that may have exited");
    finding.fix =
        !isOver && allAgents.covers(visit.end.stamp, Executed)
            ? "a load or a store can still be in flight after a relaxed "
              "barrier: order it before that block's exit by one that "
              "releases and acquires"
            : "before that block exits, it must learn that this op "
              "is over: by a cluster barrier after it, or by a wait "
              "on a barrier that is signalled by it or after it";
  });
}
