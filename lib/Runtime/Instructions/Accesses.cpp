//===- Accesses.cpp - Loads, stores and addresses -------------------------===//

#include "Instructions/Accesses.h"

#include "Machine/Cluster.h"
#include "Machine/OpLimits.h"
#include "Numerics/Items.h"

using namespace mgpu::rt;

/// That of `.v8.b32` and `.v4.b64`.
static constexpr int maxTransferBytes = 32;

int mgpu::rt::takeVectorLength(Form &form) {
  return 1 << (form.takeOneOf({"v2", "v4", "v8"}).value_or(-1) + 1);
}

static Transfer takeTransfer(Form &form) {
  Transfer transfer{form.takeSpace().value_or(StateSpace::Generic),
                    ElementType::U64, takeVectorLength(form)};
  if (form.take("b128"))
    transfer.count *= 2;
  else
    transfer.type = form.require(form.takeType(), "a type");
  if (getInfo(transfer.type).bits < 8 || transfer.getBytes() > maxTransferBytes)
    form.refuse("no access has that width");
  return transfer;
}

/// Returns nothing for a weak access.
static std::optional<Semantics> takeSemantics(Form &form, int allowedOrder) {
  if (form.take("volatile"))
    return Semantics{0, MgpuiScopeSystem};
  std::optional<int> order = form.takeOrder();
  if (!order) {
    form.take("weak");
    return std::nullopt;
  }
  if (*order & ~allowedOrder)
    form.refuse("it cannot have that order");
  return Semantics{*order, form.require(form.takeScope(), "a scope")};
}

static Action decodeLoad(Form &form) {
  std::optional<Semantics> semantics = takeSemantics(form, MgpuiOrderAcquire);
  Transfer transfer = takeTransfer(form);
  Engine engine = form.take("nc") || form.signature.name.starts_with("ldu")
                      ? Engine::ReadOnlyLoad
                      : Engine::Plain;
  form.takeOneOf({"ca", "cg", "cs", "lu", "cv"});
  size_t extra = form.takeCacheHints();
  if (semantics && transfer.space != StateSpace::Local)
    return decodeAtomicLoad(form, transfer, *semantics, extra);
  form.expect(1 + extra, transfer.count);
  const ElementInfo &info = getInfo(transfer.type);
  return [=, &info](Context &context, Operands operands) {
    std::array<std::byte, maxTransferBytes> bytes;
    int size = transfer.count * info.itemBytes();
    loadBytes(context, operands.in[0], transfer.space,
              std::span(bytes).first(size), size, engine);
    for (int i = 0; i < transfer.count; ++i) {
      uint64_t bits = readItem(info, bytes.data(), i);
      operands.out[i] =
          info.kind == NumberKind::Signed ? signExtend(bits, info.bits) : bits;
    }
  };
}

static Action decodeStore(Form &form) {
  std::optional<Semantics> semantics = takeSemantics(form, MgpuiOrderRelease);
  Transfer transfer = takeTransfer(form);
  form.takeOneOf({"wb", "cg", "cs", "wt"});
  size_t extra = form.takeCacheHints();
  if (semantics && transfer.space != StateSpace::Local)
    return decodeAtomicStore(form, transfer, *semantics, extra);
  form.expect(1 + transfer.count + extra, 0);
  const ElementInfo &info = getInfo(transfer.type);
  return [transfer, &info](Context &context, Operands operands) {
    std::array<std::byte, maxTransferBytes> bytes;
    for (int i = 0; i < transfer.count; ++i)
      writeItem(info, bytes.data(), i, operands.in[1 + i]);
    int size = transfer.count * info.itemBytes();
    storeBytes(context, operands.in[0], transfer.space,
               std::span(bytes).first(size), size);
  };
}

static Action decodeZeroFill(Form &form) {
  form.take("weak");
  StateSpace space = form.takeSpace().value_or(StateSpace::Generic);
  form.expect(3, 0);
  return inLane([space](Agent &lane, Operands operands) {
    uint64_t size = operands.in[1];
    checkZeroFill(lane, size, operands.in[2]);
    const Buffer &target = *resolve(lane, operands.in[0], space).buffer;
    if (target.space != Space::Shared)
      lane.halt(Check::Bounds, "st.bulk writes shared memory, but ", lane.id,
                " gives it '", target.name, "'");
    storeBytes(lane, operands.in[0], space, std::vector<std::byte>(size),
               zeroFillUnit);
  });
}

static bool isSharedSpace(StateSpace space) {
  return space == StateSpace::Shared || space == StateSpace::Cluster;
}

/// Returns the rank of the block that has a shared address of either form.
static uint64_t getRankOf(uint64_t address) {
  return (address & lowBits(32)) >> rankShift;
}

static Action decodeConvertAddress(Form &form) {
  bool fromGeneric = form.take("to");
  bool isShared = isSharedSpace(form.require(form.takeSpace(), "a space"));
  form.require(form.takeOneOf({"u32", "u64"}), "a type");
  form.expect(1, 1);
  return [=](Context &, Operands operands) {
    uint64_t address = operands.in[0];
    operands.out[0] = isShared ? (address & lowBits(32)) +
                                     (fromGeneric ? 0 : mgpuiSharedWindow)
                               : address;
  };
}

static Action decodeMapAddress(Form &form) {
  bool isGeneric = !form.take("shared::cluster");
  form.require(form.takeOneOf({"u32", "u64"}), "a type");
  form.expect(2, 1);
  // Kernels map addresses that they never use, so only a use is checked.
  return [isGeneric](Context &, Operands operands) {
    uint64_t rank = std::min(operands.in[1] & lowBits(32), lowBits(8));
    operands.out[0] = (isGeneric ? operands.in[0] & ~lowBits(32) : 0) |
                      rank << rankShift | (operands.in[0] & lowBits(rankShift));
  };
}

static Action decodeGetRank(Form &form) {
  form.take("shared::cluster");
  form.require(form.takeOneOf({"u32", "u64"}), "a type");
  form.expect(1, 1);
  return [](Context &, Operands operands) {
    operands.out[0] = getRankOf(operands.in[0]);
  };
}

static Action decodeIsInSpace(Form &form) {
  StateSpace space = form.require(form.takeSpace(), "a space");
  form.expect(1, 1);
  return inLane([space](Agent &lane, Operands operands) {
    StateSpace found = getSpaceOf(operands.in[0]);
    bool isOwn = std::cmp_equal(getRankOf(operands.in[0]), lane.block.rank);
    operands.out[0] = found == StateSpace::Shared
                          ? space == StateSpace::Cluster ||
                                (space == StateSpace::Shared && isOwn)
                          : found == space;
  });
}

void mgpu::rt::addAccesses(Decoders &instructions) {
  instructions["ld"] = instructions["ldu"] = decodeLoad;
  instructions["st"] = decodeStore;
  instructions["st.bulk"] = decodeZeroFill;
  instructions["cvta"] = decodeConvertAddress;
  instructions["mapa"] = decodeMapAddress;
  instructions["getctarank"] = decodeGetRank;
  instructions["isspacep"] = decodeIsInSpace;
}
