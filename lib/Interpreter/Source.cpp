//===- Source.cpp - Gets a user's file safely through MLIR ----------------===//

#include "mgpu/Interpreter/Source.h"

#include "Environment.h"
#include "Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/ConvertUTF.h"

#include <csignal>
#include <pthread.h>

using namespace llvm;
using namespace mgpu;

static constexpr StringLiteral utf8Mark = "\xEF\xBB\xBF";

static bool isUtf16(StringRef bytes) {
  return bytes.size() % 2 == 0 &&
         hasUTF16ByteOrderMark({bytes.data(), bytes.size()});
}

std::string mgpu::decodeText(StringRef bytes) {
  std::string text;
  if (isUtf16(bytes) &&
      convertUTF16ToUTF8String(ArrayRef(bytes.data(), bytes.size()), text))
    return text;
  bytes.consume_front(utf8Mark);
  return bytes.str();
}

namespace {
/// Follows how deep the trees are that MLIR builds from a text. A bracket is a
/// level, and so is an operator of an affine expression. An alias is as deep as
/// its definition.
class NestingScanner {
public:
  explicit NestingScanner(StringRef text) : rest(text) {}

  /// Returns where the depth first exceeds `limit`, or null.
  const char *findExcess(int64_t limit) {
    while (!rest.empty()) {
      StringRef token = takeToken();
      int64_t reached = follow(token);
      if (reached > limit)
        return token.data();
      if (defined)
        *defined = std::max(*defined, reached);
      if (!isSpace(token.front()))
        previous = token;
    }
    return nullptr;
  }

private:
  struct Bracket {
    char opener;
    /// That of an item which has no operator.
    int64_t depth;
  };

  static bool isInName(char c) {
    return isAlnum(c) || c == '_' || c == '$' || c == '.';
  }

  StringRef takeToken() {
    size_t size = 1;
    if (rest.starts_with("//")) {
      size = rest.find_first_of("\r\n");
    } else if (rest.front() == '"') {
      while (size < rest.size() && rest[size] != '"')
        size += rest[size] == '\\' ? 2 : 1;
      ++size;
    } else if (rest.starts_with("->") || rest.starts_with("<=")) {
      size = 2;
    } else if (isDigit(rest.front())) {
      size = rest.find_if_not(isDigit);
    } else if (isInName(rest.front()) || rest.front() == '#' ||
               rest.front() == '!') {
      size = rest.find_if_not(isInName, 1);
    }
    StringRef token = rest.take_front(size);
    rest = rest.substr(size);
    return token;
  }

  bool isInside(StringRef openers) const {
    return !open.empty() && openers.contains(open.back().opener);
  }

  /// Returns the depth that `token` reaches.
  int64_t follow(StringRef token) {
    static constexpr std::array<StringRef, 6> operators = {
        "+", "-", "*", "mod", "floordiv", "ceildiv"};
    char first = token.front();
    if (first == '#' || first == '!') {
      if (!open.empty() || !rest.ltrim().starts_with("="))
        return depth + aliases.lookup(token);
      defined = &aliases[token];
    } else if (first == '\n' && open.empty() && previous != "=") {
      defined = nullptr;
    } else if (token.size() == 1 && StringRef("([{<").contains(first)) {
      open.push_back({first, ++depth});
    } else if (size_t kind = StringRef(")]}>").find(first);
               kind != StringRef::npos) {
      if (isInside(StringRef("([{<").substr(kind, 1)))
        depth = open.pop_back_val().depth - 1;
    } else if (first == ',' && !open.empty()) {
      depth = open.back().depth;
    } else if (isInside("([") && is_contained(operators, token)) {
      ++depth;
    }
    return depth;
  }

  StringRef rest;
  StringRef previous;
  int64_t depth = 0;
  SmallVector<Bracket> open;
  StringMap<int64_t> aliases;
  /// The depth of the alias whose definition is being read.
  int64_t *defined = nullptr;
};
} // namespace

Expected<std::unique_ptr<MemoryBuffer>>
mgpu::prepareSource(std::unique_ptr<MemoryBuffer> source) {
  constexpr StringLiteral bytecodeMagic = "ML\xEFR";
  StringRef text = source->getBuffer();
  if (text.starts_with(bytecodeMagic))
    return source;
  if (text.starts_with(utf8Mark) || isUtf16(text))
    source = MemoryBuffer::getMemBufferCopy(decodeText(text),
                                            source->getBufferIdentifier());
  // The parser of PTX has a limit of its own.
  if (SourceFormat format = getFormat(*source);
      format == SourceFormat::Ptx || format == SourceFormat::LlvmBitcode)
    return source;
  Expected<int64_t> limit = readNestingLimit();
  if (!limit)
    return limit.takeError();
  text = source->getBuffer();
  const char *excess = NestingScanner(text).findExcess(*limit);
  if (!excess)
    return source;
  size_t line = text.take_front(excess - text.data()).count('\n') + 1;
  return makeError("{0}:{1}: {2}", source->getBufferIdentifier(), line,
                   describeNestingLimit(*limit));
}

void mgpu::runOnDeepStack(function_ref<void()> work) {
  constexpr size_t baseBytes = 16 << 20, bytesPerLevel = 16 << 10;
  size_t levels = expectedToOptional(readNestingLimit()).value_or(0);
  // llvm::thread would end the process if the host refused the thread.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, baseBytes + (levels * bytesPerLevel));
  auto start = [](void *given) -> void * {
    (*static_cast<function_ref<void()> *>(given))();
    return nullptr;
  };
  pthread_t thread;
  int error = pthread_create(&thread, &attributes, start, &work);
  pthread_attr_destroy(&attributes);
  if (error != 0)
    return work();
  // A signal handler still interrupts the work, and does not run beside it.
  sigset_t all, blocked;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &blocked);
  pthread_join(thread, nullptr);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
}
