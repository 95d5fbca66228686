//===- Grammar.cpp - Which targets have an opcode -------------------------===//

#include "mgpu/Ptx/Grammar.h"

#include "Strings.h"
#include <map>
#include <set>

using namespace mgpu::ptx;

namespace {
using WordList = std::vector<std::string_view>;

enum ArchSet : uint8_t {
  Sm80 = 1,
  Sm89 = 2,
  Hopper = 4,
  Sm100 = 8,
  Sm103 = 16,
  Sm120 = 32,
  Sm10x = Sm100 | Sm103,
  Blackwell = Sm10x | Sm120,
  FromSm90 = Hopper | Blackwell,
  FromSm89 = Sm89 | FromSm90,
  All = Sm80 | FromSm89,
};

struct SyntaxLine {
  enum Role : uint8_t { Alternatives, Whole, End };

  Role role;
  std::string_view name;
  int archs;
  std::string_view pattern;
};

struct SyntaxSlot {
  WordList words;
  bool isOptional;
};

/// A form without any `@` or braces.
struct SyntaxRow {
  int archs;
  std::vector<SyntaxSlot> slots = {};
  std::optional<size_t> inputs = {};
};

/// How an opcode differs from a row.
struct Misfit {
  bool isNone() const { return missing.empty() && surplus.empty(); }
  /// Counts the words to change. A wrong word is likelier than a lost one.
  std::pair<size_t, bool> getDistance() const {
    return {std::max(missing.size(), surplus.size()),
            missing.size() != surplus.size()};
  }

  std::vector<const SyntaxSlot *> missing;
  WordList surplus;
};

class Grammar {
public:
  Grammar();

  bool knows(std::string_view word) const;
  Misfit compare(const SyntaxRow &row, const WordList &modifiers) const;

  /// By their first words, which the slots leave out.
  std::map<std::string_view, std::vector<SyntaxRow>> rows;

private:
  void addRows(SyntaxRow row, std::string_view pattern);

  std::set<std::string_view> words;
  /// It starts with the shapes and counts, which are known whatever their size.
  std::set<std::string_view> numberedWords = {"m#n#k#", "m#n#", "x#", "v#",
                                              "#d"};
  /// For each word that must keep its order: among which.
  std::map<std::string_view, std::string_view> families;
};
} // namespace

static constexpr SyntaxLine syntaxLines[] = {
#define MGPU_FORM(targets, pattern) {SyntaxLine::Whole, "", targets, pattern},
#include "mgpu/Ptx/Instructions.def"
#define MGPU_WORDS(name, alternatives)                                         \
  {SyntaxLine::Alternatives, #name, All, alternatives},
#define MGPU_END(name, targets, pattern)                                       \
  {SyntaxLine::End, #name, targets, pattern},
#include "Modifiers.def"
};

static void addAlternatives(std::string_view slot, WordList &words) {
  for (std::string_view word : splitAt(slot, '|')) {
    if (!word.starts_with('$')) {
      words.push_back(word);
      continue;
    }
    for (const SyntaxLine &line : syntaxLines)
      if (line.role == SyntaxLine::Alternatives && line.name == word.substr(1))
        addAlternatives(line.pattern, words);
  }
}

static bool fitsPattern(std::string_view word, std::string_view pattern) {
  size_t number = pattern.find('#');
  if (number == std::string_view::npos)
    return word == pattern;
  size_t end =
      std::min(word.find_first_not_of(decimalDigits, number), word.size());
  return word.starts_with(pattern.substr(0, number)) && end > number &&
         fitsPattern(word.substr(end), pattern.substr(number + 1));
}

Grammar::Grammar() {
  for (const SyntaxLine &line : syntaxLines)
    if (line.role == SyntaxLine::Whole)
      addRows({line.archs}, line.pattern);
  for (std::string_view family : {"$type", "$space", "$layout"}) {
    WordList members;
    addAlternatives(family, members);
    for (std::string_view word : members)
      families[word] = family;
  }
}

/// Adds the rows that go on from `row` as `pattern` says.
void Grammar::addRows(SyntaxRow row, std::string_view pattern) {
  while (!pattern.empty()) {
    size_t end = std::min(pattern.find_first_of(".{}/", 1), pattern.size());
    std::string_view slot = pattern.substr(0, end);
    pattern.remove_prefix(end);
    if (slot == "{")
      addRows(row, pattern.substr(pattern.find('}')));
    if (slot == "{" || slot == "}")
      continue;
    if (slot.starts_with('/')) {
      row.inputs = slot[1] - '0';
      continue;
    }
    slot.remove_prefix(slot.starts_with('.'));
    if (slot.starts_with('@')) {
      for (const SyntaxLine &line : syntaxLines)
        if (line.role == SyntaxLine::End && line.name == slot.substr(1))
          addRows({row.archs & line.archs, row.slots}, line.pattern);
      return;
    }
    SyntaxSlot &added = row.slots.emplace_back(WordList(), slot.ends_with('?'));
    slot.remove_suffix(added.isOptional);
    addAlternatives(slot, added.words);
    for (std::string_view word : added.words)
      (word.find('#') == std::string_view::npos ? words : numberedWords)
          .insert(word);
  }
  WordList names = std::move(row.slots.front().words);
  row.slots.erase(row.slots.begin());
  for (std::string_view name : names)
    rows[name].push_back(row);
}

bool Grammar::knows(std::string_view word) const {
  // The decoders pass over any word for a cache.
  return words.contains(word) || word.starts_with("L1::") ||
         word.starts_with("L2::") ||
         std::ranges::any_of(numberedWords, [&](std::string_view pattern) {
           return fitsPattern(word, pattern);
         });
}

Misfit Grammar::compare(const SyntaxRow &row, const WordList &modifiers) const {
  Misfit misfit{{}, modifiers};
  WordList &rest = misfit.surplus;
  auto getFamily = [&](std::string_view word) {
    auto found = families.find(word);
    return found == families.end() ? word : found->second;
  };
  WordList misplaced;
  for (const SyntaxSlot &slot : row.slots) {
    auto fits = [&](std::string_view word) {
      return std::ranges::any_of(slot.words, [&](std::string_view pattern) {
        return fitsPattern(word, pattern);
      });
    };
    // Only the first word of a family that is left can fill a slot.
    std::string_view family = getFamily(slot.words.front());
    auto word = std::ranges::find_if(rest, [&](std::string_view candidate) {
      return fits(candidate) || getFamily(candidate) == family;
    });
    bool isFilled = word != rest.end() && fits(*word);
    if (!isFilled && slot.isOptional)
      continue;
    if (!isFilled)
      misfit.missing.push_back(&slot);
    if (word == rest.end())
      continue;
    if (!isFilled)
      misplaced.push_back(*word);
    rest.erase(word);
  }
  rest.insert(rest.begin(), misplaced.begin(), misplaced.end());
  return misfit;
}

static std::string describeMisfit(const Misfit &misfit) {
  constexpr size_t mostListed = 6;
  std::string surplus(misfit.surplus.empty() ? "" : misfit.surplus.front());
  if (misfit.missing.empty())
    return surplus.empty() ? "it has the wrong number of operands"
                           : "it cannot have ." + surplus + " here";
  const WordList &words = misfit.missing.front()->words;
  std::string wanted;
  for (size_t i = 0; i < std::min(words.size(), mostListed); ++i)
    wanted.append(i == 0                 ? "."
                  : i + 1 < words.size() ? ", ."
                                         : " or .")
        .append(words[i]);
  std::ranges::replace(wanted, '#', 'N');
  return "it needs " + wanted + (words.size() > mostListed ? ", ..." : "") +
         (surplus.empty() ? "" : " in place of ." + surplus);
}

FormMatch mgpu::ptx::matchForms(const Opcode &opcode, size_t inputs) {
  static const Grammar grammar;
  WordList words = splitAt(opcode.getText(), '.');
  // These stand for parts of operands, which their decoder checks.
  if (opcode.has(Video))
    std::erase_if(words, [](std::string_view word) {
      return word.starts_with("sel") || fitsPattern(word, "neg#");
    });
  auto rows = grammar.rows.find(words.empty() ? "" : words.front());
  FormMatch match;
  match.isKnown = rows != grammar.rows.end() &&
                  std::ranges::all_of(words, [](std::string_view word) {
                    return grammar.knows(word);
                  });
  if (!match.isKnown)
    return match;
  words.erase(words.begin());
  std::optional<Misfit> nearest;
  bool isForm = false;
  for (const SyntaxRow &row : rows->second) {
    Misfit misfit = grammar.compare(row, words);
    if (misfit.isNone() && row.inputs.value_or(inputs) == inputs) {
      match.archs |= row.archs;
      isForm = true;
    }
    if (!nearest || misfit.getDistance() < nearest->getDistance())
      nearest = std::move(misfit);
  }
  // Clusters came with sm_90, in whichever instruction names them.
  if (opcode.has("cluster") || opcode.has("shared::cluster"))
    match.archs &= FromSm90;
  if (!isForm && nearest)
    match.flaw = describeMisfit(*nearest);
  return match;
}
