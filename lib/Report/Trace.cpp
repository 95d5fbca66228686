//===- Trace.cpp - The timeline as Chrome's trace events ------------------===//
//
// A block is a process, each lane of a track is a thread, and a tick of logical
// time is a microsecond.
//
//===----------------------------------------------------------------------===//

#include "Writers.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;
using namespace mgpu::report;

namespace {
struct Thread {
  int64_t process, id;
};

class TraceWriter {
public:
  TraceWriter(const Document &document, raw_ostream &out)
      : document(document), timeline(document.timeline), out(out) {}

  void write();

private:
  void emit(StringRef phase, Thread thread, StringRef name, json::Object event);
  Thread addThread(StringRef process, StringRef name);
  void writeOverview();
  void layOut();
  void writeSlices();
  void writeArrows();
  void writeFindings();

  const Document &document;
  const Timeline &timeline;
  raw_ostream &out;
  StringRef separator = "\n";
  StringMap<int64_t> processes;
  int64_t lastId = 0;
  Thread findingsThread = {};
  /// For each slice.
  std::vector<Thread> threads;
};
} // namespace

void TraceWriter::emit(StringRef phase, Thread thread, StringRef name,
                       json::Object event) {
  event["ph"] = phase;
  event["pid"] = thread.process;
  event["tid"] = thread.id;
  event["name"] = name;
  out << std::exchange(separator, ",\n") << json::Value(std::move(event));
}

/// Perfetto takes a thread with the id of its process for a main thread, so all
/// ids differ. They also give the order.
Thread TraceWriter::addThread(StringRef process, StringRef name) {
  auto describe = [&](Thread thread, StringRef event, StringRef text) {
    emit("M", thread, event,
         json::Object{{"args", json::Object{{"name", text}}}});
  };
  auto [known, isNew] = processes.try_emplace(process, lastId + 1);
  lastId += isNew ? 2 : 1;
  Thread thread{known->second, lastId};
  if (isNew)
    describe(thread, "process_name", process);
  describe(thread, "thread_name", name);
  return thread;
}

void TraceWriter::writeOverview() {
  int64_t end = 1;
  for (const Timeline::Slice &slice : timeline.slices)
    end = std::max(end, slice.end);
  StringRef process = "mgpu (logical time)";
  auto state = [&](StringRef track, StringRef text) {
    emit("X", addThread(process, track), text,
         json::Object{{"cat", "about"}, {"ts", 0}, {"dur", end}});
  };
  state("time", timeLabel);
  state("verdict", document.summary);
  for (const std::string &omission : timeline.omissions)
    state("left out", omission);
  if (!document.findings.empty())
    findingsThread = addThread(process, "findings");
}

void TraceWriter::layOut() {
  std::vector<size_t> lanes =
      timeline.assignLanes(to_vector(seq(timeline.slices.size())));
  std::vector<size_t> numLanes(timeline.tracks.size());
  for (auto [slice, lane] : zip(timeline.slices, lanes))
    numLanes[slice.track] = std::max(numLanes[slice.track], lane + 1);
  std::vector<std::vector<Thread>> byTrack(timeline.tracks.size());
  for (auto [track, count, own] : zip(timeline.tracks, numLanes, byTrack))
    for (size_t lane = 0; lane < count; ++lane)
      own.push_back(addThread(
          track.block,
          lane == 0 ? track.name
                    : formatv("{0} (lane {1})", track.name, lane + 1).str()));
  for (auto [slice, lane] : zip(timeline.slices, lanes))
    threads.push_back(byTrack[slice.track][lane]);
}

void TraceWriter::writeSlices() {
  for (auto [slice, thread] : zip(timeline.slices, threads)) {
    json::Object event{{"cat", slice.activity},
                       {"ts", slice.start},
                       {"dur", slice.end - slice.start}};
    if (const Location &site = timeline.sites[slice.site]; site.file)
      event["args"] = json::Object{{"source", site.formatPosition()}};
    emit("X", thread, slice.name, std::move(event));
  }
}

/// An end of an arrow binds to the slice that is open at its time, so both lie
/// just inside their slices. Perfetto points an arrow at whichever starts
/// later, and a wait often starts first, so the head gets a short slice at its
/// end.
void TraceWriter::writeArrows() {
  std::vector<bool> hasHead(timeline.slices.size());
  for (auto [id, arrow] : enumerate(timeline.arrows)) {
    if (!hasHead[arrow.to])
      emit("X", threads[arrow.to], "passes",
           json::Object{{"cat", "pass"},
                        {"ts", timeline.slices[arrow.to].end - 0.375},
                        {"dur", 0.375}});
    hasHead[arrow.to] = true;
    auto at = [&](size_t slice, double margin) {
      return json::Object{{"cat", "signal"},
                          {"id", id + 1},
                          {"bp", "e"},
                          {"ts", timeline.slices[slice].end - margin}};
    };
    emit("s", threads[arrow.from], "ends", at(arrow.from, 0.5));
    emit("f", threads[arrow.to], "ends", at(arrow.to, 0.25));
  }
}

void TraceWriter::writeFindings() {
  for (auto [index, finding] : enumerate(document.findings)) {
    json::Object args{{"message", finding.message},
                      {"source", finding.locations.front().formatPosition()}};
    if (finding.fix)
      args["fix"] = *finding.fix;
    auto mark = [&](Thread thread, int64_t time) {
      emit("i", thread, finding.severity + ": " + finding.formatTitle(),
           json::Object{{"cat", "finding"},
                        {"s", "t"},
                        {"ts", time + 0.25},
                        {"args", json::Object(args)}});
    };
    int64_t latest = 0;
    for (Timeline::Mark marked : timeline.marks) {
      if (marked.finding != index)
        continue;
      const Timeline::Slice &slice = timeline.slices[marked.slice];
      mark(threads[marked.slice], slice.start);
      latest = std::max(latest, slice.start);
    }
    mark(findingsThread, latest);
  }
}

void TraceWriter::write() {
  out << "{\"otherData\":"
      << json::Value(
             json::Object{{"time", timeLabel},
                          {"omissions", json::Array(timeline.omissions)}})
      << ",\n\"traceEvents\":[";
  writeOverview();
  layOut();
  writeSlices();
  writeArrows();
  writeFindings();
  out << "\n]}\n";
}

std::string mgpu::report::formatTrace(const Document &document) {
  std::string trace;
  raw_string_ostream out(trace);
  TraceWriter(document, out).write();
  return trace;
}
