//===- NativeReports.cpp - The merger and the writers, for Python ---------===//
//
// Reports come in as the objects of _report.py, and go out as JSON.
//
//===----------------------------------------------------------------------===//

#include "NativeReports.h"

#include "Extensions.h"
#include "Formats.h"
#include "Paragraphs.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>

namespace nb = nanobind;
using namespace mgpu;

template <typename Value>
static void take(nb::handle object, Value &value) {
  value = nb::cast<Value>(object);
}

/// A path need not be UTF-8.
static void take(nb::handle object, std::string &text) {
  auto bytes =
      nb::cast<nb::bytes>(object.attr("encode")("utf-8", "backslashreplace"));
  text.assign(bytes.c_str(), bytes.size());
}

static void take(nb::handle object, report::Position &at);
static void take(nb::handle object, report::Location &at);
static void take(nb::handle object, rt::Subject &subject);
static void take(nb::handle object, rt::Finding::Agent &agent);
static void take(nb::handle object, report::Access &access);
static void take(nb::handle object, report::Finding &finding);

template <typename Item>
static void take(nb::handle object, std::vector<Item> &items) {
  for (nb::handle item : object)
    take(item, items.emplace_back());
}

template <typename Value>
static void take(nb::handle object, std::optional<Value> &value) {
  if (!object.is_none())
    take(object, value.emplace());
}

static void take(nb::handle object, report::Position &at) {
  take(object.attr("file"), at.file);
  take(object.attr("line"), at.line);
  take(object.attr("column"), at.column);
}

/// It also takes advice and assumptions.
static void take(nb::handle object, report::Location &at) {
  if (nb::hasattr(object, "location")) {
    take(object.attr("location"), at);
    take(nb::getattr(object, "action", nb::str("")), at.action);
    take(nb::getattr(object, "id", nb::str("")), at.id);
    return;
  }
  take(object, static_cast<report::Position &>(at));
  take(object.attr("message"), at.message);
  take(object.attr("callers"), at.callers);
  if (nb::object source = object.attr("_text"); !source.is_none())
    take(source, at.source);
}

static void take(nb::handle object, rt::Subject &subject) {
  subject.kind =
      report::findSubjectKind(nb::cast<std::string>(object.attr("kind")))
          .value_or(rt::Subject::Kind::Text);
  take(object.attr("name"), subject.name);
}

static void take(nb::handle object, rt::Finding::Agent &agent) {
  take(object.attr("name"), agent.name);
  take(object.attr("device"), agent.device);
  take(object.attr("block"), agent.block);
  take(object.attr("warpgroup"), agent.warpgroup);
  take(object.attr("warp"), agent.warp);
  take(object.attr("lane"), agent.lane);
}

static void take(nb::handle object, report::Access &access) {
  take(object.attr("action"), access.what.action);
  take(object.attr("agent"), access.what.agent);
  if (nb::object subject = object.attr("subject"); !subject.is_none())
    take(subject, access.what.subject);
  take(object.attr("box"), access.what.box);
  take(object.attr("location"), access.at);
}

static void take(nb::handle object, report::Finding &finding) {
  take(object.attr("kind"), finding.kind);
  take(object.attr("severity"), finding.severity);
  take(object.attr("rule"), finding.rule);
  take(object.attr("check"), finding.check);
  take(object.attr("message"), finding.message);
  take(object.attr("fix"), finding.fix);
  take(object.attr("count"), finding.count);
  take(object.attr("locations"), finding.locations);
  take(object.attr("subjects"), finding.subjects);
  take(object.attr("accesses"), finding.accesses);
  take(object.attr("explanation"), finding.explanation);
  take(object.attr("cause"), finding.cause);
  if (finding.locations.empty())
    throw nb::value_error("a finding needs a location");
}

static report::Document toDocument(nb::handle object) {
  report::Document document;
  document.verdict =
      report::findVerdict(nb::cast<std::string>(object.attr("verdict")))
          .value_or(rt::Verdict::Incomplete);
  take(object.attr("summary"), document.summary);
  document.isStopped = !nb::cast<bool>(object.attr("ran_to_end"));
  take(object.attr("is_interrupted"), document.isInterrupted);
  take(object.attr("stopped_by"), document.stoppedBy);
  take(object.attr("schedules"), document.schedules);
  take(object.attr("launches"), document.launches);
  take(object.attr("replay"), document.replay);
  take(object.attr("archs"), document.archs);
  take(object.attr("unverified"), document.unverified);
  take(object.attr("assumptions"), document.assumptions);
  take(object.attr("findings"), document.findings);
  take(object.attr("advice"), document.advice);
  return document;
}

namespace {
class Merger {
public:
  report::Merger &get() const { return getMerger(*report); }

  void addTimeline(std::string_view text, nb::handle label) const {
    report::Timeline timeline;
    if (!report::readTimeline(text, get().getPositions().size(), timeline))
      throw nb::value_error("the timeline is malformed");
    std::string prefix;
    take(label, prefix);
    get().addTimeline(timeline, prefix);
  }

  std::string formatTimeline(const std::vector<std::string> &omissions) const {
    report::Timeline timeline = get().get().timeline;
    timeline.omissions.insert(timeline.omissions.end(), omissions.begin(),
                              omissions.end());
    return report::formatTimeline(timeline);
  }

private:
  std::shared_ptr<MgpuiReport> report{mgpuiReportCreate(), mgpuiReportDestroy};
};
} // namespace

static std::vector<std::string> formatFindings(nb::handle objects,
                                               const std::set<size_t> &chosen,
                                               bool isColoured) {
  std::vector<report::Finding> findings;
  take(objects, findings);
  std::vector<std::string> texts;
  for (const report::Paragraph &lines :
       report::layOut(findings, /*explains=*/true,
                      [&](size_t index) { return chosen.contains(index); }))
    texts.push_back(report::formatText(lines, isColoured));
  return texts;
}

static nb::bytes renderFile(Format format, std::string report,
                            std::string timeline,
                            const std::map<std::string, nb::bytes> &programs) {
  Material material{std::move(report), std::move(timeline)};
  std::map<std::string, std::string> texts;
  for (const auto &[name, text] : programs)
    texts[name].assign(text.c_str(), text.size());
  std::optional<std::string> contents = render(format, material, texts);
  if (!contents)
    throw nb::value_error("the report or its timeline is malformed");
  return nb::bytes(contents->data(), contents->size());
}

void bindReports(nb::module_ &module) {
  nb::enum_<Format>(module, "Format")
      .value("JSON", Format::Json)
      .value("SARIF", Format::Sarif)
      .value("HTML", Format::Html)
      .value("TRACE", Format::Trace);
  module.def("get_report_format", [](const nb::bytes &path) {
    return getReportFormat({path.c_str(), path.size()});
  });
  module.def("holds_report", [](const nb::bytes &path) {
    return holdsReport({path.c_str(), path.size()});
  });
  module.def("render", &renderFile);
  module.def("format_json", [](nb::handle object) {
    return report::formatJson(toDocument(object));
  });
  module.def("format_findings", &formatFindings);
  module.def("format_advice", [](nb::handle object, bool isColoured) {
    report::Location advice;
    take(object, advice);
    return report::formatText(report::layOutAdvice(advice), isColoured);
  });
  module.def("conclude", [](nb::handle object) {
    report::Document document = toDocument(object);
    document.conclude(rt::Caller::Python);
    return std::pair(rt::getName(document.verdict), document.summary);
  });
  nb::class_<Merger>(module, "Merger")
      .def(nb::init())
      .def("add", [](const Merger &self,
                     nb::handle object) { self.get().add(toDocument(object)); })
      .def("add_level",
           [](const Merger &self, nb::handle object) {
             self.get().addLevel(toDocument(object));
           })
      .def("add_timeline", &Merger::addTimeline)
      .def("format_timeline", &Merger::formatTimeline)
      .def("format_json", [](const Merger &self) {
        return self.get().formatConcluded(rt::Caller::Python);
      });
}
