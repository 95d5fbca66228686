//===- Npy.cpp - NumPy's file format, versions 1 to 3 ---------------------===//

#include "mgpu/Interpreter/Arrays.h"

#include "Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

using namespace llvm;
using namespace mgpu;

static constexpr StringLiteral magic = "\x93NUMPY";

/// Returns the dtype that NumPy saves for `type`, without its byte order.
static std::string getDtype(rt::ElementType type) {
  const rt::ElementInfo &info = rt::getInfo(type);
  static constexpr std::array<char, 4> kinds = {'b', 'i', 'u', 'f'};
  bool isUntyped = info.bits < 8 || type == rt::ElementType::BF16 ||
                   (info.kind == rt::NumberKind::Float && info.bits == 8);
  return (isUntyped ? 'V' : kinds[static_cast<size_t>(info.kind)]) +
         std::to_string(info.itemBytes());
}

/// Returns "float32" for "f4".
static std::string describeDtype(StringRef dtype) {
  unsigned bytes = 0;
  if (dtype.size() < 2 || dtype.drop_front().getAsInteger(10, bytes))
    return ("dtype '" + dtype + "'").str();
  switch (dtype.front()) {
  case 'b':
    return "bool";
  case 'i':
    return formatv("int{0}", bytes * 8);
  case 'u':
    return formatv("uint{0}", bytes * 8);
  case 'f':
    return formatv("float{0}", bytes * 8);
  case 'V':
    return formatv("untyped {0}-byte items", bytes);
  default:
    return ("dtype '" + dtype + "'").str();
  }
}

namespace {
struct Header {
  std::optional<StringRef> descr;
  std::optional<bool> fortranOrder;
  std::optional<rt::Shape> shape;
};

/// Reads the Python dictionary that describes the array.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : text(text) {}

  std::optional<Header> parse() {
    if (!take("{"))
      return std::nullopt;
    while (!take("}")) {
      std::optional<StringRef> key = takeString();
      if (!key || !take(":") || !takeValue(*key))
        return std::nullopt;
      take(",");
    }
    return header;
  }

private:
  bool take(StringRef token) {
    text = text.ltrim();
    return text.consume_front(token);
  }

  std::optional<StringRef> takeString() {
    for (StringRef quote : {"'", "\""}) {
      if (take(quote) && text.contains(quote)) {
        auto [string, rest] = text.split(quote);
        text = rest;
        return string;
      }
    }
    return std::nullopt;
  }

  std::optional<rt::Shape> takeShape() {
    if (!take("("))
      return std::nullopt;
    rt::Shape shape;
    while (!take(")")) {
      if (text.consumeInteger(10, shape.emplace_back()))
        return std::nullopt;
      // Python 2 wrote a long integer as 3L.
      take("L");
      take(",");
    }
    return shape;
  }

  bool takeValue(StringRef key) {
    if (key == "descr") {
      header.descr = takeString();
      return header.descr.has_value();
    }
    if (key == "shape") {
      header.shape = takeShape();
      return header.shape.has_value();
    }
    header.fortranOrder = take("True");
    return key == "fortran_order" && (*header.fortranOrder || take("False"));
  }

  StringRef text;
  Header header;
};
} // namespace

static std::string readUpTo(std::istream &stream, size_t size) {
  std::string bytes(size, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(size));
  bytes.resize(stream.gcount());
  return bytes;
}

static Expected<std::string> readHeaderText(std::istream &stream) {
  std::string start = readUpTo(stream, magic.size() + 2);
  if (StringRef(start).starts_with("PK"))
    return makeError("this is a .npz archive; save one array with numpy.save");
  if (!StringRef(start).starts_with(magic))
    return makeError(start.empty() ? "the file is empty"
                                   : "this is not a .npy file");
  int version = start.size() > magic.size()
                    ? static_cast<uint8_t>(start[magic.size()])
                    : 1;
  if (version < 1 || version > 3)
    return makeError("version {0} of the .npy format is not known", version);
  std::string length = readUpTo(stream, version == 1 ? 2 : 4);
  length.resize(4);
  uint32_t size = support::endian::read32le(length.data());
  constexpr uint32_t maxHeaderBytes = 1 << 20;
  if (size > maxHeaderBytes)
    return makeError("the header claims to be {0} bytes long", size);
  std::string text = readUpTo(stream, size);
  if (!stream)
    return makeError("the file is truncated inside its header");
  return text;
}

static Expected<rt::Array> toRowMajor(const rt::Array &byColumn) {
  Expected<rt::Array> byRow = allocateArray(byColumn.type, byColumn.shape);
  if (!byRow)
    return byRow;
  const rt::Shape &shape = byColumn.shape;
  int64_t itemBytes = rt::getInfo(byColumn.type).itemBytes();
  rt::Shape strides(shape.size(), itemBytes);
  for (size_t dim = 1; dim < shape.size(); ++dim)
    strides[dim] = strides[dim - 1] * shape[dim - 1];
  rt::Shape indices(shape.size());
  const std::byte *source = byColumn.data.get();
  for (int64_t item = 0, size = byRow->size(); item < size; ++item) {
    std::copy_n(source, itemBytes, byRow->data.get() + (item * itemBytes));
    for (size_t dim = shape.size(); dim-- > 0;) {
      if (++indices[dim] < shape[dim]) {
        source += strides[dim];
        break;
      }
      source -= (shape[dim] - 1) * strides[dim];
      indices[dim] = 0;
    }
  }
  return byRow;
}

static Expected<rt::Array> readData(std::istream &stream, rt::ElementType type,
                                    const rt::Shape &shape) {
  Expected<rt::Array> array = allocateArray(type, shape);
  if (!array)
    return array;
  int64_t bytes = array->byteSize();
  stream.read(reinterpret_cast<char *>(array->data.get()), bytes);
  if (stream.gcount() != bytes)
    return makeError("the file is truncated: {0} takes {1} bytes, found {2}",
                     describe(shape, type), bytes, stream.gcount());
  if (stream.peek() != std::istream::traits_type::eof())
    return makeError("the file goes on after the {0} bytes that {1} takes",
                     bytes, describe(shape, type));
  return array;
}

static std::optional<rt::ElementType> findElementType(StringRef dtype) {
  using enum rt::ElementType;
  for (rt::ElementType type : {I1, I8, I16, I32, I64, U8, U16, U32, U64,
                               F8E4M3FN, F16, BF16, F32, F64})
    if (getDtype(type) == dtype)
      return type;
  return dtype == "f1" ? std::optional(F8E5M2) : std::nullopt;
}

Expected<rt::Array> mgpu::readNpy(std::istream &stream,
                                  std::optional<rt::ElementType> wanted,
                                  bool withValues) {
  Expected<std::string> text = readHeaderText(stream);
  if (!text)
    return text.takeError();
  std::optional<Header> header = HeaderParser(*text).parse();
  if (!header || !header->descr || !header->fortranOrder || !header->shape)
    return makeError("the header does not describe a plain array");

  StringRef dtype = header->descr->ltrim("<>|=");
  if (!wanted)
    wanted = findElementType(dtype);
  if (!wanted)
    return makeError("the file holds {0}, which a program cannot take",
                     describeDtype(dtype));
  rt::ElementType type = *wanted;
  // ml_dtypes saves this one type as a float of one byte.
  bool isTyped8BitFloat = type == rt::ElementType::F8E5M2 && dtype == "f1";
  if (dtype != getDtype(type) && !isTyped8BitFloat)
    return makeError("the file holds {0}, but {1} needs {2}",
                     describeDtype(dtype), rt::getInfo(type).name,
                     describeDtype(getDtype(type)));
  if (!rt::countElements(*header->shape))
    return makeError("the header gives the impossible shape {0}",
                     describe(*header->shape, type));
  if (!withValues)
    return rt::Array{type, *header->shape, nullptr};

  Expected<rt::Array> array = readData(stream, type, *header->shape);
  if (!array)
    return array;
  if (header->descr->starts_with(">")) {
    int itemBytes = rt::getInfo(type).itemBytes();
    std::byte *end = array->data.get() + array->byteSize();
    for (std::byte *item = array->data.get(); item != end; item += itemBytes)
      std::reverse(item, item + itemBytes);
  }
  return *header->fortranOrder ? toRowMajor(*array) : std::move(array);
}

void mgpu::writeNpy(const rt::Array &array, raw_ostream &stream) {
  std::string dtype = getDtype(array.type);
  bool hasOrder = dtype[0] != 'V' && dtype[1] != '1';
  std::string header = std::string("{'descr': '") + (hasOrder ? "<" : "|") +
                       dtype + "', 'fortran_order': False, 'shape': (";
  for (int64_t size : array.shape)
    header += std::to_string(size) + ", ";
  header += "), }";
  // The data starts at a multiple of 64 bytes.
  size_t prefixBytes = magic.size() + 4;
  header.resize(alignTo(prefixBytes + header.size() + 1, 64) - prefixBytes,
                ' ');
  header.back() = '\n';
  stream << magic << '\1' << '\0' << static_cast<char>(header.size() & 0xFF)
         << static_cast<char>(header.size() >> 8) << header;
  stream.write(reinterpret_cast<const char *>(array.data.get()),
               array.byteSize());
}
