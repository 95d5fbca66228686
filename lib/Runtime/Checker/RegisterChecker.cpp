//===- RegisterChecker.cpp - Checks the registers that wgmma uses ---------===//

#include "Checker/RegisterChecker.h"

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

static std::string describe(const Buffer &matrix) {
  return describeElements(matrix, {{0, matrix.byteSize()}});
}

bool RegisterChecker::checkFinished(const Event &event, const Buffer &matrix,
                                    int warp,
                                    const std::optional<Use> &earlier) {
  if (!earlier || wgmmas.hasAwaited(warp, earlier->event.stamp.time))
    return true;
  const Event &wgmma = earlier->event;
  log.report({Check::RegistersInUse, event.site, wgmma.site, matrix.number},
             [&](Incident &finding) {
               finding.message =
                   concat(event.agent, " uses the registers ", describe(matrix),
                          " while a wgmma may still be using them");
               finding.notes = {{wgmma.site, concat("wgmma by ", wgmma.agent)}};
               finding.fix = wgmmas.diagnose(wgmma).fix;
               finding.setPair(event.toSide("use of the registers"),
                               wgmma.toSide("wgmma"));
             });
  return false;
}

bool RegisterChecker::checkFenced(const Event &wgmma, const Buffer &matrix,
                                  int warp, const std::optional<Use> &earlier) {
  if (!earlier || earlier->fences < fences[warp])
    return true;
  const Event &access = earlier->event;
  log.report(
      {Check::UnfencedRegisters, wgmma.site, access.site, matrix.number},
      [&](Incident &finding) {
        finding.message =
            concat("wgmma by ", wgmma.agent, " uses the registers ",
                   describe(matrix), " with no fence since their last access");
        finding.notes = {{access.site, concat("access by ", access.agent)}};
        finding.fix = "add mgpu.wgmma.fence between the two";
        finding.setPair(wgmma.toSide("wgmma"), access.toSide("access"));
      });
  return false;
}

void RegisterChecker::allocate(const Event &event, const Buffer &matrix) {
  for (Share &share : matrices[&matrix]) {
    share.asA = share.asAccumulator = std::nullopt;
    share.chains.clear();
  }
  access(event, matrix);
}

void RegisterChecker::fence(const AgentId &agent) {
  for (int w = agent.firstWarp(); w < agent.endWarp(); ++w)
    ++fences[w];
}

// In each loop below, `fine` keeps the other warps from repeating a finding.

void RegisterChecker::access(const Event &event, const Buffer &matrix) {
  auto &shares = matrices[&matrix];
  bool fine = true;
  for (int w = event.agent.firstWarp(); w < event.agent.endWarp(); ++w) {
    Share &share = shares[w];
    fine = fine && checkFinished(event, matrix, w, share.asAccumulator) &&
           checkFinished(event, matrix, w, share.asA);
    share.plain = {event, fences[w]};
  }
}

void RegisterChecker::useAsA(const Event &wgmma, const Buffer &matrix) {
  auto &shares = matrices[&matrix];
  bool fine = true;
  for (int w = wgmma.agent.firstWarp(); w < wgmma.agent.endWarp(); ++w) {
    Share &share = shares[w];
    fine = fine && checkFinished(wgmma, matrix, w, share.asAccumulator) &&
           checkFenced(wgmma, matrix, w, share.plain) &&
           checkFenced(wgmma, matrix, w, share.asAccumulator);
    share.asA = {wgmma, fences[w]};
  }
}

void RegisterChecker::useAsAccumulator(const Event &wgmma, const View &acc,
                                       int64_t instructionK) {
  const Buffer &matrix = *acc.buffer;
  RegisterBox box(acc);
  auto &shares = matrices[&matrix];
  bool fine = true;
  for (int w = wgmma.agent.firstWarp(); w < wgmma.agent.endWarp(); ++w) {
    Share &share = shares[w];
    fine = fine && checkFinished(wgmma, matrix, w, share.asA) &&
           checkFenced(wgmma, matrix, w, share.plain);
    for (const Chain &chain : share.chains) {
      // Each instruction takes 64 rows, so only N and K make up its shape.
      bool continues = chain.box.column == box.column &&
                       chain.box.columns == box.columns &&
                       chain.instructionK == instructionK;
      if (!continues && chain.box.overlaps(box))
        fine = fine && checkFenced(wgmma, matrix, w, chain.use);
    }
    std::erase_if(share.chains, [&](const Chain &chain) {
      return chain.box == box || chain.use.fences < fences[w];
    });
    Use use{wgmma, fences[w]};
    share.chains.push_back({box, instructionK, use});
    share.asAccumulator = use;
  }
}
