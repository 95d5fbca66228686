//===- Targets.cpp - What each architecture cannot compile ----------------===//

#include "Targets.h"

#include "OpDemands.h"
#include "mgpu/Conversion/Passes.h"

#include "llvm/ADT/MapVector.h"

#include <set>

using namespace mlir;
using namespace mgpu;

rt::FindingsByArch Unmet::renumber(std::vector<Location> &allSites) const {
  DenseMap<rt::Site, rt::Site> added;
  auto renumber = [&](rt::Site &site) {
    auto [entry, isNew] =
        added.try_emplace(site, static_cast<rt::Site>(allSites.size()));
    if (isNew)
      allSites.push_back(sites[site]);
    site = entry->second;
  };
  rt::FindingsByArch renumbered = findings;
  for (std::vector<rt::Finding> &ofArch : renumbered) {
    for (rt::Finding &finding : ofArch) {
      renumber(finding.site);
      for (rt::Note &note : finding.notes)
        renumber(note.site);
    }
  }
  return renumbered;
}

Unmet mgpu::findUnmet(Operation *entry) {
  rt::Demands demands;
  // The ops of one location share a site, and so a finding.
  llvm::MapVector<Location, rt::Site> sites;
  forEachCompiledOp(entry, [&](Operation *op, Frame &frame, Operation *launch) {
    auto next = static_cast<rt::Site>(sites.size());
    demands.setSite(sites.try_emplace(op->getLoc(), next).first->second);
    demands.setKernel(launch);
    if (launch)
      addDemands(op, frame, demands);
    else
      addLaunchDemands(op, demands);
  });
  Unmet unmet{demands.findUnmet(), {}};
  llvm::append_range(unmet.sites, llvm::make_first_range(sites));
  return unmet;
}

/// Returns the newest compute capability that a kernel's module names.
static unsigned findNamedCapability(Operation *entry) {
  unsigned newest = 0;
  Frame *last = nullptr;
  forEachCompiledOp(entry, [&](Operation *, Frame &frame, Operation *) {
    if (std::exchange(last, &frame) != &frame)
      newest =
          std::max(newest, getNamedCapability(frame.function->getParentOp()));
  });
  return newest;
}

/// Returns the architectures that may stand for a compute capability, the best
/// first. Chips before sm_80 say little, since MLIR's default is one of them.
static SmallVector<rt::Arch> listCandidates(unsigned capability) {
  using enum rt::Arch;
  if (capability >= 120)
    return {Sm120a};
  if (capability >= 100)
    return {capability == 103 ? Sm103a : Sm100a};
  if (capability >= 90)
    return {Sm90a};
  if (capability == 80 || capability == 89)
    return {capability == 80 ? Sm80 : Sm89};
  SmallVector<rt::Arch> candidates;
  // The shared memory of sm_87 is that of sm_80, and sm_86 has that of sm_89.
  if (capability == 87)
    candidates.push_back(Sm80);
  else if (capability > 80)
    candidates.push_back(Sm89);
  candidates.append({Sm90a, Sm100a, Sm103a, Sm120a});
  return candidates;
}

rt::Arch mgpu::chooseArch(Operation *entry) {
  auto module = entry->getParentOfType<ModuleOp>();
  bool isUpstream = usesGPUDialects(module);
  SmallVector<rt::Arch> candidates =
      listCandidates(isUpstream ? findNamedCapability(entry) : 0);
  if (candidates.size() == 1)
    return candidates.front();
  OwningOpRef<ModuleOp> lowered;
  if (isUpstream) {
    lowered = cloneWithInstructions(module);
    entry = lowered->lookupSymbol(SymbolTable::getSymbolName(entry));
  }
  rt::Demands demands;
  rt::Site next = 0;
  forEachCompiledOp(entry, [&](Operation *op, Frame &frame, Operation *) {
    demands.setSite(next++);
    addDemands(op, frame, demands);
  });
  rt::FindingsByArch unmet = demands.findUnmet();
  return std::ranges::min(candidates, {}, [&](rt::Arch arch) {
    return llvm::count_if(unmet[static_cast<size_t>(arch)],
                          [&](const rt::Finding &finding) {
                            // Beside tcgen05, wgmma is the op that is out of
                            // place.
                            return finding.check == rt::Check::MissingFeature ||
                                   (finding.check == rt::Check::WgmmaTarget &&
                                    arch < rt::Arch::Sm90a);
                          });
  });
}

/// An op that cannot compile needs no word on whether it is modelled.
static void dropObstacles(Run &run, const std::vector<rt::Finding> &unmet) {
  DenseSet<Location> places;
  for (const rt::Finding &finding : unmet)
    if (finding.severity == rt::Severity::Error)
      places.insert(run.getLocation(finding.site));
  std::erase_if(run.outcome.findings, [&](const rt::Finding &finding) {
    return places.contains(run.getLocation(finding.site));
  });
}

void mgpu::addUnmet(Run &run, rt::Outcome unmet) {
  rt::Outcome &outcome = run.outcome;
  // Nothing has run, so nothing refers to a finding by its position.
  if (outcome.schedules == 0)
    dropObstacles(run, unmet.findings);

  using Key = std::pair<std::string_view, const void *>;
  auto getKeys = [&](const rt::Finding &finding) {
    SmallVector<Key> keys;
    auto add = [&](rt::Site site) {
      keys.emplace_back(rt::getInfo(finding.check).rule,
                        run.getLocation(site).getAsOpaquePointer());
    };
    add(finding.site);
    for (const rt::Note &note : finding.notes)
      if (finding.check == rt::Check::BadPairing)
        add(note.site);
    return keys;
  };
  // A warning of the run must not stand in for an error.
  std::set<std::pair<Key, rt::Severity>> reported;
  for (const rt::Finding &finding : outcome.findings)
    for (const Key &key : getKeys(finding))
      reported.emplace(key, finding.severity);
  for (rt::Finding &finding : unmet.findings)
    if (llvm::none_of(getKeys(finding), [&](const Key &key) {
          return reported.contains({key, finding.severity});
        }))
      outcome.findings.push_back(std::move(finding));

  if (unmet.verdict == rt::Verdict::Failed) {
    outcome.verdict = rt::Verdict::Failed;
    outcome.unverified.clear();
  }
  if (outcome.verdict != rt::Verdict::Verified &&
      outcome.verdict != rt::Verdict::Passed)
    return;
  for (rt::Note &doubt : unmet.unverified) {
    outcome.verdict = rt::Verdict::Passed;
    if (llvm::none_of(outcome.unverified, [&](const rt::Note &known) {
          return known.message == doubt.message &&
                 run.getLocation(known.site) == run.getLocation(doubt.site);
        }))
      outcome.unverified.push_back(std::move(doubt));
  }
}
