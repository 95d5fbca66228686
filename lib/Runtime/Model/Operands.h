//===- Operands.h - The registers that an instruction names -----*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_MODEL_OPERANDS_H
#define MGPU_LIB_RUNTIME_MODEL_OPERANDS_H

#include "Support/Lanes.h"
#include "mgpu/Runtime/Register.h"

#include <algorithm>
#include <array>
#include <cstddef>

namespace mgpu::rt {

/// Where each bank of registers starts.
struct Registers {
  /// Returns a register's values for all lanes. `T` must have their size.
  template <typename T>
  T *get(Register name) const {
    return reinterpret_cast<T *>(banks[name.getBank()] + name.getOffset());
  }

  uint64_t read(Register name, int lane) const {
    return name.isWide() ? get<uint64_t>(name)[lane]
                         : get<uint32_t>(name)[lane];
  }
  void write(Register name, int lane, uint64_t value) const {
    value &= ~uint64_t{0} >> (64 - name.getBits());
    if (name.isWide())
      get<uint64_t>(name)[lane] = value;
    else
      get<uint32_t>(name)[lane] = static_cast<uint32_t>(value);
  }
  /// Calls `use(lane, value)` for each of `lanes`.
  template <typename Use>
  void readAll(Register name, LaneMask lanes, const Use &use) const {
    auto read = [&](const auto *values) {
      forEachLane(lanes, [&](int lane) { use(lane, values[lane]); });
    };
    if (name.isWide())
      read(get<uint64_t>(name));
    else
      read(get<uint32_t>(name));
  }
  /// Writes `getValue(lane)` in each of `lanes`.
  template <typename GetValue>
  void writeAll(Register name, LaneMask lanes, const GetValue &getValue) const {
    uint64_t kept = ~uint64_t{0} >> (64 - name.getBits());
    auto fill = [&]<typename T>(T *values) {
      forEachLane(lanes, [&](int lane) {
        values[lane] = static_cast<T>(getValue(lane) & kept);
      });
    };
    if (name.isWide())
      fill(get<uint64_t>(name));
    else
      fill(get<uint32_t>(name));
  }

  /// Returns those of `lanes` in which a register has `value`.
  LaneMask findEqual(Register name, LaneMask lanes, uint64_t value) const;

  std::array<std::byte *, 3> banks;
};

/// One lane's part of a list of registers. Its values are extended with zeros.
struct Inputs {
  uint64_t operator[](int64_t index) const {
    return registers->read(getName(index), lane);
  }
  Inputs operator+(int64_t skipped) const {
    return {registers, names + skipped, lane};
  }
  Register getName(int64_t index) const { return Register(names[index]); }

  /// Returns the first `count`, followed by zeros.
  template <size_t Size>
  std::array<uint64_t, Size> take(size_t count = Size) const {
    std::array<uint64_t, Size> values = {};
    for (size_t i = 0; i < count; ++i)
      values[i] = (*this)[static_cast<int64_t>(i)];
    return values;
  }

  const Registers *registers;
  const uint32_t *names;
  int lane;
};

/// The same for results, which keep as many bits as their registers have.
struct Results {
  struct Slot {
    // NOLINTNEXTLINE(misc-unconventional-assign-operator)
    void operator=(uint64_t value) const {
      registers->write(name, lane, value);
    }

    const Registers *registers;
    Register name;
    int lane;
  };

  Slot operator[](int64_t index) const {
    return {registers, getName(index), lane};
  }
  Register getName(int64_t index) const { return Register(names[index]); }

  /// Writes `getValue(lane)` to one result in each of `lanes`.
  template <typename GetValue>
  void setAll(int64_t index, LaneMask lanes, const GetValue &getValue) const {
    registers->writeAll(getName(index), lanes, getValue);
  }

  const Registers *registers;
  const uint32_t *names;
  int lane;
};

/// No output shares its register with an input, but for a wgmma's accumulator.
struct Operands {
  Operands ofLane(int lane) const {
    return {{in.registers, in.names, lane}, {out.registers, out.names, lane}};
  }

  /// Returns those of `lanes` that give the same input as the first of them.
  LaneMask findAlike(int64_t index, LaneMask lanes) const {
    Register name = in.getName(index);
    return name.getBank() == Register::Constants
               ? lanes
               : in.registers->findEqual(
                     name, lanes,
                     in.registers->read(name, getFirstLane(lanes)));
  }

  Inputs in;
  Results out;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_MODEL_OPERANDS_H
