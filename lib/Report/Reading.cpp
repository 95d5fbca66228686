//===- Reading.cpp - Reports and timelines from JSON ----------------------===//

#include "Writers.h"

using namespace llvm;
using namespace mgpu;
using namespace mgpu::report;

// llvm::json finds these by the namespace of their argument.
namespace mgpu::rt {

static bool fromJSON(const json::Value &value, Subject &out, json::Path path) {
  json::ObjectMapper fields(value, path);
  std::string kind;
  if (!fields || !fields.map("kind", kind) || !fields.map("name", out.name))
    return false;
  // A later release may have more kinds.
  out.kind = findSubjectKind(kind).value_or(Subject::Kind::Text);
  return true;
}

static bool fromJSON(const json::Value &value, Finding::Agent &out,
                     json::Path path) {
  json::ObjectMapper fields(value, path);
  std::vector<int64_t> block;
  if (!fields || !fields.map("block", block))
    return false;
  block.resize(out.block.size());
  copy(block, out.block.begin());
  return fields.map("name", out.name) && fields.map("device", out.device) &&
         fields.map("warpgroup", out.warpgroup) &&
         fields.map("warp", out.warp) && fields.map("lane", out.lane);
}

} // namespace mgpu::rt

namespace mgpu::report {

static bool fromJSON(const json::Value &value, Position &out, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("file", out.file) &&
         fields.map("line", out.line) && fields.map("column", out.column);
}

static bool fromJSON(const json::Value &value, Location &out, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fromJSON(value, static_cast<Position &>(out), path) &&
         fields.map("message", out.message) &&
         fields.mapOptional("callers", out.callers) &&
         fields.mapOptional("action", out.action) &&
         fields.mapOptional("id", out.id);
}

static bool fromJSON(const json::Value &value, Access &out, json::Path path) {
  json::ObjectMapper fields(value, path);
  std::optional<std::string> subject;
  std::vector<std::vector<int64_t>> box;
  if (!fromJSON(value, static_cast<Position &>(out.at), path) ||
      !fields.mapOptional("callers", out.at.callers) ||
      !fields.map("action", out.what.action) ||
      !fields.map("agent", out.what.agent) || !fields.map("subject", subject) ||
      !fields.map("box", box))
    return false;
  out.what.subject = subject.value_or("");
  for (std::vector<int64_t> &range : box) {
    range.resize(2);
    out.what.box.push_back({range[0], range[1]});
  }
  return true;
}

static bool fromJSON(const json::Value &value, Finding &out, json::Path path) {
  json::ObjectMapper fields(value, path);
  if (!fields || !fields.map("locations", out.locations))
    return false;
  if (out.locations.empty()) {
    path.field("locations").report("expected a location");
    return false;
  }
  return fields.map("kind", out.kind) && fields.map("severity", out.severity) &&
         fields.map("rule", out.rule) && fields.map("message", out.message) &&
         fields.map("fix", out.fix) && fields.map("count", out.count) &&
         fields.mapOptional("explanation", out.explanation) &&
         fields.map("cause", out.cause) &&
         fields.mapOptional("check", out.check) &&
         fields.mapOptional("subjects", out.subjects) &&
         fields.mapOptional("accesses", out.accesses);
}

static bool fromJSON(const json::Value &value, Document &out, json::Path path) {
  json::ObjectMapper fields(value, path);
  int64_t version = 0;
  std::string verdict;
  auto refuse = [&](StringRef key, StringLiteral reason) {
    path.field(key).report(reason);
    return false;
  };
  if (!fields || !fields.map("version", version))
    return false;
  if (version != 1)
    return refuse("version", "expected 1");
  if (!fields.map("verdict", verdict) || !fields.map("findings", out.findings))
    return false;
  std::optional<rt::Verdict> known = findVerdict(verdict);
  if (!known)
    return refuse("verdict", "expected a verdict");
  out.verdict = *known;
  for (auto [position, finding] : enumerate(out.findings))
    if (finding.cause && static_cast<uint64_t>(*finding.cause) >= position)
      return refuse("findings", "expected each cause before its consequence");
  return fields.map("summary", out.summary) &&
         fields.map("stopped", out.isStopped) &&
         fields.map("schedules", out.schedules) &&
         fields.map("replay", out.replay) &&
         fields.map("unverified", out.unverified) &&
         fields.mapOptional("assumptions", out.assumptions) &&
         fields.mapOptional("archs", out.archs) &&
         fields.map("advice", out.advice) &&
         fields.map("stopped_by", out.stoppedBy) &&
         fields.map("launches", out.launches) &&
         fields.mapOptional("interrupted", out.isInterrupted);
}

/// Reads an array that has one item for each field.
template <typename... Fields>
static bool readRow(const json::Value &value, json::Path path,
                    Fields &...fields) {
  const json::Array *row = value.getAsArray();
  size_t next = 0;
  return row && row->size() == sizeof...(fields) &&
         (json::fromJSON((*row)[next++], fields, path) && ...);
}

static bool fromJSON(const json::Value &value, Timeline::Track &out,
                     json::Path path) {
  return readRow(value, path, out.block, out.name);
}

static bool fromJSON(const json::Value &value, Timeline::Slice &out,
                     json::Path path) {
  return readRow(value, path, out.track, out.site, out.start, out.end,
                 out.activity, out.name);
}

static bool fromJSON(const json::Value &value, Timeline::Arrow &out,
                     json::Path path) {
  return readRow(value, path, out.from, out.to);
}

static bool fromJSON(const json::Value &value, Timeline::Mark &out,
                     json::Path path) {
  return readRow(value, path, out.finding, out.slice);
}

} // namespace mgpu::report

std::string report::readJson(std::string_view text, Document &document) {
  return toString(json::parse<Document>(text, "report").moveInto(document));
}

bool report::readTimeline(std::string_view text, size_t findings,
                          Timeline &out) {
  json::Value value = expectedToOptional(json::parse(text)).value_or(nullptr);
  json::Path::Root root;
  json::ObjectMapper fields(value, root);
  return fields && fields.map("tracks", out.tracks) &&
         fields.map("sites", out.sites) && fields.map("slices", out.slices) &&
         fields.map("arrows", out.arrows) && fields.map("marks", out.marks) &&
         fields.map("omissions", out.omissions) &&
         all_of(out.slices,
                [&](const Timeline::Slice &slice) {
                  return slice.track < out.tracks.size() &&
                         slice.site < out.sites.size();
                }) &&
         all_of(out.arrows,
                [&](Timeline::Arrow arrow) {
                  return std::max(arrow.from, arrow.to) < out.slices.size();
                }) &&
         all_of(out.marks, [&](Timeline::Mark mark) {
           return mark.finding < findings && mark.slice < out.slices.size();
         });
}
