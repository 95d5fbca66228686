//===- Fields.cpp - The parts of a message that are data ------------------===//
//
// A field is a NUL, its type, "#N," for each number, "$SIZE,BYTES" for each
// text, and a semicolon. Names reach the runtime as C strings, so none of them
// can pass for a field.
//
//===----------------------------------------------------------------------===//

#include "Support/Fields.h"

#include "Support/AgentId.h"
#include "Support/Text.h"

#include <charconv>

using namespace mgpu::rt;

std::string MessageField::encode() const {
  if (type == Type::Words)
    return texts.front();
  std::string code = {'\0', static_cast<char>('A' + static_cast<int>(type))};
  for (int64_t number : numbers)
    code.append("#").append(std::to_string(number)).append(",");
  for (const std::string &text : texts)
    code.append("$").append(std::to_string(text.size())).append(",") += text;
  return code + ";";
}

static std::optional<int64_t> takeFieldNumber(std::string_view &rest) {
  int64_t number = 0;
  const char *end = rest.data() + rest.size();
  auto [next, error] = std::from_chars(rest.data() + 1, end, number);
  if (error != std::errc() || next == end || *next != ',')
    return std::nullopt;
  rest = {next + 1, end};
  return number;
}

static bool isWellFormed(const MessageField &field) {
  size_t count = field.numbers.size();
  if (field.type == MessageField::Type::Term)
    return count == 1;
  if (field.texts.size() != 1)
    return false;
  switch (field.type) {
  case MessageField::Type::Agent:
    return count == 7;
  case MessageField::Type::Elements:
    return count % 2 == 0;
  case MessageField::Type::BarrierAtByte:
  case MessageField::Type::BufferAtByte:
    return count == 1;
  default:
    return field.type <= MessageField::Type::BufferAtByte;
  }
}

/// `message` starts with a NUL. It loses the field there, if that is one.
static std::optional<MessageField> takeField(std::string_view &message) {
  if (message.size() < 2)
    return std::nullopt;
  MessageField field{static_cast<MessageField::Type>(message[1] - 'A'), {}};
  std::string_view rest = message.substr(2);
  while (rest.starts_with('#') || rest.starts_with('$')) {
    bool isText = rest.starts_with('$');
    std::optional<int64_t> number = takeFieldNumber(rest);
    if (!number || (isText && static_cast<size_t>(*number) > rest.size()))
      return std::nullopt;
    if (isText) {
      field.texts.emplace_back(rest.substr(0, *number));
      rest.remove_prefix(*number);
    } else {
      field.numbers.push_back(*number);
    }
  }
  if (!rest.starts_with(';') || !isWellFormed(field))
    return std::nullopt;
  message = rest.substr(1);
  return field;
}

std::vector<MessageField> mgpu::rt::splitIntoFields(std::string_view message) {
  std::vector<MessageField> fields;
  while (!message.empty()) {
    if (std::optional<MessageField> field =
            message.front() == '\0' ? takeField(message) : std::nullopt) {
      fields.push_back(std::move(*field));
      continue;
    }
    std::string_view words = message.substr(0, message.find('\0', 1));
    fields.push_back({MessageField::Type::Words, {std::string(words)}});
    message.remove_prefix(words.size());
  }
  return fields;
}

std::ostream &mgpu::rt::operator<<(std::ostream &stream,
                                   const MessageField &field) {
  return stream << field.encode();
}

std::ostream &mgpu::rt::operator<<(std::ostream &stream, Term name) {
  return stream << term(name);
}

BufferName::BufferName(const std::string &whole, int64_t byte)
    : std::string(whole + "+" + std::to_string(byte)), wholeSize(whole.size()),
      byte(byte) {}

MessageField BufferName::nameElements(std::span<const int64_t> first,
                                      std::span<const int64_t> last) const {
  MessageField field{MessageField::Type::Elements, {*this}};
  for (size_t dim = 0; dim < first.size(); ++dim)
    field.numbers.insert(field.numbers.end(), {first[dim], last[dim] + 1});
  return field;
}

MessageField BufferName::nameBarrier(std::optional<int64_t> slot) const {
  if (byte)
    return {MessageField::Type::BarrierAtByte, {substr(0, wholeSize)}, {*byte}};
  MessageField field{MessageField::Type::Barrier, {*this}};
  if (slot)
    field.numbers = {*slot};
  return field;
}

namespace mgpu::rt {
std::ostream &operator<<(std::ostream &stream, const BufferName &name) {
  if (!name.byte)
    return stream << MessageField{MessageField::Type::Buffer, {name}};
  return stream << MessageField{MessageField::Type::BufferAtByte,
                                {name.substr(0, name.wholeSize)},
                                {*name.byte}};
}
} // namespace mgpu::rt

static MessageField toField(const AgentId &agent, std::string name) {
  return {MessageField::Type::Agent,
          {std::move(name)},
          {agent.device, agent.block[0], agent.block[1], agent.block[2],
           agent.warpgroup, agent.warp, agent.lane}};
}

static std::string nameWithinBlock(const AgentId &agent) {
  return concat(term(Term::Warpgroup, agent.warpgroup),
                agent.isWarpgroup() ? "" : concat(" warp ", agent.warp),
                agent.isLane() ? concat(" lane ", int{agent.lane}) : "");
}

std::string mgpu::rt::nameBlock(const AgentId &agent) {
  return concat(
      agent.device == noDevice ? "" : concat("device ", agent.device, " "),
      term(Term::Block, agent.block[0], agent.block[1], agent.block[2]));
}

std::string mgpu::rt::nameInBlock(const AgentId &agent) {
  return toField(agent, nameWithinBlock(agent)).encode();
}

std::ostream &mgpu::rt::operator<<(std::ostream &stream, const AgentId &agent) {
  std::string block = nameBlock(agent);
  return stream << toField(
             agent,
             agent.isWarpgroup()
                 ? concat(term(Term::WarpgroupOfBlock, block, agent.warpgroup))
                 : concat(block, " ", nameWithinBlock(agent)));
}
