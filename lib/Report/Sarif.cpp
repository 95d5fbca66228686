//===- Sarif.cpp - Findings as SARIF 2.1.0 --------------------------------===//

#include "Embedded.h"
#include "Writers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"

#include <set>

using namespace llvm;
using namespace mgpu::report;
using mgpu::Sources;

static constexpr StringLiteral rootId = "SRCROOT";

static std::string escapePath(StringRef path) {
  std::string uri;
  for (char byte : path)
    if (isAlnum(byte) || StringRef("/-._~").contains(byte))
      uri += byte;
    else
      uri += "%" + toHex(StringRef(&byte, 1));
  return uri;
}

/// In a message, braces start a placeholder, and "[text](target)" is a link.
static json::Object makeMessage(StringRef text) {
  bool hasLink = text.contains("](");
  std::string escaped;
  for (char byte : text) {
    if (byte == '{' || byte == '}')
      escaped += byte;
    else if (hasLink && StringRef("[]\\").contains(byte))
      escaped += '\\';
    escaped += byte;
  }
  return json::Object{{"text", escaped}};
}

namespace {
class SarifWriter {
public:
  explicit SarifWriter(Sources &sources) : sources(sources) {
    if (!sys::fs::current_path(root) && !root.ends_with("/"))
      root += "/";
  }

  void addFinding(const Finding &finding, ArrayRef<Finding> all);
  void addAdvice(const Location &advice);
  json::Object finish(const Document &document);

private:
  struct Rule {
    std::string id;
    std::set<std::string> kinds;
  };

  std::string shorten(StringRef file) const;
  json::Object makeLocation(const Location &location);
  std::string makeFingerprint(StringRef title, ArrayRef<Location> locations);
  json::Object makeResult(const std::string &rule, const std::string &kind,
                          StringRef text, ArrayRef<Location> locations);

  Sources &sources;
  SmallString<128> root;
  std::vector<Rule> rules;
  StringMap<int> fingerprints;
  json::Array results;
};
} // namespace

/// A path under the working directory becomes relative to it.
std::string SarifWriter::shorten(StringRef file) const {
  SmallString<128> path(file);
  sys::path::remove_dots(path);
  StringRef shortened = path;
  shortened.consume_front(root);
  return shortened.str();
}

json::Object SarifWriter::makeLocation(const Location &location) {
  std::string path = shorten(location.file.value_or(""));
  if (path.empty())
    return {};
  json::Object physical;
  if (sys::path::is_absolute(path))
    physical["artifactLocation"] =
        json::Object{{"uri", "file://" + escapePath(path)}};
  else
    physical["artifactLocation"] =
        json::Object{{"uri", escapePath(path)}, {"uriBaseId", rootId}};
  if (location.line > 0) {
    json::Object region{{"startLine", *location.line}};
    if (location.column > 0) {
      // MLIR and Python count bytes.
      StringRef before = sources.getLine(*location.file, *location.line)
                             .value_or("")
                             .take_front(*location.column - 1);
      region["startColumn"] =
          *location.column -
          count_if(before, [](char byte) { return (byte & 0xC0) == 0x80; });
    }
    physical["region"] = std::move(region);
  }
  return json::Object{{"physicalLocation", std::move(physical)}};
}

/// It rests on the text of the lines, so it outlives edits elsewhere in a file,
/// other inputs, and schedules in which the other op of a race comes first.
std::string SarifWriter::makeFingerprint(StringRef title,
                                         ArrayRef<Location> locations) {
  std::set<std::string> places;
  for (const Location &at : locations) {
    if (!at.file)
      continue;
    std::optional<StringRef> line =
        sources.getLine(*at.file, at.line.value_or(0));
    places.insert(shorten(*at.file) + ":" +
                  (line ? line->trim().str() : itostr(at.line.value_or(0))));
  }
  std::string identity = title.str() + "\n" + join(places, "\n");
  std::string hash =
      toHex(SHA256::hash(arrayRefFromStringRef(identity)), /*LowerCase=*/true)
          .substr(0, 32);
  return hash + ":" + itostr(++fingerprints[hash]);
}

json::Object SarifWriter::makeResult(const std::string &rule,
                                     const std::string &kind, StringRef text,
                                     ArrayRef<Location> locations) {
  size_t index =
      find_if(rules, [&](const Rule &known) { return known.id == rule; }) -
      rules.begin();
  if (index == rules.size())
    rules.push_back({rule});
  rules[index].kinds.insert(kind);
  json::Object result{
      {"ruleId", rule},
      {"ruleIndex", index},
      {"message", makeMessage(text)},
      {"partialFingerprints",
       json::Object{
           {"sourceLines/v1", makeFingerprint(kind + " " + rule, locations)}}}};
  if (json::Object own = makeLocation(locations.front()); !own.empty())
    result["locations"] = json::Array{std::move(own)};
  return result;
}

void SarifWriter::addFinding(const Finding &finding, ArrayRef<Finding> all) {
  // SARIF's own `fixes` must be edits, so the fix is part of the message.
  std::string text = finding.kind + ": " + finding.message;
  if (finding.fix)
    text += "\nFix: " + *finding.fix;
  json::Object result =
      makeResult(finding.rule, finding.kind, text, finding.locations);
  result["level"] = finding.severity;
  result["occurrenceCount"] = finding.count;
  result["properties"] = json::Object{
      {"kind", finding.kind}, {"fix", finding.fix}, {"cause", finding.cause}};

  json::Array related;
  auto relate = [&](const Location &at, StringRef message) {
    json::Object location = makeLocation(at);
    location["id"] = related.size();
    location["message"] = makeMessage(message);
    related.push_back(std::move(location));
  };
  for (const Location &at : drop_begin(finding.locations))
    relate(at, at.message);
  for (const Location &at : finding.explanation)
    relate(at, at.message);
  if (finding.cause >= 0 && finding.cause < std::ssize(all))
    relate(all[*finding.cause].locations.front(),
           "a consequence of this " + all[*finding.cause].formatTitle());
  result["relatedLocations"] = std::move(related);
  results.push_back(std::move(result));
}

void SarifWriter::addAdvice(const Location &advice) {
  json::Object result =
      makeResult(advice.action, "advice", "advice: " + advice.message, advice);
  result["level"] = "note";
  results.push_back(std::move(result));
}

json::Object SarifWriter::finish(const Document &document) {
  json::Array descriptors;
  for (const Rule &rule : rules) {
    std::string title = join(rule.kinds, ", ") + " [" + rule.id + "]";
    std::string help =
        rule.kinds.contains("advice")
            ? "mgpu's docs/advice.md explains this advice."
            : "mgpu's docs/rules.md states the rule " + rule.id + ".";
    descriptors.push_back(json::Object{
        {"id", rule.id},
        {"shortDescription", makeMessage(title)},
        {"help", makeMessage(help)},
        {"properties", json::Object{{"tags", json::Array(rule.kinds)}}}});
  }
  json::Array notifications;
  auto notify = [&](const Location &at, const std::string &text) {
    notifications.push_back(
        json::Object{{"level", "note"},
                     {"message", makeMessage(text)},
                     {"locations", json::Array{makeLocation(at)}}});
    return notifications.back().getAsObject();
  };
  for (const Location &doubt : document.unverified)
    notify(doubt, "not verified: " + doubt.message);
  for (const Location &at : document.assumptions)
    notify(at, "assumes " + at.id + ": " + at.message)
        ->try_emplace("descriptor", json::Object{{"id", at.id}});
  json::Object driver{{"name", "mgpu"},
                      {"version", toolVersion},
                      {"rules", std::move(descriptors)}};
  json::Object invocation{
      {"executionSuccessful",
       document.verdict != mgpu::rt::Verdict::Incomplete},
      {"toolExecutionNotifications", std::move(notifications)}};
  json::Object rootLocation{{"uri", "file://" + escapePath(root)}};
  return json::Object{
      {"tool", json::Object{{"driver", std::move(driver)}}},
      {"invocations", json::Array{std::move(invocation)}},
      {"originalUriBaseIds", json::Object{{rootId, std::move(rootLocation)}}},
      {"columnKind", "unicodeCodePoints"},
      {"properties",
       json::Object{{"verdict", toText(mgpu::rt::getName(document.verdict))},
                    {"summary", document.summary}}},
      {"results", std::move(results)}};
}

std::string mgpu::report::formatSarif(const Document &document,
                                      Sources &sources) {
  SarifWriter writer(sources);
  for (const Finding &finding : document.findings)
    writer.addFinding(finding, document.findings);
  if (document.advice)
    for (const Location &advice : *document.advice)
      writer.addAdvice(advice);
  json::Value log = json::Object{
      {"$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/"
                  "schemas/sarif-schema-2.1.0.json"},
      {"version", "2.1.0"},
      {"runs", json::Array{writer.finish(document)}}};
  return formatv("{0:2}\n", log);
}
