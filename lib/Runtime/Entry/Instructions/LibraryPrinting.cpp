//===- LibraryPrinting.cpp - printf, and the helpers of mlir-runner -------===//

#include "Entry/Instructions/Library.h"
#include "Numerics/Items.h"

#include <bit>
#include <cstdio>

using namespace mgpu::rt;

static uint64_t loadLittle(Context &context, uint64_t address, size_t bytes) {
  uint64_t word = 0;
  loadBytes(context, address, StateSpace::Generic,
            std::as_writable_bytes(std::span(&word, 1)).first(bytes));
  return word;
}

std::string mgpu::rt::loadString(Context &context, uint64_t address,
                                 size_t limit) {
  std::string text;
  for (; text.size() < limit; ++address) {
    if (!findLocal(context, address, StateSpace::Generic, 1)) {
      Pointer next = resolve(context, address, StateSpace::Generic);
      if (next.offset < 0 || next.offset >= next.buffer->byteSize())
        context.halt(Check::Bounds, context.who(),
                     " prints a string that does "
                     "not end inside '",
                     next.buffer->name, "'");
    }
    context.charge(1);
    auto c = static_cast<char>(loadLittle(context, address, 1));
    if (c == '\0')
      break;
    text += c;
  }
  return text;
}

template <typename T>
static std::string formatOne(const std::string &specification, T value) {
  std::string text(
      std::max(std::snprintf(nullptr, 0, specification.c_str(), value), 0),
      ' ');
  std::snprintf(text.data(), text.size() + 1, specification.c_str(), value);
  return text;
}

namespace {
/// Passes to the host's `snprintf` only conversions that it has rebuilt.
class Formatter {
public:
  Formatter(Context &context, std::string_view format,
            std::span<const uint64_t> arguments)
      : context(context), format(format), rest(format), arguments(arguments) {}

  /// Takes the arguments from memory, each at a multiple of its size.
  Formatter(Context &context, std::string_view format, uint64_t address)
      : context(context), format(format), rest(format), address(address) {}

  std::string run() {
    std::string text;
    while (!rest.empty()) {
      char c = rest.front();
      rest.remove_prefix(1);
      text += c != '%' ? std::string(1, c) : takeIf("%") ? "%" : convert();
    }
    return text;
  }

private:
  [[noreturn]] void refuse(const char *reason) {
    context.halt(Check::NotModelled, "a format that ", reason,
                 " is not modelled: \"", format.substr(0, format.find('\n')),
                 "\"");
  }

  bool takeIf(std::string_view start) {
    bool isThere = rest.starts_with(start);
    rest.remove_prefix(isThere ? start.size() : 0);
    return isThere;
  }

  std::string_view takeAll(const char *characters) {
    std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
    rest.remove_prefix(taken.size());
    return taken;
  }

  uint64_t takeArgument(int bits = 64) {
    if (address != 0) {
      size_t bytes = bits > 32 ? 8 : 4;
      address = ((address + bytes - 1) & -bytes) + bytes;
      return loadLittle(context, address - bytes, bytes);
    }
    if (next == arguments.size())
      refuse("has more conversions than arguments");
    return arguments[next++];
  }

  /// Takes a width or a precision. Returns zero if there is none.
  int64_t takeCount() {
    constexpr int64_t limit = 4096;
    int64_t count = 0;
    if (takeIf("*"))
      count = static_cast<int32_t>(takeArgument(32));
    else
      for (char digit : takeAll("0123456789"))
        count = std::min((10 * count) + (digit - '0'), limit + 1);
    if (std::abs(count) > limit)
      refuse("has a field of over 4096 characters");
    return count;
  }

  std::string convert() {
    std::string_view whole = rest;
    std::string start = concat('%', takeAll("-+ #0"));
    if (int64_t width = takeCount())
      start += std::to_string(width);
    int64_t precision = takeIf(".") ? takeCount() : -1;
    if (precision >= 0)
      start += concat('.', precision);
    std::string_view length = takeAll("hljzt");
    int bits = length.empty()   ? 32
               : length == "h"  ? 16
               : length == "hh" ? 8
                                : 64;
    // Pallas passes a message such as "i % 2" on unescaped.
    if (rest.empty() || !std::isalpha(static_cast<unsigned char>(rest.front())))
      return concat('%', whole.substr(0, whole.size() - rest.size()));
    char kind = rest.front();
    rest.remove_prefix(1);
    auto isOneOf = [&](std::string_view kinds) {
      return kinds.find(kind) != std::string_view::npos;
    };
    if (isOneOf("di"))
      return formatOne<long long>(start + "lld",
                                  signExtend(takeArgument(bits), bits));
    if (isOneOf("ouxX"))
      return formatOne<unsigned long long>(start + "ll" + kind,
                                           takeArgument(bits) & lowBits(bits));
    if (isOneOf("aAeEfFgG"))
      return formatOne(start + kind, std::bit_cast<double>(takeArgument()));
    if (kind == 'c')
      return formatOne(start + 'c', static_cast<int>(takeArgument(32)));
    if (kind == 'p')
      return formatOne<unsigned long long>("%#llx", takeArgument());
    if (kind != 's')
      refuse("has an unknown conversion");
    return formatOne(start + 's', loadString(context, takeArgument(),
                                             static_cast<size_t>(precision))
                                      .c_str());
  }

  Context &context;
  std::string_view format, rest;
  std::span<const uint64_t> arguments;
  size_t next = 0;
  uint64_t address = 0;
};
} // namespace

/// The format is the call's text, or else at its first argument.
static Action decodePrintf(Form &form) {
  const Signature &signature = form.signature;
  size_t count = signature.inputs.size();
  bool returns = !signature.outputs.empty();
  form.expect(count, returns ? 1 : 0);
  bool isInMemory = signature.text.empty() && count > 0;
  return [=, format = signature.text](Context &context, Operands operands) {
    std::vector<uint64_t> words(count);
    for (int64_t i = 0; uint64_t &word : words)
      word = operands.in[i++];
    std::span<const uint64_t> arguments = words;
    std::string text =
        isInMemory ? Formatter(context, loadString(context, arguments[0]),
                               arguments.subspan(1))
                         .run()
                   : Formatter(context, format, arguments).run();
    context.print(text);
    if (returns)
      operands.out[0] = text.size();
  };
}

/// Returns a number as C++ streams print it.
static std::string formatElement(ElementType type, uint64_t bits) {
  const ElementInfo &info = getInfo(type);
  if (info.kind == NumberKind::Float)
    return formatOne("%g", decode(type, bits));
  if (type == ElementType::I8)
    return {static_cast<char>(bits)};
  return type == ElementType::U64 ? std::to_string(bits)
                                  : std::to_string(signExtend(bits, info.bits));
}

namespace {
/// A memref that is passed by the address of its descriptor.
struct PrintedMemRef {
  PrintedMemRef(Context &context, ElementType type, Operands operands)
      : context(context), type(type) {
    constexpr uint64_t maxRank = 64;
    uint64_t rank = operands.in[0];
    if (rank > maxRank)
      context.halt(Check::Bounds, context.who(), " prints a memref of rank ",
                   static_cast<int64_t>(rank));
    auto getField = [&](uint64_t index) {
      return static_cast<int64_t>(
          loadLittle(context, operands.in[1] + (8 * index), 8));
    };
    base = getField(1);
    offset = getField(2);
    for (uint64_t dim = 0; dim < rank; ++dim) {
      sizes.push_back(getField(3 + dim));
      strides.push_back(getField(3 + rank + dim));
    }
  }

  std::string describe() const {
    return concat("Unranked Memref base@ = ",
                  formatOne<unsigned long long>("%#llx", base),
                  " rank = ", sizes.size(), " offset = ", offset, " sizes = [",
                  join(sizes, ", "), "] strides = [", join(strides, ", "), "]");
  }

  void addElements(std::string &text, size_t dim, uint64_t position) const {
    context.charge(1);
    if (dim == sizes.size()) {
      size_t bytes = getInfo(type).bits / 8;
      text += formatElement(
          type, loadLittle(context, base + (position * bytes), bytes));
      return;
    }
    text += '[';
    for (int64_t i = 0; i < sizes[dim]; ++i, position += strides[dim]) {
      if (i > 0)
        text += (dim + 1 < sizes.size() ? ", \n" : ", ") +
                std::string(dim + 1, ' ');
      addElements(text, dim + 1, position);
    }
    text += ']';
  }

  Context &context;
  ElementType type;
  uint64_t base;
  int64_t offset;
  std::vector<int64_t> sizes, strides;
};
} // namespace

/// `format` takes the context and the operands, and returns the text.
template <typename Format>
static Decoder prints(size_t inputs, Format format) {
  return [inputs, format](Form &form) -> Action {
    form.expect(inputs, 0);
    return [format](Context &context, Operands operands) {
      context.print(format(context, operands));
    };
  };
}

static void addTypedPrinting(FunctionDecoders &functions,
                             const std::string &suffix, ElementType type) {
  functions["printMemref" + suffix] =
      prints(2, [type](Context &context, Operands operands) {
        PrintedMemRef memref(context, type, operands);
        std::string data;
        memref.addElements(data, 0, memref.offset);
        return concat(memref.describe(), " data = \n",
                      memref.sizes.empty() ? "[" + data + "]" : data, "\n");
      });
  functions["printMemrefShape" + suffix] =
      prints(2, [type](Context &context, Operands operands) {
        return PrintedMemRef(context, type, operands).describe() + "\n";
      });
  if (getInfo(type).kind == NumberKind::Float || getInfo(type).bits == 64)
    functions[type == ElementType::U64 ? "printU64" : "print" + suffix] =
        prints(1, [type](Context &, Operands operands) {
          return formatElement(type, operands.in[0]);
        });
}

void mgpu::rt::addPrinting(FunctionDecoders &functions) {
  using enum ElementType;
  functions["printf"] = decodePrintf;
  functions["vprintf"] = [](Form &form) -> Action {
    form.expect(2, 1);
    return [](Context &context, Operands operands) {
      std::string format = loadString(context, operands.in[0]);
      context.print(Formatter(context, format, operands.in[1]).run());
      operands.out[0] = 0;
    };
  };
  for (auto [suffix, type] : {std::pair{"I8", I8},
                              {"I16", I16},
                              {"I32", I32},
                              {"I64", I64},
                              {"Ind", U64},
                              {"F16", F16},
                              {"BF16", BF16},
                              {"F32", F32},
                              {"F64", F64}})
    addTypedPrinting(functions, suffix, type);
  for (std::pair<const char *, const char *> mark :
       {std::pair{"printOpen", "( "},
        {"printClose", " )"},
        {"printComma", ", "},
        {"printNewline", "\n"}})
    functions[mark.first] =
        prints(0, [mark](Context &, Operands) { return mark.second; });
  functions["printString"] = prints(1, [](Context &context, Operands operands) {
    return loadString(context, operands.in[0]);
  });
}
