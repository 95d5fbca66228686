//===- Accesses.cpp - Loads, stores and addresses -------------------------===//

#include "Entry/Instructions/Accesses.h"

#include "Model/Cluster.h"
#include "Numerics/Items.h"
#include "Units/Accesses/WarpAccesses.h"
#include "Units/OpLimits.h"

using namespace mgpu::rt;

/// That of `.v8.b32` and `.v4.b64`.
static constexpr int maxTransferBytes = 32;

int mgpu::rt::takeVectorLength(Form &form) {
  return 1 << (form.takeOneOf({"v2", "v4", "v8"}).value_or(-1) + 1);
}

void mgpu::rt::narrowToGlobal(const Form &form, Transfer &transfer) {
  const mgpu::ptx::Opcode &opcode = form.opcode;
  bool updatesVector =
      opcode.is(Op::Atom, Op::Red) && opcode.getVectorLength() > 1;
  bool steersL2 =
      std::ranges::any_of(opcode.getModifiers(), [](std::string_view modifier) {
        return modifier.starts_with("L2::");
      });
  if (transfer.space == StateSpace::Generic &&
      (updatesVector || transfer.getBytes() == maxTransferBytes ||
       opcode.is(Op::Ldu) || steersL2))
    transfer.space = StateSpace::Global;
}

static Transfer takeTransfer(Form &form) {
  Transfer transfer{form.takeSpace().value_or(StateSpace::Generic),
                    ElementType::U64, takeVectorLength(form)};
  transfer.isWide = form.take("b128");
  if (transfer.isWide)
    transfer.count *= 2;
  else
    transfer.type = form.require(form.takeType(), "a type");
  if (getInfo(transfer.type).bits < 8 || transfer.getBytes() > maxTransferBytes)
    form.refuse("no access has that width");
  narrowToGlobal(form, transfer);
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

static void checkConstant(Context &context, uint64_t address) {
  const Buffer &buffer = *resolve(context, address, StateSpace::Global).buffer;
  if (!Allocation::of(buffer).isConstant)
    context.report(Check::Bounds, context.who(), " takes '", buffer.name,
                   "' for constant memory, which it is not");
}

/// Calls `use` with a value of the integer type that holds an element.
template <typename Use>
static auto withItemType(const ElementInfo &info, const Use &use) {
  bool isSigned = info.kind == NumberKind::Signed;
  switch (info.bits) {
  case 8:
    return isSigned ? use(int8_t{}) : use(uint8_t{});
  case 16:
    return isSigned ? use(int16_t{}) : use(uint16_t{});
  case 32:
    return isSigned ? use(int32_t{}) : use(uint32_t{});
  default:
    return use(uint64_t{});
  }
}

template <typename Item>
static void loadItems(const ClearedLanes &cleared, const Results &out,
                      int count) {
  auto load = [](const std::byte *bytes) {
    Item item;
    std::memcpy(&item, bytes, sizeof item);
    return static_cast<uint64_t>(item);
  };
  if (count == 1 && cleared.isDense)
    return out.setAll(0, allLanes, [load, first = cleared.at(0)](int lane) {
      return load(first + (lane * sizeof(Item)));
    });
  for (int i = 0; i < count; ++i)
    out.setAll(i, cleared.lanes, [&, skipped = i * sizeof(Item)](int lane) {
      return load(cleared.at(lane) + skipped);
    });
}

template <typename Item>
static void storeItems(const ClearedLanes &cleared, Inputs in, int count) {
  auto store = [](std::byte *bytes, uint64_t value) {
    auto item = static_cast<Item>(value);
    std::memcpy(bytes, &item, sizeof item);
  };
  if (count == 1 && cleared.isDense)
    return in.registers->readAll(
        in.getName(0), allLanes,
        [store, first = cleared.at(0)](int lane, uint64_t value) {
          store(first + (lane * sizeof(Item)), value);
        });
  for (int i = 0; i < count; ++i)
    in.registers->readAll(
        in.getName(i), cleared.lanes,
        [&, skipped = i * sizeof(Item)](int lane, uint64_t value) {
          store(cleared.at(lane) + skipped, value);
        });
}

static RunAtOnce moveAtOnce(const Transfer &transfer, Effect effect,
                            Engine engine) {
  WarpAccess access{transfer.space, transfer.getBytes(), effect, engine};
  return withItemType(
      getInfo(transfer.type), [&]<typename Item>(Item) -> RunAtOnce {
        return [access, count = transfer.count](Warp &warp, LaneMask lanes,
                                                Operands operands) {
          auto move = [&](const ClearedLanes &cleared) {
            if (access.effect == Effect::Read)
              loadItems<Item>(cleared, operands.out, count);
            else
              storeItems<Item>(cleared, operands.in + 1, count);
          };
          return accessAtOnce(warp, lanes, operands.in, access,
                              std::cref(move));
        };
      });
}

/// Decodes the accesses that JoinedAccesses.cpp has made one op of.
template <typename Item>
static Action accessElements(StateSpace space, int count, Effect effect) {
  constexpr int size = sizeof(Item);
  Action action = [=](Context &context, Operands operands) {
    for (int i = 0; i < count; ++i) {
      uint64_t address = operands.in[0] + (uint64_t{size} * i);
      Item item = effect == Effect::Write ? operands.in[1 + i] : 0;
      std::span bytes = std::as_writable_bytes(std::span(&item, 1));
      if (effect == Effect::Write) {
        storeBytes(context, address, space, bytes, size);
        continue;
      }
      loadBytes(context, address, space, bytes, size);
      operands.out[i] = item;
    }
  };
  action.runAtOnce = [=](Warp &warp, LaneMask lanes, Operands operands) {
    auto take = [&](const WarpAccess &access, LaneMask some, int first) {
      auto move = [&](const ClearedLanes &cleared) {
        if (effect == Effect::Write)
          return storeItems<Item>(cleared, operands.in + 1 + first,
                                  access.parts);
        Results out = operands.out;
        out.names += first;
        loadItems<Item>(cleared, out, access.parts);
      };
      return accessAtOnce(warp, some, operands.in, access, std::cref(move));
    };
    WarpAccess access{space, count * size, effect};
    access.parts = count;
    LaneMask apart = take(access, lanes, 0), left = 0;
    for (int i = 0; i < count && apart != 0; ++i) {
      access = {space, size, effect};
      access.offset = i * size;
      left |= take(access, apart, i);
    }
    return left;
  };
  return action;
}

static Action decodeJoined(Form &form, Effect effect) {
  StateSpace space = form.takeSpace().value_or(StateSpace::Generic);
  int count = takeVectorLength(form);
  const ElementInfo &info = getInfo(form.require(form.takeType(), "a type"));
  if (count * info.bits > 8 * maxTransferBytes || info.bits < 8)
    form.refuse("no access has that width");
  bool writes = effect == Effect::Write;
  form.expect(writes ? 1 + count : 1, writes ? 0 : count);
  return withItemType(info, [&]<typename Item>(Item) {
    return accessElements<std::make_unsigned_t<Item>>(space, count, effect);
  });
}

static Action decodeLoad(Form &form) {
  if (form.take("<joined>"))
    return decodeJoined(form, Effect::Read);
  std::optional<Semantics> semantics = takeSemantics(form, MgpuiOrderAcquire);
  Transfer transfer = takeTransfer(form);
  bool isUniform = form.opcode.is(Op::Ldu);
  bool isConstant = form.opcode.has("const");
  Engine engine =
      form.take("nc") || isUniform ? Engine::ReadOnlyLoad : Engine::Plain;
  form.takeOneOf({"ca", "cg", "cs", "lu", "cv"});
  size_t extra = form.takeCacheHints();
  if (semantics && transfer.space != StateSpace::Local)
    return decodeAtomicLoad(form, transfer, *semantics, extra);
  form.expect(1 + extra, transfer.count);
  const ElementInfo &info = getInfo(transfer.type);
  Action action = [=, &info](Context &context, Operands operands) {
    std::array<std::byte, maxTransferBytes> bytes;
    if (isConstant)
      checkConstant(context, operands.in[0]);
    if (isUniform)
      getLane(context).promiseUniform(operands.in[0]);
    int size = transfer.count * info.itemBytes();
    loadBytes(context, operands.in[0], transfer.space,
              std::span(bytes).first(size), size, engine);
    for (int i = 0; i < transfer.count; ++i) {
      uint64_t bits = readItem(info, bytes.data(), i);
      operands.out[i] =
          info.kind == NumberKind::Signed ? signExtend(bits, info.bits) : bits;
    }
  };
  if (!isConstant && !isUniform)
    action.runAtOnce = moveAtOnce(transfer, Effect::Read, engine);
  return action;
}

static Action decodeStore(Form &form) {
  if (form.take("<joined>"))
    return decodeJoined(form, Effect::Write);
  std::optional<Semantics> semantics = takeSemantics(form, MgpuiOrderRelease);
  Transfer transfer = takeTransfer(form);
  form.takeOneOf({"wb", "cg", "cs", "wt"});
  size_t extra = form.takeCacheHints();
  if (semantics && transfer.space != StateSpace::Local)
    return decodeAtomicStore(form, transfer, *semantics, extra);
  form.expect(1 + transfer.count + extra, 0);
  const ElementInfo &info = getInfo(transfer.type);
  Action action = [transfer, &info](Context &context, Operands operands) {
    std::array<std::byte, maxTransferBytes> bytes;
    for (int i = 0; i < transfer.count; ++i)
      writeItem(info, bytes.data(), i, operands.in[1 + i]);
    int size = transfer.count * info.itemBytes();
    storeBytes(context, operands.in[0], transfer.space,
               std::span(bytes).first(size), size);
  };
  action.runAtOnce = moveAtOnce(transfer, Effect::Write, Engine::Plain);
  return action;
}

static Action decodeZeroFill(Form &form) {
  form.take("weak");
  StateSpace space = form.takeSpace().value_or(StateSpace::Generic);
  form.expect(3, 0);
  return inLane([space](Agent &lane, Operands operands) {
    uint64_t size = operands.in[1];
    checkZeroFill(lane, size, operands.in[2]);
    Pointer target = resolve(lane, operands.in[0], space);
    if (target.buffer->space != Space::Shared || target.peer != noPeer)
      lane.halt(Check::Bounds,
                "st.bulk writes its own block's shared memory, but ", lane.id,
                " gives it '", target.buffer->name, "'");
    storeBytes(lane, operands.in[0], space, std::vector<std::byte>(size),
               zeroFillUnit);
  });
}

/// What `applypriority` and `discard` take.
static constexpr int cacheLineBytes = 128;

static void takeCacheLine(Form &form, const char *level) {
  form.take("global");
  if (!form.take(level))
    form.refuse(concat("it needs .", level));
  form.expect(2, 0);
}

/// It only steers caches, so its line may end past its buffer.
static Action decodeApplyPriority(Form &form) {
  takeCacheLine(form, "L2::evict_normal");
  return inLane([](Agent &lane, Operands operands) {
    checkAlignment(lane, resolve(lane, operands.in[0], StateSpace::Global),
                   cacheLineBytes);
  });
}

/// It is a weak write. Unlike `takeUndefined`, its bits stay in a rerun, which
/// would take bytes that are left discarded for a result that has changed.
static Action decodeDiscard(Form &form) {
  takeCacheLine(form, "L2");
  return inLane([](Agent &lane, Operands operands) {
    std::array<std::byte, cacheLineBytes> bytes;
    bytes.fill(std::byte{0xFF});
    storeBytes(lane, operands.in[0], StateSpace::Global, bytes, cacheLineBytes);
    lane.journal.choices.add(lane.site, Reach::None, [] {
      return "a GPU can give discarded bytes any value, and a later read of "
             "them is not reported";
    });
  });
}

static bool isSharedSpace(StateSpace space) {
  return space == StateSpace::Shared || space == StateSpace::Cluster;
}

/// An address is undefined once it is converted from the wrong space. Kernels
/// convert some that they never use, so this one faults only on a use.
static uint64_t takeStrayAddress(Context &context) {
  constexpr uint64_t nowhere = 0x7F00'0000, offsets = 0xFF'FF00;
  return nowhere |
         (context.takeUndefined("an address from the wrong space") & offsets);
}

static bool isStray(uint64_t address) { return address >> rankShift == 0x7F; }

/// Returns the rank of the block that has a shared address of either form.
static uint64_t getRankOf(uint64_t address) {
  if (getSpaceOf(address) == StateSpace::Shared)
    address -= mgpuiSharedWindow;
  return (address & lowBits(32)) >> rankShift;
}

static bool isInSpace(const Context &context, uint64_t generic,
                      StateSpace space) {
  StateSpace found = getSpaceOf(generic);
  if (found != StateSpace::Shared)
    return found == space;
  return space == StateSpace::Cluster ||
         (space == StateSpace::Shared && context.agent &&
          std::cmp_equal(getRankOf(generic), context.agent->block.rank));
}

static Action decodeConvertAddress(Form &form) {
  bool fromGeneric = form.take("to");
  StateSpace space = form.require(form.takeSpace(), "a space");
  form.require(form.takeOneOf({"u32", "u64"}), "a type");
  form.expect(1, 1);
  uint64_t window = isSharedSpace(space) ? mgpuiSharedWindow : 0;
  bool isUsed = form.signature.isUsed;
  auto convert = [=](Context &context, Operands operands) {
    uint64_t generic = operands.in[0] + (fromGeneric ? 0 : window);
    bool isValid = !isUsed || isInSpace(context, generic, space);
    operands.out[0] = fromGeneric ? generic - window : generic;
    return isValid;
  };
  Action action = [convert](Context &context, Operands operands) {
    if (!convert(context, operands))
      operands.out[0] = takeStrayAddress(context);
  };
  action.runAtOnce = [convert](Warp &warp, LaneMask lanes, Operands operands) {
    LaneMask strays = 0;
    forEachLane(lanes, [&](int lane) {
      strays |= convert(warp, operands.ofLane(lane)) ? 0 : getLaneBit(lane);
    });
    return strays;
  };
  return action;
}

static Action decodeMapAddress(Form &form) {
  bool isGeneric = !form.take("shared::cluster");
  form.require(form.takeOneOf({"u32", "u64"}), "a type");
  form.expect(2, 1);
  uint64_t window = isGeneric ? mgpuiSharedWindow : 0;
  return forCohorts([=](Context &context, Operands operands) {
    uint64_t address = operands.in[0] - window;
    uint64_t rank = std::min(operands.in[1] & lowBits(32), lowBits(7));
    bool isShared = context.agent &&
                    address >> rankShift < context.agent->cluster.blocks.size();
    operands.out[0] =
        isShared ? window + (rank << rankShift | (address & lowBits(rankShift)))
                 : takeStrayAddress(context);
  });
}

static Action decodeGetRank(Form &form) {
  form.take("shared::cluster");
  form.require(form.takeOneOf({"u32", "u64"}), "a type");
  form.expect(1, 1);
  return inLane([](Agent &lane, Operands operands) {
    uint64_t address = operands.in[0], rank = getRankOf(address);
    bool isShared =
        getSpaceOf(address) == StateSpace::Shared || address >> 32 == 0;
    operands.out[0] =
        isShared && rank < lane.cluster.blocks.size()
            ? rank
            : lane.takeUndefined("the rank of an address that no block has");
  });
}

static Action decodeIsInSpace(Form &form) {
  StateSpace space = form.require(form.takeSpace(), "a space");
  form.expect(1, 1);
  return inLane([space](Agent &lane, Operands operands) {
    operands.out[0] =
        isStray(operands.in[0])
            ? lane.takeUndefined("the space of an undefined address") & 1
            : isInSpace(lane, operands.in[0], space);
  });
}

void mgpu::rt::addAccesses(Decoders &instructions) {
  instructions[Op::Ld] = instructions[Op::Ldu] = decodeLoad;
  instructions[Op::St] = decodeStore;
  instructions[Op::StBulk] = decodeZeroFill;
  instructions[Op::Applypriority] = decodeApplyPriority;
  instructions[Op::Discard] = decodeDiscard;
  instructions[Op::Cvta] = decodeConvertAddress;
  instructions[Op::Mapa] = decodeMapAddress;
  instructions[Op::Getctarank] = decodeGetRank;
  instructions[Op::Isspacep] = decodeIsInSpace;
}
