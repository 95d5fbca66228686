//===- Nest.cpp - Finds the loops among basic blocks ----------------------===//
//
// A loop is a strongly connected component. Without the branches to its
// entries, its blocks form the next level. That fits any graph.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/Nest.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <set>

namespace {
struct NestVertex {
  unsigned block = 0;
  llvm::SmallVector<NestVertex *, 2> successors;
  /// The index of its part, once that is known.
  std::optional<unsigned> part;
};
} // namespace

template <>
struct llvm::GraphTraits<NestVertex *> {
  using NodeRef = NestVertex *;
  using ChildIteratorType = NestVertex **;
  static NodeRef getEntryNode(NodeRef root) { return root; }
  // NOLINTBEGIN(readability-identifier-naming): LLVM sets these names.
  static ChildIteratorType child_begin(NodeRef vertex) {
    return vertex->successors.begin();
  }
  static ChildIteratorType child_end(NodeRef vertex) {
    return vertex->successors.end();
  }
  // NOLINTEND(readability-identifier-naming)
};

namespace mgpu::ptx {
namespace {
/// Finds one level. Its last part stands for the way in, and has no block.
class LevelFinder {
public:
  LevelFinder(const FlowGraph &graph, llvm::ArrayRef<unsigned> blocks,
              llvm::ArrayRef<unsigned> entries, int depth);

  std::optional<Nest> find();

private:
  void findParts();
  void connectParts();
  Numbers sortParts() const;
  void findFollowers();

  const FlowGraph &graph;
  int depth;
  std::vector<NestVertex> vertices;
  Nest nest;
  std::vector<bool> isLoop;
  std::vector<llvm::SmallSetVector<unsigned, 2>> predecessors, successors;
};
} // namespace

LevelFinder::LevelFinder(const FlowGraph &graph,
                         llvm::ArrayRef<unsigned> blocks,
                         llvm::ArrayRef<unsigned> entries, int depth)
    : graph(graph), depth(depth), vertices(blocks.size() + 1) {
  llvm::DenseMap<unsigned, NestVertex *> byBlock;
  for (auto [block, vertex] : llvm::zip(blocks, vertices)) {
    vertex.block = block;
    byBlock[block] = &vertex;
  }
  for (unsigned entry : entries) {
    vertices.back().successors.push_back(byBlock[entry]);
    if (depth > 0)
      byBlock.erase(entry);
  }
  for (auto [block, vertex] : llvm::zip(blocks, vertices))
    for (unsigned next : graph.blocks[block].successors)
      if (NestVertex *inside = byBlock.lookup(next))
        vertex.successors.push_back(inside);
}

/// Each part comes after those that it leads to.
void LevelFinder::findParts() {
  for (auto each = llvm::scc_begin(&vertices.back()); !each.isAtEnd(); ++each) {
    Nest::Part part;
    for (NestVertex *vertex : *each) {
      vertex->part = nest.parts.size();
      part.blocks.push_back(vertex->block);
    }
    llvm::sort(part.blocks);
    nest.parts.push_back(std::move(part));
    isLoop.push_back(each.hasCycle());
  }
}

void LevelFinder::connectParts() {
  predecessors.resize(nest.parts.size());
  successors.resize(nest.parts.size());
  for (const NestVertex &from : vertices) {
    for (const NestVertex *to : from.successors) {
      if (!from.part || !to->part || from.part == to->part)
        continue;
      predecessors[*to->part].insert(*from.part);
      successors[*from.part].insert(*to->part);
      nest.parts[*to->part].entries.push_back(to->block);
    }
  }
  for (auto [part, before] : llvm::zip(nest.parts, predecessors)) {
    llvm::sort(part.entries);
    part.entries.erase(llvm::unique(part.entries), part.entries.end());
    part.hasOnePredecessor = before.size() == 1;
  }
}

/// Keeps the order of the text where it can. A block that stops its lane comes
/// early, so that the code after it needs no guard.
Numbers LevelFinder::sortParts() const {
  Numbers order;
  auto waiting = llvm::map_to_vector(
      predecessors, [](const auto &before) { return before.size(); });
  std::set<std::tuple<bool, unsigned, unsigned>> ready = {
      {false, 0, nest.parts.size() - 1}};
  while (!ready.empty()) {
    order.push_back(std::get<2>(ready.extract(ready.begin()).value()));
    for (unsigned next : successors[order.back()]) {
      unsigned block = nest.parts[next].blocks.front();
      bool stops = graph.blocks[block].successors.empty() &&
                   block + 1 < graph.blocks.size();
      if (--waiting[next] == 0)
        ready.emplace(!stops, block, next);
    }
  }
  return order;
}

void LevelFinder::findFollowers() {
  Numbers dominators(nest.parts.size());
  Numbers order = sortParts();
  for (unsigned part : llvm::drop_begin(order)) {
    // A dominator has a higher index, and the latest parts share the most.
    Numbers before(predecessors[part].getArrayRef());
    llvm::sort(before);
    unsigned common = before.front();
    for (unsigned other : before)
      while (common != other)
        common < other ? common = dominators[common]
                       : other = dominators[other];
    dominators[part] = common;
    nest.parts[common].followers.push_back(part);
  }
}

std::optional<Nest> LevelFinder::find() {
  if (depth > Nest::deepestLoops)
    return std::nullopt;
  findParts();
  connectParts();
  findFollowers();
  nest.first = std::move(nest.parts.back().followers);
  nest.parts.pop_back();
  for (auto [part, loops] : llvm::zip(nest.parts, isLoop)) {
    if (!loops)
      continue;
    std::optional<Nest> round =
        LevelFinder(graph, part.blocks, part.entries, depth + 1).find();
    if (!round)
      return std::nullopt;
    part.round = std::make_unique<Nest>(std::move(*round));
  }
  return std::move(nest);
}

std::optional<Nest> Nest::find(const FlowGraph &graph) {
  auto all = llvm::to_vector(llvm::seq<unsigned>(graph.blocks.size()));
  return LevelFinder(graph, all, {0}, 0).find();
}

} // namespace mgpu::ptx
