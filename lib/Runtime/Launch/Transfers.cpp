//===- Transfers.cpp - Copies, memsets and frees, as work -----------------===//

#include "Launch/Transfers.h"

#include "Units/Accesses/Addresses.h"

#include <utility>

using namespace mgpu::rt;

namespace {
/// Work that the host's thread carries out in one go.
class Transfer final : public Work {
public:
  Transfer(Host &host, std::function<void()> body)
      : host(host), site(host.site), body(std::move(body)) {}

  Status resume(StreamTurn *) override {
    Site running = std::exchange(host.site, site);
    body();
    host.site = running;
    return Finished;
  }

private:
  Host &host;
  Site site;
  std::function<void()> body;
};
} // namespace

static bool isPageable(Host &host, uint64_t address) {
  const Allocation *allocation = findGlobal(host, address);
  return allocation && allocation->isUnregistered();
}

void mgpu::rt::submitCopy(Host &host, uint64_t target, uint64_t source,
                          uint64_t bytes) {
  if (bytes == 0)
    return;
  Engine reader = isPageable(host, source) ? Engine::StagedCopy : Engine::Copy;
  host.submit(std::make_unique<Transfer>(host, [=, &host] {
    Pool::Lease room = leaseBytes(host, target, bytes);
    std::span staged(room.data(), bytes);
    loadBytes(host, source, StateSpace::Generic, staged, 1, reader);
    storeBytes(host, target, StateSpace::Generic, staged, 1, Engine::Copy);
  }));
  if (host.stream && isPageable(host, target))
    host.await(*host.stream, /*assumed=*/true);
}

void mgpu::rt::submitMemset(Host &host, uint64_t target, uint64_t count,
                            std::vector<std::byte> element) {
  uint64_t bytes = 0;
  if (__builtin_mul_overflow(count, element.size(), &bytes))
    bytes = UINT64_MAX;
  if (bytes == 0)
    return;
  host.submit(std::make_unique<Transfer>(
      host, [=, &host, element = std::move(element)] {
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
  host.submit(std::make_unique<Transfer>(
      host, [=, &host] { freeBytes(host, address, Engine::DeviceFree); }));
}
