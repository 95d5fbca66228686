//===- Spelling.cpp - Puts the user's words for a message's fields --------===//

#include "Support/Terms.h"
#include "Support/Text.h"

#include <algorithm>

using namespace mgpu::rt;

namespace {
/// What one message names.
struct Mentions {
  std::vector<Subject> subjects;
  /// The first agent, and the first subject with its box.
  Finding::Access access;
  std::string raceFix;
};

class Speller {
public:
  /// `sites` are the ops that the messages are about, the main one first.
  Speller(const Vocabulary &vocabulary, std::span<const Site> sites)
      : vocabulary(vocabulary), sites(sites),
        language(vocabulary.getLanguage ? vocabulary.getLanguage(sites)
                                        : Language::Mgpu) {}

  /// `site` is the op that this one is about.
  std::string spell(std::string_view message, Site site);

  /// Those of the latest message.
  Mentions mentions;

private:
  std::string spellAll(std::string_view message);
  std::string spellField(const MessageField &field);
  std::string spellTerm(const MessageField &field);
  std::string spellAgent(const MessageField &field);
  std::string spellElements(const MessageField &field);
  std::string spellAtByte(const MessageField &field);

  std::string mention(Subject::Kind kind, const std::string &name,
                      std::span<const int64_t> box = {});
  const Vocabulary::Part *findPart(const std::string &whole,
                                   int64_t byte) const;
  const Vocabulary::Alias *findAlias(const std::string &name,
                                     size_t rank) const;

  const Vocabulary &vocabulary;
  std::span<const Site> sites;
  Language language;
  Site current = noSite;
};
} // namespace

std::string Speller::spell(std::string_view message, Site site) {
  mentions = {};
  current = site;
  return spellAll(message);
}

std::string Speller::spellAll(std::string_view message) {
  std::string text;
  for (const MessageField &field : splitIntoFields(message))
    text += spellField(field);
  return text;
}

std::string Speller::mention(Subject::Kind kind, const std::string &name,
                             std::span<const int64_t> box) {
  mentions.subjects.push_back({kind, name});
  if (mentions.access.subject.empty() && kind != Subject::Kind::Text) {
    mentions.access.subject = name;
    for (size_t i = 0; i < box.size(); i += 2)
      mentions.access.box.push_back({box[i], box[i + 1]});
  }
  return name;
}

std::string Speller::spellField(const MessageField &field) {
  if (field.type == MessageField::Type::Term)
    return spellTerm(field);
  const std::string &text = field.texts.front();
  switch (field.type) {
  case MessageField::Type::Op:
    if (std::optional<Term> known = findTermOfOp(text))
      return mgpu::rt::spell(*known, language);
    return text;
  case MessageField::Type::Quotation:
    return mention(Subject::Kind::Text, text);
  case MessageField::Type::Agent:
    return spellAgent(field);
  case MessageField::Type::Buffer:
    return mention(Subject::Kind::Buffer, text);
  case MessageField::Type::Elements:
    return spellElements(field);
  case MessageField::Type::Barrier:
    return concat("'", mention(Subject::Kind::Barrier, text), "'",
                  field.numbers.empty() ? ""
                                        : concat("[", field.numbers[0], "]"));
  case MessageField::Type::BarrierAtByte:
  case MessageField::Type::BufferAtByte:
    return spellAtByte(field);
  default:
    return text;
  }
}

std::string Speller::spellTerm(const MessageField &field) {
  std::vector<std::string> arguments;
  arguments.reserve(field.texts.size());
  for (const std::string &text : field.texts)
    arguments.push_back(spellAll(text));
  std::optional<Term> known = findTerm(field.numbers.front());
  return known ? mgpu::rt::spell(*known, language, vocabulary.caller, arguments)
               : field.encode();
}

std::string Speller::spellAgent(const MessageField &field) {
  std::string name = spellAll(field.texts.front());
  auto get = [&](size_t index) {
    int64_t number = field.numbers[index];
    return number < 0 ? std::nullopt : std::optional(number);
  };
  const std::vector<int64_t> &numbers = field.numbers;
  if (!mentions.access.agent)
    mentions.access.agent = {
        name,       get(0), {numbers[1], numbers[2], numbers[3]},
        numbers[4], get(5), get(6)};
  return name;
}

/// Of the parts that have held a byte, returns the one that these ops use.
const Vocabulary::Part *Speller::findPart(const std::string &whole,
                                          int64_t byte) const {
  std::vector<const Vocabulary::Part *> holders;
  for (const Vocabulary::Part &part : vocabulary.parts)
    if (part.whole == whole && part.offset <= byte &&
        byte - part.offset < part.bytes)
      holders.push_back(&part);
  if (holders.size() < 2)
    return holders.empty() ? nullptr : holders.front();
  std::vector<Site> users = {current};
  users.insert(users.end(), sites.begin(), sites.end());
  for (Site site : users)
    for (const Vocabulary::Part *part : holders)
      for (const std::string &place : part->places)
        if (site != noSite && vocabulary.isAt && vocabulary.isAt(site, place))
          return part;
  bool areAlike = std::ranges::all_of(holders, [&](const auto *part) {
    return part->offset == holders[0]->offset &&
           part->bytes == holders[0]->bytes;
  });
  return areAlike ? holders.front() : nullptr;
}

const Vocabulary::Alias *Speller::findAlias(const std::string &name,
                                            size_t rank) const {
  const Vocabulary::Alias *found = nullptr;
  for (const Vocabulary::Alias &alias : vocabulary.aliases) {
    if (alias.name != name || alias.rank != rank || alias.owners.size() > rank)
      continue;
    // Two scopes may use one name for buffers of different kinds.
    if (found && found->owners != alias.owners)
      return nullptr;
    found = &alias;
  }
  return found;
}

static std::string spellRange(std::span<const int64_t> box) {
  return box[1] == box[0] + 1 ? concat(box[0]) : concat(box[0], ":", box[1]);
}

std::string Speller::spellElements(const MessageField &field) {
  const std::string &name = field.texts.front();
  std::span<const int64_t> box = field.numbers;
  if (const auto *part = box.size() == 2 ? findPart(name, box[0]) : nullptr) {
    // Under tiling and swizzle, bytes are no box of elements.
    int64_t start = box[0] - part->offset, end = box[1] - part->offset;
    return concat("'", mention(Subject::Kind::Buffer, part->name), "'",
                  start == 0 && end == part->bytes
                      ? ""
                      : concat(" (bytes ", start, ":", end, ")"));
  }
  std::string owners;
  if (const Vocabulary::Alias *alias = findAlias(name, box.size() / 2)) {
    mentions.raceFix = alias->raceFix;
    for (const std::string &owner : alias->owners) {
      owners +=
          concat(owners.empty() ? " on " : " ", owner, " ", spellRange(box));
      box = box.subspan(2);
    }
  }
  std::string text =
      concat("'", mention(Subject::Kind::Buffer, name, box), "'");
  for (size_t i = 0; i < box.size(); i += 2)
    text += concat(i == 0 ? "[" : ", ", spellRange(box.subspan(i)));
  return concat(text, box.empty() ? "" : "]", owners);
}

std::string Speller::spellAtByte(const MessageField &field) {
  constexpr int64_t slotBytes = 8;
  const std::string &whole = field.texts.front();
  int64_t byte = field.numbers.front();
  const Vocabulary::Part *part = findPart(whole, byte);
  std::string name = part ? part->name : concat(whole, "+", byte);
  mention(Subject::Kind::Barrier, name);
  if (field.type == MessageField::Type::BufferAtByte)
    return name;
  return concat("'", name, "'",
                part && part->bytes > slotBytes
                    ? concat("[", (byte - part->offset) / slotBytes, "]")
                    : "");
}

/// Returns what the op of a finding does, if its check did not say.
static const char *findDefaultAction(Kind kind) {
  switch (kind) {
  case Kind::UninitializedRead:
    return "read";
  case Kind::DataRace:
  case Kind::MissingFence:
  case Kind::OutOfBounds:
  case Kind::Misaligned:
  case Kind::Lifetime:
    return "access";
  case Kind::Deadlock:
  case Kind::BarrierPhase:
  case Kind::BarrierMisuse:
    return "synchronisation";
  default:
    return nullptr;
  }
}

/// `named` has what the message and then each note say of their ops.
static void completeAccesses(Finding &finding, Speller &speller,
                             std::vector<Finding::Access> named) {
  if (finding.accesses.empty()) {
    const char *action = findDefaultAction(getInfo(finding.check).kind);
    if (action && named.front().agent)
      finding.accesses.emplace_back(named.front()).action = action;
    return;
  }
  std::vector<bool> isTaken(named.size());
  size_t firstFree = 0;
  for (Finding::Access &access : finding.accesses) {
    size_t own = firstFree;
    while (own < named.size() &&
           (isTaken[own] || named[own].site != access.site))
      ++own;
    if (own < named.size())
      isTaken[own] = true;
    while (firstFree < named.size() && isTaken[firstFree])
      ++firstFree;
    bool hasOwn = own < named.size() && !named[own].subject.empty();
    access.subject = named[hasOwn ? own : 0].subject;
    access.box = named[hasOwn ? own : 0].box;
    access.action = speller.spell(access.action, access.site);
    if (access.agent) {
      speller.spell(access.agent->name, access.site);
      access.agent = speller.mentions.access.agent;
    }
  }
}

/// What is not modelled is the same whoever meets it.
static std::string omitAgents(std::string_view message) {
  std::string kept;
  for (const MessageField &field : splitIntoFields(message))
    kept +=
        field.type == MessageField::Type::Agent ? "an agent" : field.encode();
  return kept;
}

static void spellFinding(Finding &finding, const Vocabulary &vocabulary) {
  std::vector<Site> sites = {finding.site};
  for (const Note &note : finding.notes)
    sites.push_back(note.site);
  Speller speller(vocabulary, sites);
  Kind kind = getInfo(finding.check).kind;
  std::string original = finding.message, raceFix;
  std::vector<Finding::Access> named;
  auto spellAndCollect = [&](std::string &message, Site site) {
    message = speller.spell(message, site);
    Mentions &mentions = speller.mentions;
    for (Subject &subject : mentions.subjects)
      if (std::ranges::count(finding.subjects, subject) == 0)
        finding.subjects.push_back(std::move(subject));
    named.emplace_back(std::move(mentions.access)).site = site;
    if (raceFix.empty())
      raceFix = mentions.raceFix;
  };
  spellAndCollect(finding.message, finding.site);
  for (Note &note : finding.notes)
    spellAndCollect(note.message, note.site);
  if (kind == Kind::Unsupported && finding.subjects.empty())
    finding.subjects = {{Subject::Kind::Text,
                         speller.spell(omitAgents(original), finding.site)}};
  completeAccesses(finding, speller, std::move(named));
  finding.fix = kind == Kind::DataRace && !raceFix.empty()
                    ? raceFix
                    : speller.spell(finding.fix, finding.site);
  for (Note &note : finding.explanation)
    note.message = speller.spell(note.message, note.site);
}

std::string mgpu::rt::spell(std::string_view text, Site site,
                            const Vocabulary &vocabulary) {
  return Speller(vocabulary, {&site, 1}).spell(text, site);
}

void mgpu::rt::spell(Outcome &outcome, const Vocabulary &vocabulary) {
  for (Finding &finding : outcome.findings)
    spellFinding(finding, vocabulary);
  for (Note &doubt : outcome.unverified)
    doubt.message = spell(doubt.message, doubt.site, vocabulary);
  Recording &recording = outcome.recording;
  for (Recording::Track &track : recording.tracks) {
    track.block = spell(track.block, noSite, vocabulary);
    track.name = spell(track.name, noSite, vocabulary);
  }
  for (Recording::Slice &slice : recording.slices)
    slice.name = spell(slice.name, slice.site, vocabulary);
  for (std::string &omission : recording.omissions)
    omission = spell(omission, noSite, vocabulary);
}
