//===- Transfers.cpp - Copies, memsets and frees, as work -----------------===//

#include "Launch/Transfers.h"

#include "Units/Accesses/Addresses.h"

#include <utility>

using namespace mgpu::rt;

namespace {
/// Work that the host's thread carries out in one go.
class Transfer final : public Work {
public:
  Transfer(Host &host, const char *name, std::function<void()> body)
      : host(host), name(name), site(host.site), body(std::move(body)) {}

  Status resume(StreamTurn *) override {
    const char *caller = std::exchange(host.name, name);
    Site running = std::exchange(host.site, site);
    body();
    host.name = caller;
    host.site = running;
    return Finished;
  }

private:
  Host &host;
  const char *name;
  Site site;
  std::function<void()> body;
};
} // namespace

static bool isPageable(Host &host, uint64_t address) {
  const Allocation *allocation = findGlobal(host, address);
  return allocation && allocation->isUnregistered();
}

static void checkOverlap(Host &host, uint64_t target, uint64_t source,
                         uint64_t bytes) {
  const Allocation *allocation = findGlobal(host, source);
  if (source == target || !allocation || allocation != findGlobal(host, target))
    return;
  auto &[sources, targets] = host.copiedRuns;
  sources.insert(source);
  targets.insert(target);
  auto meets = [&](const std::set<uint64_t> &runs, uint64_t own) {
    auto next = runs.lower_bound(own);
    return (next != runs.end() && *next - own < bytes) ||
           (next != runs.begin() && own - *std::prev(next) < bytes);
  };
  if (meets(sources, target) || meets(targets, source))
    host.report(Check::Race, "the source and the target of this copy overlap, "
                             "so its reads race with its writes");
}

void mgpu::rt::submitCopy(Host &host, uint64_t target, uint64_t source,
                          uint64_t bytes) {
  if (bytes == 0)
    return;
  checkOverlap(host, target, source, bytes);
  Engine reader = isPageable(host, source) ? Engine::StagedCopy : Engine::Copy;
  host.submit(std::make_unique<Transfer>(host, "a memcpy", [=, &host] {
    Pool::Lease room = leaseBytes(host, target, bytes);
    std::span staged(room.data(), bytes);
    loadBytes(host, source, StateSpace::Generic, staged, 1, reader);
    storeBytes(host, target, StateSpace::Generic, staged, 1, Engine::Copy);
  }));
  if (host.stream && isPageable(host, target))
    host.await(*host.stream, /*assumed=*/true);
  else if (host.stream && reader == Engine::StagedCopy)
    host.system.streams.hasten(*host.stream);
}

void mgpu::rt::submitMemset(Host &host, uint64_t target, uint64_t count,
                            std::vector<std::byte> element) {
  uint64_t bytes = 0;
  if (__builtin_mul_overflow(count, element.size(), &bytes))
    bytes = UINT64_MAX;
  if (bytes == 0)
    return;
  host.submit(std::make_unique<Transfer>(
      host, "a memset", [=, &host, element = std::move(element)] {
        Pool::Lease room = leaseBytes(host, target, bytes);
        std::ranges::copy(element, room.data());
        for (uint64_t done = element.size(); done < bytes; done *= 2)
          std::copy_n(room.data(), std::min(done, bytes - done),
                      room.data() + done);
        storeBytes(host, target, StateSpace::Generic,
                   std::span(room.data(), bytes), 1, Engine::Memset);
      }));
}

void mgpu::rt::submitFree(Host &host, uint64_t address) {
  // The driver waits for the work that it has been given.
  host.system.streams.hastenAll();
  host.submit(std::make_unique<Transfer>(host, host.name, [=, &host] {
    freeBytes(host, address, Engine::DeviceFree);
  }));
}
