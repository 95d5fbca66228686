//===- Wmma.cpp - Products of fragments whose layout is opaque ------------===//
//
// Here the lanes hold consecutive parts of a matrix, with B as N x K. Registers
// that are left over repeat it, as they do on hardware. A rerun moves the
// elements of each kind of fragment round, to find kernels that count on a
// layout.
//
//===----------------------------------------------------------------------===//

#include "Entry/Instructions/WarpMma.h"
#include "Numerics/Items.h"

#include <cstring>

using namespace mgpu::rt;

namespace {
enum class Role : uint8_t { A, B, Accumulator };

struct OpaqueFragment {
  /// Refuses a type that the role cannot have in this shape.
  OpaqueFragment(Form &form, Role role, std::array<int, 3> shape,
                 const MmaType &type, int layout = 0);

  int64_t getBytes() const { return int64_t{rows} * columns * bits / 8; }
  int64_t getOffset(int64_t lane, int64_t index) const {
    return ((lane * registers) + index) * registerBytes % getBytes();
  }
  Pool::Lease gather(Agent &warp, const Meeting &lanes, int first) const;
  /// Leaves `matrix` in any order.
  void scatter(Agent &warp, const Meeting &lanes, std::byte *matrix) const;
  /// Returns what tells the contents of these registers, and their kind.
  std::pair<size_t, int64_t> identify(const std::byte *registers) const {
    std::string_view bytes(reinterpret_cast<const char *>(registers),
                           getBytes());
    return {std::hash<std::string_view>()(bytes), otherShift};
  }
  int64_t getShift(Agent &warp) const {
    return warp.assumes(Premise::FragmentLayout) ? 0 : otherShift;
  }

  /// Whether it is an A or a B.
  bool isOperand;
  int rows, columns, bits;
  int registers, registerBytes;
  /// In bytes. It differs between fragments that an op must not mix up.
  int64_t otherShift;
};

/// A load or a store.
struct WmmaTransfer {
  WmmaTransfer(Form &form, Role role, bool isStore);

  /// Calls `move(address, bytes, alignment)` on each row or column of `stored`.
  template <typename Move>
  void forEachLine(Agent &warp, const Meeting &lanes, std::byte *stored,
                   const Move &move) const;

  bool isStore;
  StateSpace space;
  /// Zero for `.row`, and one for `.col`.
  int layout;
  /// Whether memory has the fragment's columns as its rows.
  bool transposes;
  OpaqueFragment fragment;
  std::optional<int> strideInput;
};
} // namespace

using Sizes = std::array<int, 3>;

/// Differs between the kinds of fragments whose elements have one size.
static int numberKind(Role role, Sizes shape, const MmaType &type, int layout) {
  static constexpr std::array<Sizes, 6> shapes = {{{16, 16, 16},
                                                   {8, 32, 16},
                                                   {32, 8, 16},
                                                   {16, 16, 8},
                                                   {8, 8, 32},
                                                   {8, 8, 128}}};
  auto position = std::ranges::find(shapes, shape) - shapes.begin();
  bool isOther = type.name.starts_with('u') || type.is("bf16") ||
                 (role == Role::Accumulator && type.is("f16"));
  // An accumulator has no layout.
  int use =
      (2 * static_cast<int>(role)) + (role == Role::Accumulator ? 0 : layout);
  return static_cast<int>((((2 * position) + isOther) * 5) + use);
}

static bool hasWmmaShape(Role role, Sizes shape, const MmaType &type) {
  auto isOneOf = [&](std::initializer_list<std::string_view> operands,
                     std::initializer_list<std::string_view> accumulators) {
    return std::ranges::count(role == Role::Accumulator ? accumulators
                                                        : operands,
                              type.name) > 0;
  };
  if (shape == Sizes{16, 16, 16} || shape == Sizes{8, 32, 16} ||
      shape == Sizes{32, 8, 16})
    return isOneOf({"f16", "bf16", "s8", "u8"}, {"f16", "f32", "s32"});
  return (shape == Sizes{16, 16, 8} && isOneOf({"tf32"}, {"f32"})) ||
         (shape == Sizes{8, 8, 4} && isOneOf({"f64"}, {"f64"})) ||
         (shape == Sizes{8, 8, 32} && isOneOf({"s4", "u4"}, {"s32"})) ||
         (shape == Sizes{8, 8, 128} && isOneOf({"b1"}, {"s32"}));
}

OpaqueFragment::OpaqueFragment(Form &form, Role role, std::array<int, 3> shape,
                               const MmaType &type, int layout)
    : isOperand(role != Role::Accumulator),
      rows(shape[role == Role::B ? 1 : 0]),
      columns(shape[role == Role::Accumulator ? 1 : 2]), bits(type.bits) {
  if (!hasWmmaShape(role, shape, type))
    form.refuse("its shape does not fit its types");
  Fragment even = Fragment::ofOperand(rows, columns, type);
  registers = type.is("f16") && role != Role::Accumulator ? 8 : even.registers;
  registerBytes = even.registerBytes;
  // An odd shift moves elements within a lane too.
  otherShift = ((2 * numberKind(role, shape, type, layout)) + 1) *
               std::max<int64_t>(bits / 8, 1) % getBytes();
}

static auto &getLoadedFragments(Agent &warp) {
  return Warp::of(warp).loadedFragments;
}

/// No rerun can tell a fragment of the wrong kind if its elements are alike.
static void checkKind(Agent &warp, std::pair<size_t, int64_t> fragment) {
  const auto &loaded = getLoadedFragments(warp);
  auto alike = loaded.lower_bound({fragment.first, 0});
  if (!loaded.contains(fragment) && alike != loaded.end() &&
      alike->first == fragment.first)
    warp.journal.choices.add(warp.site, Reach::None, [] {
      return "this op may take a fragment that was loaded with another shape, "
             "layout or type";
    });
}

Pool::Lease OpaqueFragment::gather(Agent &warp, const Meeting &lanes,
                                   int first) const {
  Pool::Lease matrix = warp.worker.pool.lease(getBytes());
  lanes.forEach([&](int lane, Operands operands) {
    for (int i = 0; i < registers; ++i)
      copyItem(matrix.data() + getOffset(lane, i),
               (operands.in + first + i).take<1>().data(), registerBytes);
  });
  bool copiesDiffer = false;
  lanes.forEach([&](int lane, Operands operands) {
    for (int i = 0; i < registers; ++i)
      copiesDiffer |= std::memcmp(matrix.data() + getOffset(lane, i),
                                  (operands.in + first + i).take<1>().data(),
                                  registerBytes) != 0;
  });
  if (copiesDiffer)
    warp.report(Check::OpaqueUsed, "the lanes of ", warp.id,
                " hold several copies of this fragment, and have changed them "
                "in different ways");
  if (isOperand)
    checkKind(warp, identify(matrix.data()));
  std::byte *end = matrix.data() + getBytes();
  std::rotate(matrix.data(), end - getShift(warp), end);
  return matrix;
}

void OpaqueFragment::scatter(Agent &warp, const Meeting &lanes,
                             std::byte *matrix) const {
  constexpr size_t mostRemembered = 4096;
  std::rotate(matrix, matrix + getShift(warp), matrix + getBytes());
  auto &loaded = getLoadedFragments(warp);
  if (loaded.size() == mostRemembered)
    loaded.clear();
  if (isOperand)
    loaded.insert(identify(matrix));
  lanes.forEach([&](int lane, Operands operands) {
    for (int i = 0; i < registers; ++i) {
      uint64_t word = 0;
      copyItem(&word, matrix + getOffset(lane, i), registerBytes);
      operands.out[i] = word;
    }
  });
}

static int takeLayout(Form &form) {
  return form.require(form.takeOneOf({"row", "col"}), "a layout");
}

static OpaqueFragment takeFragment(Form &form, Role role, int layout) {
  auto shape = form.require(form.takeShape(), "a shape");
  return {form, role, shape, form.require(takeMmaType(form), "a type"), layout};
}

WmmaTransfer::WmmaTransfer(Form &form, Role role, bool isStore)
    : isStore(isStore), space(form.takeSpace().value_or(StateSpace::Generic)),
      layout(takeLayout(form)), transposes(layout != (role == Role::B ? 1 : 0)),
      fragment(takeFragment(form, role, layout)) {
  takeSyncAligned(form);
  if (transposes && fragment.bits < 8)
    form.refuse("elements of less than a byte must be contiguous along K");
  int inputs = 1 + (isStore ? fragment.registers : 0);
  if (std::ssize(form.signature.inputs) > inputs)
    strideInput = inputs++;
  form.expect(inputs, isStore ? 0 : fragment.registers);
}

template <typename Move>
void WmmaTransfer::forEachLine(Agent &warp, const Meeting &lanes,
                               std::byte *stored, const Move &move) const {
  int64_t lines = transposes ? fragment.columns : fragment.rows;
  int64_t lineBytes = fragment.getBytes() / lines;
  uint64_t address = lanes.getUniform(warp, 0);
  int64_t strideBits = 8 * lineBytes;
  if (strideInput)
    strideBits =
        signExtend(lanes.getUniform(warp, *strideInput), 32) * fragment.bits;
  if (strideBits % 8 != 0)
    warp.halt(Check::MisalignedAddress, warp.id, " takes rows that are ",
              strideBits, " bits apart");
  int64_t stride = strideBits / 8;
  int64_t promised =
      std::min(int64_t{fragment.registers} * fragment.registerBytes, lineBytes);
  int64_t alignment = std::min<int64_t>(promised, 16);
  if (stride < lineBytes && isStore)
    warp.report(Check::BadView, warp.id, " stores rows of ", lineBytes,
                " bytes with a stride of ", stride, " bytes");
  else if (stride < lineBytes || (address | stride) % promised != 0)
    warp.report(Check::LooseWmmaRows,
                "PTX wants rows that start at multiples of ", promised,
                " bytes and do not overlap, but ", warp.id, " takes them ",
                stride, " bytes apart, from ", address % promised, " past one");
  for (int64_t line = 0; line < lines; ++line)
    move(address + (line * stride),
         std::span(stored + (line * lineBytes), lineBytes), alignment);
}

static Action decodeWmmaLoad(Form &form) {
  auto role = static_cast<Role>(
      form.require(form.takeOneOf({"a", "b", "c"}), ".a, .b or .c"));
  WmmaTransfer load(form, role, /*isStore=*/false);
  return inWarp([load](Agent &warp, const Meeting &lanes) {
    const OpaqueFragment &fragment = load.fragment;
    Pool::Lease matrix = warp.worker.pool.lease(fragment.getBytes());
    load.forEachLine(warp, lanes, matrix.data(),
                     [&](uint64_t address, auto bytes, int64_t alignment) {
                       loadBytes(warp, address, load.space, bytes, alignment);
                     });
    if (load.transposes)
      transposeItems(warp.worker.pool, matrix.data(), fragment.columns,
                     fragment.rows, fragment.bits / 8);
    fragment.scatter(warp, lanes, matrix.data());
  });
}

static Action decodeWmmaStore(Form &form) {
  WmmaTransfer store(form, Role::Accumulator, /*isStore=*/true);
  return inWarp([store](Agent &warp, const Meeting &lanes) {
    const OpaqueFragment &fragment = store.fragment;
    Pool::Lease matrix = fragment.gather(warp, lanes, 1);
    if (store.transposes)
      transposeItems(warp.worker.pool, matrix.data(), fragment.rows,
                     fragment.columns, fragment.bits / 8);
    store.forEachLine(warp, lanes, matrix.data(),
                      [&](uint64_t address, auto bytes, int64_t alignment) {
                        storeBytes(warp, address, store.space, bytes,
                                   alignment);
                      });
  });
}

static Action decodeWmmaProduct(Form &form) {
  WarpProduct product(form, MmaFamily::Wmma);
  std::array shape = {product.m, product.n, product.k};
  OpaqueFragment a(form, Role::A, shape, product.a, takeLayout(form));
  OpaqueFragment b(form, Role::B, shape, product.b, takeLayout(form));
  OpaqueFragment c(form, Role::Accumulator, shape, product.c);
  OpaqueFragment d(form, Role::Accumulator, shape, product.d);
  form.expect(a.registers + b.registers + c.registers, d.registers);
  return inWarp([=](Agent &warp, const Meeting &lanes) {
    Pool::Lease left = a.gather(warp, lanes, 0);
    Pool::Lease right = b.gather(warp, lanes, a.registers);
    Pool::Lease addend = c.gather(warp, lanes, a.registers + b.registers);
    d.scatter(
        warp, lanes,
        product.run(warp, left.data(), right.data(), addend.data()).data());
  });
}

void mgpu::rt::addWmma(Decoders &instructions) {
  instructions[Op::WmmaLoad] = decodeWmmaLoad;
  instructions[Op::WmmaStore] = decodeWmmaStore;
  instructions[Op::WmmaMma] = decodeWmmaProduct;
}
