//===- HostCalls.cpp - What a warp does in the host's terms ---------------===//

#include "Entry/Warps/HostCalls.h"

#include "Numerics/Items.h"

#include <cstring>

using namespace mgpu::rt;

template <typename T>
static T fromWord(MgpuiContext *context, uint64_t word) {
  if constexpr (std::is_same_v<T, MgpuiContext *>)
    return context;
  else if constexpr (sizeof(T) == sizeof(word))
    return std::bit_cast<T>(word);
  else
    return std::bit_cast<T>(static_cast<uint32_t>(word));
}

template <typename Result, typename... Parameters>
static uint64_t callWithWords(Result (*function)(Parameters...),
                              MgpuiContext *context, Inputs arguments) {
  auto call = [&]<size_t... Index>(std::index_sequence<Index...>) {
    return function(fromWord<Parameters>(context, arguments[Index])...);
  };
  uint64_t word = 0;
  if constexpr (std::is_void_v<Result>) {
    call(std::index_sequence_for<Parameters...>());
  } else {
    Result result = call(std::index_sequence_for<Parameters...>());
    std::memcpy(&word, static_cast<const void *>(&result), sizeof(Result));
  }
  return word;
}

static void copyTile(void *target, const void *source, size_t bytes) {
  std::memcpy(target, source, bytes);
}

static float raiseFloat(float base, int32_t power) {
  return __builtin_powif(base, power);
}

static double raiseDouble(double base, int32_t power) {
  return __builtin_powi(base, power);
}

const HostCall &HostCall::get(WarpCall call) {
  static constexpr std::array calls = {
#define MGPU_WARP_CALL(name, function, caller)                                 \
  HostCall{[](MgpuiContext *context, Inputs arguments) {                       \
             return callWithWords(function, context, arguments);               \
           },                                                                  \
           HostCall::caller},
#include "mgpu/Runtime/WarpOps.def"
  };
  return calls[static_cast<size_t>(call)];
}

void mgpu::rt::loadFromHost(const uint32_t *fields, const Registers &registers,
                            LaneMask lanes) {
  Register result(fields[0]), address(fields[1]);
  auto load = [&](int lane) {
    uint64_t value = 0;
    std::memcpy(&value, registers.get<const void *>(address)[lane], fields[2]);
    return value;
  };
  int first = getFirstLane(lanes);
  if (registers.findEqual(address, lanes, registers.read(address, first)) ==
      lanes)
    registers.writeAll(result, lanes,
                       [value = load(first)](int) { return value; });
  else
    registers.writeAll(result, lanes, load);
}

void mgpu::rt::storeToHost(const uint32_t *fields, const Registers &registers,
                           LaneMask lanes) {
  Register source(fields[0]);
  void *const *addresses = registers.get<void *>(Register(fields[1]));
  forEachLane(lanes, [&](int lane) {
    uint64_t value = registers.read(source, lane);
    copyItem(addresses[lane], &value, static_cast<int>(fields[2]));
  });
}
