//===- DebugOps.cpp - Printing, comparing and converting values -----------===//

#include "Model/Context.h"
#include "Numerics/Items.h"
#include "Units/Accesses/FiniteValues.h"

#include <charconv>
#include <cmath>

using namespace mgpu::rt;

namespace {
struct Tile {
  Tile(const void *data, int64_t type, const int64_t *shape, int64_t rank)
      : items(static_cast<const std::byte *>(data)),
        type(static_cast<ElementType>(type)), shape(shape, rank),
        size(countElements(this->shape).value_or(0)) {}

  uint64_t getBits(int64_t item) const {
    return readItem(getInfo(type), items, item);
  }
  double getValue(int64_t item) const { return decode(type, getBits(item)); }

  const std::byte *items;
  ElementType type;
  std::span<const int64_t> shape;
  int64_t size;
};
} // namespace

/// Floats get the fewest digits that tell them from their neighbours in f32.
static std::string formatItem(const Tile &tile, int64_t item) {
  const ElementInfo &info = getInfo(tile.type);
  if (info.kind == NumberKind::Bool)
    return tile.getBits(item) ? "true" : "false";
  if (info.kind != NumberKind::Float)
    return std::to_string(signExtend(tile.getBits(item), info.bits));
  double value = tile.getValue(item);
  if (std::isnan(value))
    return "nan";
  std::array<char, 32> text{};
  char *end = text.data() + text.size();
  end = tile.type == ElementType::F64
            ? std::to_chars(text.data(), end, value).ptr
            : std::to_chars(text.data(), end, static_cast<float>(value)).ptr;
  return {text.data(), end};
}

static void formatDims(const Tile &tile, size_t dim, int64_t &item,
                       std::string &text) {
  if (dim == tile.shape.size()) {
    text += formatItem(tile, item++);
    return;
  }
  text += '[';
  for (int64_t i = 0; i < tile.shape[dim]; ++i) {
    text += i == 0 ? "" : ", ";
    formatDims(tile, dim + 1, item, text);
  }
  text += ']';
}

void mgpui_print_text(MgpuiContext *context, int64_t site, const char *text,
                      int64_t length) {
  Context::enter(context, site).print({text, static_cast<size_t>(length)});
}

void mgpui_print_tile(MgpuiContext *opaque, int64_t site, const void *data,
                      int64_t type, const int64_t *shape, int64_t rank) {
  Context &context = Context::enter(opaque, site);
  Tile tile(data, type, shape, rank);
  context.charge(tile.size);
  std::string text;
  int64_t item = 0;
  if (tile.size == 0)
    text = "[]";
  else
    formatDims(tile, 0, item, text);
  context.print(text);
}

void mgpui_fail(MgpuiContext *opaque, int64_t site, int64_t failure,
                const char *message) {
  Context &context = Context::enter(opaque, site);
  if (failure == MgpuiFailureDivision)
    context.report(Check::UndefinedDivision, quoteProgram(message), " in ",
                   context.who());
  else
    context.halt(failure == MgpuiFailureBounds ? Check::Bounds
                                               : Check::Assertion,
                 quoteProgram(message), " (in ", context.who(), ")");
}

void mgpui_unsupported(MgpuiContext *opaque, int64_t site, const char *message,
                       int64_t resume) {
  // A front end may name a rule or an assumption: "[MEM1] ...".
  std::string_view text = message;
  size_t end = text.starts_with('[') ? text.find("] ") : std::string_view::npos;
  std::optional<Check> named = end == std::string_view::npos
                                   ? std::nullopt
                                   : findCheck(text.substr(1, end - 1));
  Context::enter(opaque, site)
      .report(named.value_or(Check::NotModelled),
              quoteProgram(named ? text.substr(end + 2) : text));
  if (!resume)
    throw Halt();
}

template <typename IsMatch>
static void compare(Context &context, const Tile &actual, const Tile &expected,
                    const IsMatch &isMatch) {
  context.charge(actual.size / 16);
  int64_t differences = 0;
  int64_t first = 0;
  for (int64_t item = actual.size - 1; item >= 0; --item) {
    if (actual.getBits(item) == expected.getBits(item) ||
        (std::isnan(actual.getValue(item)) &&
         std::isnan(expected.getValue(item))) ||
        isMatch(actual.getValue(item), expected.getValue(item)))
      continue;
    ++differences;
    first = item;
  }
  if (differences == 0)
    return;
  std::string where;
  if (!actual.shape.empty())
    where = concat(" at ", formatPosition(actual.shape, first), "; ",
                   differences, " of ", actual.size, " elements differ");
  context.report(Check::Assertion, context.who(), " expects ",
                 formatItem(expected, first), " but has ",
                 formatItem(actual, first), where);
}

void mgpui_expect_eq(MgpuiContext *context, int64_t site, const void *actual,
                     const void *expected, int64_t type, const int64_t *shape,
                     int64_t rank) {
  compare(Context::enter(context, site), {actual, type, shape, rank},
          {expected, type, shape, rank}, [](double, double) { return false; });
}

void mgpui_expect_near(MgpuiContext *context, int64_t site, const void *actual,
                       const void *expected, int64_t type, const int64_t *shape,
                       int64_t rank, double atol, double rtol) {
  compare(Context::enter(context, site), {actual, type, shape, rank},
          {expected, type, shape, rank}, [&](double found, double wanted) {
            return std::isfinite(wanted) && std::isfinite(found) &&
                   std::fabs(found - wanted) <=
                       atol + (rtol * std::fabs(wanted));
          });
}

double mgpui_float_decode(int64_t type, int64_t bits) {
  return decode(static_cast<ElementType>(type), bits);
}

int64_t mgpui_float_encode(int64_t type, double value) {
  return static_cast<int64_t>(
      encodeFloat(static_cast<ElementType>(type), value));
}

int64_t mgpui_find_not_finite(MgpuiContext *context, int64_t site,
                              const void *tile, int64_t type, int64_t size) {
  return findNotFinite(static_cast<ElementType>(type), tile, size);
}

void mgpui_expect_finite(MgpuiContext *opaque, int64_t site, const void *tile,
                         int64_t type, const int64_t *shape, int64_t rank,
                         int64_t operands, const char *name) {
  // It takes no step, so that the run is the same with and without it.
  auto &context = *static_cast<Context *>(opaque);
  context.site = static_cast<Site>(site);
  expectFinite(context, name, static_cast<ElementType>(type), tile,
               {shape, shape + rank}, static_cast<int>(operands));
}
