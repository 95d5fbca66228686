//===- Call.cpp - How a run calls its function or kernel ------------------===//

#include "mgpu/Interpreter/Call.h"

#include "Errors.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace mgpu;

/// Returns nothing unless each is from `lowest` to 2^31 - 1.
static std::optional<rt::Shape> parseSizes(StringRef text, char separator,
                                           int64_t lowest = 1) {
  rt::Shape sizes;
  for (StringRef part : split(text, separator)) {
    int32_t size = 0;
    if (part.trim().getAsInteger(10, size) || size < lowest)
      return std::nullopt;
    sizes.push_back(size);
  }
  return sizes;
}

/// Cuts at each semicolon that is not in parentheses.
static SmallVector<StringRef> splitFields(StringRef text) {
  SmallVector<StringRef> fields;
  int depth = 0;
  size_t start = 0;
  for (auto [i, c] : enumerate(text)) {
    depth += (c == '(') - (c == ')');
    if (c == ';' && depth == 0)
      fields.push_back(text.slice(std::exchange(start, i + 1), i).trim());
  }
  fields.push_back(text.substr(start).trim());
  return fields;
}

static Error setMapField(Argument &map, StringRef field) {
  auto [name, value] = field.split('=');
  std::optional<rt::Shape> sizes = parseSizes(value, 'x');
  if ((name == "box" || name == "steps") && sizes)
    (name == "box" ? map.box : map.steps) = *sizes;
  else if (name == "swizzle" && is_contained({"0", "32", "64", "128"}, value))
    map.swizzle = sizes ? static_cast<int>(sizes->front()) : 0;
  else if (name == "fill" && (value == "zero" || value == "nan"))
    map.fillsWithNaN = value == "nan";
  else
    return makeError("a tensor map takes box=SIZES, steps=SIZES, "
                     "swizzle=0|32|64|128 and fill=zero|nan, found '{0}'",
                     field);
  return Error::success();
}

static Expected<Argument>
parseArgument(StringRef text, std::vector<std::string> &names, int depth) {
  constexpr int deepestStruct = 16;
  Argument argument{.input = names.size()};
  StringRef inside = text;
  if (inside.consume_front("struct("))
    argument.kind = Argument::Struct;
  else if (inside.consume_front("tensormap("))
    argument.kind = Argument::TensorMap;
  if (argument.kind == Argument::Plain) {
    names.push_back(text.str());
    return argument;
  }
  if (!inside.consume_back(")"))
    return makeError("'{0}' has no ')' at its end", text);
  if (depth == deepestStruct)
    return makeError("structs nest more than {0} deep", deepestStruct);
  SmallVector<StringRef> fields = splitFields(inside);
  if (argument.kind == Argument::Struct) {
    for (StringRef field : fields)
      if (Error error = parseArgument(field, names, depth + 1)
                            .moveInto(argument.fields.emplace_back()))
        return error;
    return argument;
  }
  names.push_back(fields.front().str());
  for (StringRef field : drop_begin(fields))
    if (Error error = setMapField(argument, field))
      return error;
  if (argument.box.empty())
    return makeError("a tensor map needs its box, as in "
                     "'tensormap(x.npy; box=64x64)'");
  return argument;
}

Error Call::addArgument(StringRef text) {
  Expected<Argument> argument = parseArgument(text, inputNames, 0);
  if (argument)
    arguments.push_back(std::move(*argument));
  return argument.takeError();
}

Expected<bool> Call::set(StringRef setting) {
  auto [name, value] = setting.split('=');
  if (name == "grid" || name == "block" || name == "cluster") {
    std::optional<rt::Shape> sizes = parseSizes(value, ',');
    if (!sizes || sizes->size() > 3)
      return makeError(
          "{0} takes one to three positive numbers, such as 3,1,1, "
          "found '{1}'",
          name, value);
    sizes->resize(3, 1);
    (name == "grid"    ? grid
     : name == "block" ? block
                       : cluster) = {(*sizes)[0], (*sizes)[1], (*sizes)[2]};
  } else if (name == "smem") {
    std::optional<rt::Shape> bytes = parseSizes(value, ',', 0);
    if (!bytes || bytes->size() != 1)
      return makeError("smem takes a number of bytes, found '{0}'", value);
    smem = bytes->front();
  } else if (name == "result") {
    std::optional<rt::ElementType> type = rt::parseElementType(value);
    if (!type)
      return makeError("result takes an element type, such as f32, found '{0}'",
                       value);
    results.push_back(*type);
  } else if (name == "argument") {
    if (Error error = addArgument(value))
      return error;
  } else {
    return false;
  }
  return true;
}
