//===- Host.cpp - Host code, and how it starts work -----------------------===//

#include "Launch/Host.h"

using namespace mgpu::rt;

Host &Host::enter(MgpuiContext *opaque, int64_t site) {
  Context &context = Context::enter(opaque, site);
  if (context.agent)
    context.halt(Check::NotModelled,
                 "this op is modelled only in host code, outside any launch");
  ++context.system.hostVersion;
  return static_cast<Host &>(context);
}

void Host::noteUse(StreamId used) {
  if (!system.streams.followsLastUser(used))
    journal.choices.add(site, Reach::None, [] {
      return "this can reach its stream before or after the work that another "
             "task puts there";
    });
}

void Host::waitFor(StreamId waiting, Token token) {
  noteUse(waiting);
  system.streams.waitFor(waiting, token);
}

void Host::submit(std::unique_ptr<Work> work) {
  Streams &streams = system.streams;
  if (stream) {
    noteUse(*stream);
    return streams.submit(*stream, std::move(work));
  }
  if (streams.isIdle()) {
    work->resume(nullptr);
    return;
  }
  StreamId own = streams.addStream();
  streams.submit(own, std::move(work));
  await(own);
}

[[noreturn]] static void refuseWait(Host &host) {
  host.halt(Check::NotModelled, "a task that waits for later work of another "
                                "task or of its parent is not modelled");
}

void Host::await(StreamId awaited, bool assumed) {
  int64_t missing = system.streams.countVacancies(awaited);
  if (missing > 0 && !system.streams.isInTask())
    halt(Check::Deadlock, "host code waits for a group that lacks ",
         plural(missing, "member"), ", and nothing is left to add any");
  if (missing > 0 || !system.streams.await(awaited, assumed))
    refuseWait(*this);
}

void Host::spin(int64_t version) {
  if (version != system.hostVersion || system.streams.urge())
    return;
  if (system.streams.isInTask())
    refuseWait(*this);
  halt(Check::Deadlock,
       "host code repeats a loop iteration that changes nothing");
}
