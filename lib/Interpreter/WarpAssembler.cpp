//===- WarpAssembler.cpp - Lays out a warp's code and registers -----------===//

#include "WarpAssembler.h"

#include <numeric>
#include <queue>

using namespace llvm;
using namespace mgpu;
using rt::Register;

WarpValue WarpAssembler::makeValue(int bits) {
  lives.push_back({.isWide = bits > 32});
  return {Register::Frame, static_cast<uint32_t>(lives.size() - 1), bits};
}

WarpValue WarpAssembler::addConstant(Constant *element, int bits) {
  auto [known, isNew] = constantOffsets.try_emplace(element, constantBytes);
  if (isNew) {
    constexpr size_t lanes = 32;
    constants.push_back(
        ConstantArray::get(ArrayType::get(element->getType(), lanes),
                           SmallVector<Constant *, lanes>(lanes, element)));
    constantBytes += Register::countBytes(bits);
  }
  return {Register::Constants, known->second, bits};
}

WarpValue WarpAssembler::getConstant(uint64_t value, int bits) {
  return addConstant(
      ConstantInt::get(Type::getIntNTy(context, bits > 32 ? 64 : 32),
                       value & maskTrailingOnes<uint64_t>(bits)),
      bits);
}

WarpValue WarpAssembler::getAddress(Constant *address) {
  return addConstant(address, 64);
}

WarpAssembler::Label WarpAssembler::makeLabel() {
  places.emplace_back();
  return places.size() - 1;
}

WarpAssembler &WarpAssembler::add(rt::WarpOp code) {
  op = words.size();
  return number(static_cast<uint32_t>(code));
}

WarpAssembler &WarpAssembler::number(uint32_t value) {
  words.push_back(value);
  return *this;
}

WarpAssembler &WarpAssembler::target(Label label) {
  if (std::optional<uint32_t> known = places[label]; known && *known > header)
    loops.emplace_back(*known, op);
  jumps.push_back(words.size());
  return number(label);
}

WarpAssembler &WarpAssembler::use(const WarpValue &value) {
  if (value.bank != Register::Frame)
    return number(Register(value.bank, value.index, value.bits).word);
  Life &life = lives[value.index];
  life.first = std::min(life.first, op);
  life.last = op;
  uses.emplace_back(words.size(), value);
  return number(0);
}

WarpAssembler &WarpAssembler::useAll(ArrayRef<WarpValue> values) {
  for (const WarpValue &value : values)
    use(value);
  return *this;
}

void WarpAssembler::startFunction(Label label, ArrayRef<WarpValue> parameters) {
  place(label);
  header = op = words.size();
  number(0).number(0).list(parameters);
}

/// A value that comes into a loop is needed again in its next iteration.
void WarpAssembler::extendOverLoops() {
  llvm::sort(loops);
  // The loop around each, or else the count.
  std::vector<size_t> parents;
  auto findEnclosing = [&](size_t index, uint32_t place) {
    while (index < loops.size() && loops[index].second < place)
      index = parents[index];
    return index;
  };
  for (size_t i = 0; i < loops.size(); ++i)
    parents.push_back(i == 0 ? loops.size()
                             : findEnclosing(i - 1, loops[i].first));
  for (Life &life : lives) {
    size_t next =
        upper_bound(loops, std::pair(life.last, UINT32_MAX)) - loops.begin();
    if (next == 0)
      continue;
    for (size_t i = findEnclosing(next - 1, life.last);
         i < loops.size() && loops[i].first > life.first; i = parents[i])
      life.last = std::max(life.last, loops[i].second);
  }
}

/// No result shares its register with an input of its op.
int64_t WarpAssembler::assignOffsets(std::vector<int64_t> &offsets) const {
  std::vector<uint32_t> order(lives.size());
  std::iota(order.begin(), order.end(), 0);
  llvm::sort(order, [&](uint32_t left, uint32_t right) {
    return std::pair(lives[left].first, left) <
           std::pair(lives[right].first, right);
  });
  using End = std::pair<uint32_t, uint32_t>;
  std::priority_queue<End, std::vector<End>, std::greater<>> held;
  std::array<std::vector<int64_t>, 2> unused;
  int64_t bytes = 0;
  for (uint32_t index : order) {
    const Life &life = lives[index];
    for (; !held.empty() && held.top().first < life.first; held.pop())
      unused[lives[held.top().second].isWide].push_back(
          offsets[held.top().second]);
    if (std::vector<int64_t> &fitting = unused[life.isWide]; fitting.empty()) {
      offsets[index] = bytes;
      bytes += Register::countBytes(life.isWide ? 64 : 32);
    } else {
      offsets[index] = fitting.back();
      fitting.pop_back();
    }
    held.emplace(life.last, index);
  }
  return bytes;
}

bool WarpAssembler::endFunction(int64_t stackBytes) {
  extendOverLoops();
  std::vector<int64_t> offsets(lives.size());
  int64_t bytes = assignOffsets(offsets);
  for (const auto &[position, value] : uses)
    words[position] =
        Register(Register::Frame, offsets[value.index], value.bits).word;
  words[header] = bytes;
  words[header + 1] = stackBytes;
  lives.clear();
  uses.clear();
  loops.clear();
  return std::max({bytes, stackBytes, int64_t{constantBytes}}) <
         Register::maxOffset;
}

Constant *WarpAssembler::takeCode() {
  for (uint32_t position : std::exchange(jumps, {}))
    words[position] = places[words[position]].value_or(0);
  return ConstantDataArray::get(context, words);
}

Constant *WarpAssembler::takeConstants() const {
  return ConstantStruct::getAnon(context, constants);
}
