//===- RegisterChecker.cpp - Checks the registers that wgmma uses ---------===//

#include "Check/RegisterChecker.h"

#include "Support/Text.h"

using namespace mgpu::rt;

RegisterBox::RegisterBox(const View &view)
    : row(view.offset / view.buffer->shape[1]),
      column(view.offset % view.buffer->shape[1]), rows(view[0].size),
      columns(view[1].size) {}

bool RegisterBox::overlaps(const RegisterBox &other) const {
  return row < other.row + other.rows && other.row < row + rows &&
         column < other.column + other.columns &&
         other.column < column + columns;
}

static std::string describe(const Buffer *matrix) {
  return matrix ? concat("the registers ",
                         describeElements(*matrix, {{0, matrix->byteSize()}}))
                : "registers";
}

static int64_t getNumber(const Buffer *matrix) {
  return matrix ? matrix->number : -1;
}

bool RegisterChecker::checkFinished(const Event &event, const Buffer *matrix,
                                    int warp,
                                    const std::optional<Use> &earlier) {
  if (!earlier || wgmmas.hasAwaited(warp, earlier->event.stamp.time))
    return true;
  const Event &wgmma = earlier->event;
  log.report({Check::RegistersInUse, event.site, wgmma.site, getNumber(matrix)},
             [&](Incident &finding) {
               finding.message =
                   concat(event.agent, " uses ", describe(matrix),
                          " while a wgmma may still be using them");
               finding.notes = {{wgmma.site, concat("wgmma by ", wgmma.agent)}};
               finding.fix = wgmmas.diagnose(wgmma).fix;
               finding.setPair(event.toSide("use of the registers"),
                               wgmma.toSide("wgmma"));
             });
  return false;
}

bool RegisterChecker::checkFenced(const Event &wgmma, const Buffer *matrix,
                                  int warp, const std::optional<Use> &earlier) {
  if (!earlier || earlier->fences < fences[warp])
    return true;
  const Event &access = earlier->event;
  log.report(
      {Check::UnfencedRegisters, wgmma.site, access.site, getNumber(matrix)},
      [&](Incident &finding) {
        finding.message =
            concat("wgmma by ", wgmma.agent, " uses ", describe(matrix),
                   " with no fence since their last access");
        finding.notes = {{access.site, concat("access by ", access.agent)}};
        finding.fix = concat("add ", Term::WgmmaFence, " between the two");
        finding.setPair(wgmma.toSide("wgmma"), access.toSide("access"));
      });
  return false;
}

bool RegisterChecker::checkA(const Event &wgmma, const Buffer *matrix, int warp,
                             const Share &share) {
  return checkFinished(wgmma, matrix, warp, share.asAccumulator) &&
         checkFenced(wgmma, matrix, warp, share.plain) &&
         checkFenced(wgmma, matrix, warp, share.asAccumulator);
}

bool RegisterChecker::checkAccumulator(const Chain &next, const Buffer *matrix,
                                       int warp, const Share &share) {
  const Event &wgmma = next.use.event;
  return checkFinished(wgmma, matrix, warp, share.asA) &&
         checkFenced(wgmma, matrix, warp, share.plain) &&
         std::ranges::all_of(share.chains, [&](const Chain &chain) {
           // Each instruction takes 64 rows, so only N and K make up its shape.
           bool continues = chain.box.column == next.box.column &&
                            chain.box.columns == next.box.columns &&
                            chain.instructionK == next.instructionK;
           return continues || !chain.box.overlaps(next.box) ||
                  checkFenced(wgmma, matrix, warp, chain.use);
         });
}

void RegisterChecker::allocate(const Event &event, const Buffer &matrix) {
  for (Share &share : matrices[&matrix]) {
    share.asA = share.asAccumulator = std::nullopt;
    share.chains.clear();
  }
  access(event, matrix);
}

void RegisterChecker::fence(const AgentId &agent) {
  for (int w = agent.firstWarp(); w < agent.endWarp(); ++w) {
    ++fences[w];
    std::erase_if(values[w], [&](const auto &entry) {
      const std::optional<Use> &wgmma = entry.second.asAccumulator;
      return !wgmma || wgmmas.hasAwaited(w, wgmma->event.stamp.time);
    });
  }
}

// In each loop below, `fine` keeps the other warps from repeating a finding.

void RegisterChecker::access(const Event &event, const Buffer &matrix) {
  auto &shares = matrices[&matrix];
  bool fine = true;
  for (int w = event.agent.firstWarp(); w < event.agent.endWarp(); ++w) {
    Share &share = shares[w];
    fine = fine && checkFinished(event, &matrix, w, share.asAccumulator) &&
           checkFinished(event, &matrix, w, share.asA);
    share.plain = {event, fences[w]};
  }
}

void RegisterChecker::useAsA(const Event &wgmma, const Buffer &matrix) {
  auto &shares = matrices[&matrix];
  bool fine = true;
  for (int w = wgmma.agent.firstWarp(); w < wgmma.agent.endWarp(); ++w) {
    fine = fine && checkA(wgmma, &matrix, w, shares[w]);
    shares[w].asA = {wgmma, fences[w]};
  }
}

void RegisterChecker::useAsAccumulator(const Event &wgmma, const View &acc,
                                       int64_t instructionK) {
  auto &shares = matrices[acc.buffer];
  bool fine = true;
  for (int w = wgmma.agent.firstWarp(); w < wgmma.agent.endWarp(); ++w) {
    Share &share = shares[w];
    Chain next{RegisterBox(acc), instructionK, {wgmma, fences[w]}};
    fine = fine && checkAccumulator(next, acc.buffer, w, share);
    std::erase_if(share.chains, [&](const Chain &chain) {
      return chain.box == next.box || chain.use.fences < fences[w];
    });
    share.chains.push_back(next);
    share.asAccumulator = next.use;
  }
}

const RegisterChecker::Share *RegisterChecker::findValues(int warp,
                                                          Tag tag) const {
  auto found = values[warp].find(tag);
  return found == values[warp].end() ? nullptr : &found->second;
}

RegisterChecker::Share &RegisterChecker::addValues(int warp, Tag tag) {
  // A loop may run no fence. No thread has registers for this many results, so
  // the oldest are dead.
  constexpr size_t mostResults = 1024;
  if (tag > 0 && values[warp].size() > mostResults)
    if (auto oldest = values[warp].upper_bound(0); oldest != values[warp].end())
      values[warp].erase(oldest);
  return values[warp][tag];
}

RegisterChecker::Tag RegisterChecker::write(const Event &event) {
  // One op's values differ, as far as the rules go, only across a fence.
  int warp = event.agent.firstWarp();
  Tag tag =
      ~((fences[warp] & INT32_MAX) << 32 | static_cast<uint32_t>(event.site));
  addValues(warp, tag).plain = {event, fences[warp]};
  return tag;
}

void RegisterChecker::read(const Event &event, Tag tag) {
  int warp = event.agent.firstWarp();
  if (tag > 0)
    lastReads[warp] = {{event, fences[warp]}, tag};
  if (const Share *share = findValues(warp, tag))
    checkFinished(event, nullptr, warp, share->asAccumulator);
}

void RegisterChecker::move(const Event &event, Tag tag) {
  int warp = event.agent.firstWarp();
  const Share *share = findValues(warp, tag);
  if (share && share->asAccumulator &&
      !wgmmas.hasAwaited(warp, share->asAccumulator->event.stamp.time))
    log.report({Check::RenamedRegisters, event.site}, [&](Incident &finding) {
      finding.message =
          concat(event.agent, " passes the registers of a "
                              "running wgmma to another function");
      finding.fix = "wait for the wgmma first";
    });
}

void RegisterChecker::useAsA(const Event &wgmma, Tag tag) {
  int warp = wgmma.agent.firstWarp();
  if (const Share *share = findValues(warp, tag))
    checkA(wgmma, nullptr, warp, *share);
}

void RegisterChecker::useAsAccumulator(const Event &wgmma,
                                       std::span<const uint64_t> tags,
                                       const RegisterBox &box,
                                       int64_t instructionK) {
  int warp = wgmma.agent.firstWarp();
  Chain next{box, instructionK, {wgmma, fences[warp]}};
  bool fine = std::ranges::all_of(tags, [&](uint64_t tag) {
    const Share *share = findValues(warp, static_cast<Tag>(tag));
    return !share || checkAccumulator(next, nullptr, warp, *share);
  });
  if (fine && fences[warp] == 0)
    log.report({Check::UnfencedRegisters, wgmma.site}, [&](Incident &finding) {
      finding.message =
          concat("wgmma by ", wgmma.agent, " runs before its first fence");
      finding.fix = concat("add ", Term::WgmmaFence, " before it");
    });
  // A compiler copies values that outlive a wgmma, and places constants itself.
  if (const auto &read = lastReads[warp];
      fine && read && read->first.fences == fences[warp] &&
      (tags.empty() || std::ranges::any_of(tags, [&](uint64_t tag) {
         return tag == 0 || static_cast<Tag>(tag) == read->second;
       })))
    log.report({Check::RenamedRegisters, wgmma.site}, [&](Incident &finding) {
      finding.message =
          concat("wgmma by ", wgmma.agent,
                 " may use registers that were read since the last fence");
      finding.notes = {{read->first.event.site, "the read"}};
      finding.fix = concat("add ", Term::WgmmaFence, " before it");
    });
  addValues(warp, getTag(wgmma)) = {
      .plain = {}, .asA = {}, .asAccumulator = next.use, .chains = {next}};
}
