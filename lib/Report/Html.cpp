//===- Html.cpp - Findings as one offline page ----------------------------===//
//
// This picks what the page shows and embeds it as JSON. page.js draws it, and
// only ever sets the text of nodes, so nothing of the user's becomes markup.
//
//===----------------------------------------------------------------------===//

#include "Embedded.h"
#include "Writers.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/SHA256.h"

#include <set>

using namespace llvm;
using namespace mgpu::report;
using mgpu::Sources;

// These keep the page small.
static constexpr size_t slicesPerFinding = 56, slicesOfOverview = 160;
static constexpr int64_t lanesPerTrack = 3;
static constexpr size_t marksPerFinding = 16, maxExcerpts = 40;
static constexpr size_t bytesOfProgram = 200'000, bytesPerLine = 400;
static constexpr int64_t linesOfContext = 2;

namespace {
class PageWriter {
public:
  PageWriter(const Document &document, Sources &sources)
      : document(document), timeline(document.timeline), sources(sources) {}

  json::Value collect();

private:
  void want(ArrayRef<Location> locations, int64_t context = linesOfContext);
  json::Value makeExcerpt(ArrayRef<size_t> around, const Finding *finding);
  json::Array makeExcerpts();
  json::Array makeSources();

  const Document &document;
  const Timeline &timeline;
  Sources &sources;
  /// The lines that the page shows, by file.
  MapVector<StringRef, std::set<int64_t>> wanted;
};
} // namespace

void PageWriter::want(ArrayRef<Location> locations, int64_t context) {
  for (const Location &at : locations)
    if (at.file && at.line > 0)
      for (int64_t offset = -context; offset <= context; ++offset)
        wanted[*at.file].insert(*at.line + offset);
}

/// Returns the time between `slice` and the nearest end of a marked one.
static int64_t getDistance(const Timeline &timeline,
                           const Timeline::Slice &slice,
                           ArrayRef<size_t> marked) {
  int64_t distance = INT64_MAX;
  for (size_t index : marked)
    for (int64_t time :
         {timeline.slices[index].start, timeline.slices[index].end})
      distance = std::min(distance, std::max<int64_t>({slice.start - time,
                                                       time - slice.end, 0}));
  return distance;
}

/// Tells whether a step of the explanation names this very slice.
static bool isCited(const Timeline &timeline, const Timeline::Slice &slice,
                    const Finding &finding) {
  const Location &site = timeline.sites[slice.site];
  return any_of(finding.explanation, [&](const Location &step) {
    auto says = [&](StringRef words) {
      return any_of(StringRef(" ,;:"), [&](char end) {
        return StringRef(step.message + " ").contains(words.str() + end);
      });
    };
    return site.file && step.file == site.file && step.line == site.line &&
           says(timeline.tracks[slice.track].name) &&
           all_of(split(slice.name, ", in "), says);
  });
}

static bool hasFreeLane(const Timeline &timeline, const Timeline::Slice &slice,
                        ArrayRef<size_t> chosen) {
  auto isFullAt = [&](int64_t time) {
    return count_if(chosen, [&](size_t index) {
             const Timeline::Slice &other = timeline.slices[index];
             return other.track == slice.track && other.start <= time &&
                    time < other.end;
           }) >= lanesPerTrack;
  };
  return !isFullAt(slice.start) && none_of(chosen, [&](size_t index) {
    int64_t start = timeline.slices[index].start;
    return slice.start < start && start < slice.end && isFullAt(start);
  });
}

/// Takes the slices of the same blocks that are nearest in time to `around`.
json::Value PageWriter::makeExcerpt(ArrayRef<size_t> around,
                                    const Finding *finding) {
  StringSet<> blocks;
  for (size_t index : around)
    blocks.insert(timeline.tracks[timeline.slices[index].track].block);
  std::vector<std::pair<int64_t, size_t>> byDistance;
  SmallVector<size_t> cited;
  for (auto [index, slice] : enumerate(timeline.slices)) {
    if (!blocks.contains(timeline.tracks[slice.track].block))
      continue;
    if (finding && cited.size() < marksPerFinding &&
        isCited(timeline, slice, *finding))
      cited.push_back(index);
    bool isNeeded = is_contained(around, index) || is_contained(cited, index);
    byDistance.emplace_back(
        isNeeded ? -1 : getDistance(timeline, slice, around), index);
  }
  sort(byDistance);
  size_t count = 0, limit = finding ? slicesPerFinding : slicesOfOverview;
  SmallVector<size_t> chosen;
  for (; count < byDistance.size() && chosen.size() < limit; ++count) {
    auto [distance, index] = byDistance[count];
    if (distance < 0 || hasFreeLane(timeline, timeline.slices[index], chosen))
      chosen.push_back(index);
  }
  sort(chosen);

  json::Array slices, arrows, tracks;
  std::map<size_t, size_t> positions;
  std::set<size_t> usedTracks;
  for (auto [index, lane] : zip(chosen, timeline.assignLanes(chosen))) {
    const Timeline::Slice &slice = timeline.slices[index];
    const Location &site = timeline.sites[slice.site];
    want(site, /*context=*/0);
    usedTracks.insert(slice.track);
    positions[index] = slices.size();
    slices.push_back(
        json::Object{{"track", slice.track},
                     {"lane", lane},
                     {"start", slice.start},
                     {"end", slice.end},
                     {"activity", slice.activity},
                     {"name", slice.name},
                     {"file", site.file},
                     {"line", site.line},
                     {"isCited", is_contained(cited, index)},
                     {"isMarked", finding && is_contained(around, index)}});
  }
  for (size_t track : usedTracks)
    tracks.push_back(json::Object{{"id", track},
                                  {"block", timeline.tracks[track].block},
                                  {"name", timeline.tracks[track].name}});
  for (Timeline::Arrow arrow : timeline.arrows)
    if (positions.contains(arrow.from) && positions.contains(arrow.to))
      arrows.push_back(json::Array{positions[arrow.from], positions[arrow.to]});

  // Each stretch of time in which slices are missing is shown as a break.
  std::set<int64_t> times, missing;
  for (size_t index : chosen)
    times.insert({timeline.slices[index].start, timeline.slices[index].end});
  for (auto [distance, index] : drop_begin(byDistance, count))
    if (auto next = times.upper_bound(timeline.slices[index].start);
        next != times.begin() && next != times.end())
      missing.insert(*next);
  return json::Object{{"tracks", std::move(tracks)},
                      {"slices", std::move(slices)},
                      {"arrows", std::move(arrows)},
                      {"breaksBefore", json::Array(missing)},
                      {"total", byDistance.size()}};
}

/// Has an excerpt, or null, for each finding.
json::Array PageWriter::makeExcerpts() {
  std::vector<std::vector<size_t>> marked(document.findings.size());
  for (Timeline::Mark mark : timeline.marks)
    if (marked[mark.finding].size() < marksPerFinding)
      marked[mark.finding].push_back(mark.slice);
  json::Array excerpts;
  size_t count = 0;
  for (auto [slices, finding] : zip(marked, document.findings))
    excerpts.push_back(slices.empty() || ++count > maxExcerpts
                           ? nullptr
                           : makeExcerpt(slices, &finding));
  return excerpts;
}

/// The program is whole if there is room. Any other file has only `wanted`.
json::Array PageWriter::makeSources() {
  json::Array files;
  for (const auto &[file, numbers] : wanted) {
    const Sources::Lines &lines = sources.getLines(file.str());
    size_t bytes = 0;
    for (const auto &[number, line] : lines)
      bytes += std::min(line.size(), bytesPerLine) + 10;
    bool isWhole = sources.isProgram(file.str()) && bytes <= bytesOfProgram;
    json::Array shown;
    for (const auto &[number, line] : lines) {
      if (!isWhole && !numbers.contains(number))
        continue;
      shown.push_back(
          json::Array{number, toText(line.size() > bytesPerLine
                                         ? line.substr(0, bytesPerLine) + " ..."
                                         : line)});
    }
    if (!shown.empty())
      files.push_back(json::Object{
          {"file", file}, {"isWhole", isWhole}, {"lines", std::move(shown)}});
  }
  return files;
}

json::Value PageWriter::collect() {
  for (const Finding &finding : document.findings) {
    want(finding.locations);
    want(finding.explanation);
  }
  want(document.unverified);
  want(document.assumptions, /*context=*/0);
  if (document.advice)
    want(*document.advice);
  json::Object page{{"report", cantFail(json::parse(formatJson(document)))},
                    {"excerpts", makeExcerpts()},
                    {"omissions", json::Array(timeline.omissions)}};
  if (timeline.marks.empty() && !timeline.slices.empty())
    page["overview"] = makeExcerpt(size_t{0}, /*finding=*/nullptr);
  page["sources"] = makeSources();
  return page;
}

/// Returns how a content security policy names an inline script or style.
static std::string allow(StringRef text) {
  return "'sha256-" + encodeBase64(SHA256::hash(arrayRefFromStringRef(text))) +
         "'";
}

std::string mgpu::report::formatHtml(const Document &document,
                                     Sources &sources) {
  std::string page;
  raw_string_ostream out(page);
  out << "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n"
      << "<meta charset=\"utf-8\">\n"
      << R"(<meta http-equiv="Content-Security-Policy" content=")"
      << "default-src 'none'; base-uri 'none'; form-action 'none'; "
      << "require-trusted-types-for 'script'; style-src " << allow(pageStyle)
      << "; script-src " << allow(pageScript) << "\">\n"
      << "<meta name=\"viewport\" content=\"width=device-width\">\n"
      << pageTitle << "\n<style>" << pageStyle
      << "</style>\n</head>\n<body>\n<noscript>This page needs JavaScript. ";
  printHTMLEscaped(document.summary, out);
  out << "</noscript>\n<script id=\"data\" type=\"application/json\">";
  // Only '<' can end the element, and it occurs only inside strings.
  for (char byte :
       formatv("{0}", PageWriter(document, sources).collect()).str())
    if (byte == '<')
      out << "\\u003c";
    else
      out << byte;
  out << "</script>\n<script>" << pageScript << "</script>\n</body>\n</html>\n";
  return page;
}
