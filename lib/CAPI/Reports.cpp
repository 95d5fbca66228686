//===- Reports.cpp - The C API of the merger ------------------------------===//

#include "Escape.h"
#include "Extensions.h"
#include "Formats.h"

using namespace mgpu;

struct MgpuiReport {
  report::Merger merger;
  /// What the latest call has returned.
  std::string text;
};

MgpuiReport *mgpuiReportCreate() { return new MgpuiReport; }

const char *mgpuiReportAdd(MgpuiReport *report, const char *json, size_t size) {
  report::Document document;
  std::string error = report::readJson({json, size}, document);
  if (error.empty()) {
    report->merger.add(document);
    return nullptr;
  }
  report->text = "this is no report of version 1: " + escapeControls(error);
  return report->text.c_str();
}

const char *mgpuiReportGetJson(MgpuiReport *report) {
  report->text = report->merger.formatConcluded(rt::Caller::Command);
  return report->text.c_str();
}

void mgpuiReportDestroy(MgpuiReport *report) { delete report; }

report::Merger &mgpu::getMerger(MgpuiReport &report) { return report.merger; }
