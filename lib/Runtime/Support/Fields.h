//===- Fields.h - The parts of a message that are data ----------*- C++ -*-===//
//
// A message is a string, so that `concat` can build it from any parts. Where it
// names a term, an agent or a buffer, the string holds a field and no words.
// Spelling.cpp replaces the fields. Until then, never cut or search a message.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_FIELDS_H
#define MGPU_LIB_RUNTIME_SUPPORT_FIELDS_H

#include "mgpu/Runtime/Vocabulary.h"

#include <iosfwd>

namespace mgpu::rt {

struct MessageField {
  enum class Type : uint8_t {
    /// Words between fields.
    Words,
    /// `numbers` has the term, and `texts` its arguments.
    Term,
    /// The name that the IR has for an op.
    Op,
    /// Text that the program supplies, such as that of an assertion.
    Quotation,
    /// `numbers` has the members of a `Finding::Agent`, and `texts` its name.
    Agent,
    /// A buffer's name, without quotes.
    Buffer,
    /// That, and the start and end of a box in each dimension.
    Elements,
    /// The name of barriers, and a slot if they have several.
    Barrier,
    /// The name of a buffer, and the byte at which it holds a barrier.
    BarrierAtByte,
    /// The same without quotes.
    BufferAtByte,
  };

  /// Returns what stands for it in a message.
  std::string encode() const;

  Type type;
  std::vector<std::string> texts;
  std::vector<int64_t> numbers = {};
};

/// Whatever is not a well-formed field counts as words.
std::vector<MessageField> splitIntoFields(std::string_view message);

std::ostream &operator<<(std::ostream &stream, const MessageField &field);
std::ostream &operator<<(std::ostream &stream, Term term);

inline MessageField nameOp(std::string_view name) {
  return {MessageField::Type::Op, {std::string(name)}};
}

inline MessageField quoteProgram(std::string_view text) {
  return {MessageField::Type::Quotation, {std::string(text)}};
}

/// In a message it is a field, and so becomes a subject of the finding.
class BufferName : public std::string {
public:
  using std::string::string;
  BufferName(std::string name) : std::string(std::move(name)) {}
  /// Names the barrier at a byte of a buffer that has no slots: "smem+8".
  BufferName(const std::string &whole, int64_t byte);

  /// `last` is inclusive. It reads "'a'[1, 0:64]".
  MessageField nameElements(std::span<const int64_t> first,
                            std::span<const int64_t> last) const;
  /// It reads "'full'[1]", or "'full'" without a slot.
  MessageField nameBarrier(std::optional<int64_t> slot) const;

  friend std::ostream &operator<<(std::ostream &stream, const BufferName &name);

private:
  size_t wholeSize = 0;
  std::optional<int64_t> byte;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_FIELDS_H
