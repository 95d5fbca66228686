//===- Mutation.cpp - Small changes to synchronisation --------------------===//

#include "mgpu/Transforms/Mutators.h"

using namespace mlir;
using namespace mgpu;
using Kind = Mutation::Kind;

static constexpr std::pair<Kind, StringLiteral> kinds[] = {
    {Kind::Delete, "delete"},
    {Kind::MoveEarlier, "move-earlier"},
    {Kind::MoveLater, "move-later"},
    {Kind::PendingUp, "pending-up"},
    {Kind::ReadOnly, "read-only"},
    {Kind::NoAcquire, "no-acquire"},
    {Kind::NoRelease, "no-release"},
    {Kind::NoSc, "no-sc"},
    {Kind::NarrowScope, "narrow-scope"},
    {Kind::OnlySmem, "only-smem"},
    {Kind::OnlyGmem, "only-gmem"},
    {Kind::FlipParity, "flip-parity"},
    {Kind::BytesUp, "bytes-up"},
    {Kind::BytesDown, "bytes-down"},
    {Kind::CountUp, "count-up"},
    {Kind::CountDown, "count-down"},
    {Kind::Keep, "keep"},
};

StringRef mgpu::getName(Kind kind) {
  for (auto [known, name] : kinds)
    if (known == kind)
      return name;
  llvm_unreachable("unknown kind");
}

void Mutation::apply() const {
  if (kind == Kind::Delete)
    op->erase();
  else if (passed)
    movePast(op, passed);
  else
    findWeakening(op, kind)();
}

static std::optional<Mutation> findMutation(Operation *op, Kind kind) {
  if (kind == Kind::MoveEarlier || kind == Kind::MoveLater) {
    if (Operation *passed = findOpToPass(op, kind))
      return Mutation{kind, op, passed};
    return std::nullopt;
  }
  bool applies = kind == Kind::Delete ? op->use_empty()
                                      : getRole(op) != Role::JoinsLanes &&
                                            findWeakening(op, kind);
  return applies ? std::optional(Mutation{kind, op}) : std::nullopt;
}

std::vector<Mutation> mgpu::findMutations(Operation *root) {
  std::vector<Mutation> mutations;
  root->walk([&](Operation *op) {
    if (getRole(op) == Role::None)
      return;
    for (Kind kind : llvm::make_first_range(kinds))
      if (std::optional<Mutation> mutation = findMutation(op, kind))
        mutations.push_back(*mutation);
  });
  return mutations;
}
