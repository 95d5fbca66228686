//===- Terms.cpp - Looks terms up in their table --------------------------===//

#include "Support/Terms.h"

#include <algorithm>
#include <array>

using namespace mgpu::rt;

namespace {
struct TermRow {
  using Cell = std::optional<std::string_view>;

  constexpr Cell find(Language language) const {
    switch (language) {
    case Language::Mgpu:
      return mgpu ? mgpu : any;
    case Language::Nvgpu:
      return nvgpu ? nvgpu : find(Language::Nvvm);
    case Language::Nvvm:
      return nvvm ? nvvm : find(Language::Ptx);
    case Language::Ptx:
      return ptx ? ptx : any;
    case Language::Pallas:
      return pallas ? pallas : find(Language::Ptx);
    case Language::PallasTpu:
      return tpu ? tpu : find(Language::Pallas);
    }
    __builtin_unreachable();
  }

  constexpr Cell find(Language language, Caller caller) const {
    if (block && caller == Caller::PythonBlock)
      return block;
    return python && caller != Caller::Command ? python : find(language);
  }

  Cell any = {}, mgpu = {}, nvgpu = {}, nvvm = {}, ptx = {}, pallas = {},
       tpu = {}, python = {}, block = {};
};
} // namespace

static constexpr std::array termRows = {
#define MGPU_TERM(name, ...) TermRow{__VA_ARGS__},
#include "mgpu/Runtime/Terms.def"
};

// Every other language comes down to PTX.
static_assert(std::ranges::all_of(termRows,
                                  [](const TermRow &row) {
                                    TermRow::Cell ptx = row.find(Language::Ptx);
                                    return row.find(Language::Mgpu) && ptx &&
                                           ptx->find("mgpu.") == ptx->npos;
                                  }),
              "a term needs words for the mgpu dialect, and others for PTX");

std::optional<Term> mgpu::rt::findTerm(int64_t number) {
  if (number < 0 || number >= std::ssize(termRows))
    return std::nullopt;
  return static_cast<Term>(number);
}

std::optional<Term> mgpu::rt::findTermOfOp(std::string_view name) {
  const auto *row = std::ranges::find_if(termRows, [&](const TermRow &row) {
    return row.find(Language::Mgpu) == name;
  });
  return findTerm(row - termRows.begin());
}

std::string mgpu::rt::spell(Term term, Language language, Caller caller,
                            std::span<const std::string> arguments) {
  std::string_view words =
      termRows[static_cast<size_t>(term)].find(language, caller).value_or("");
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] != '$' || i + 1 == words.size())
      text += words[i];
    else if (size_t index = words[++i] - '0'; index < arguments.size())
      text += arguments[index];
  }
  return text;
}
