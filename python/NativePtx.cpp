//===- NativePtx.cpp - The parser and the table of PTX, for Python --------===//

#include "NativePtx.h"

#include "mgpu/Ptx/Grammar.h"
#include "mgpu/Ptx/Parser.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace mgpu::ptx;

/// The operands are the first registers. Only a guard needs to know its type,
/// so each is a predicate.
static std::vector<Instruction> parsePtx(std::string_view text,
                                         size_t operands) {
  Surroundings surroundings;
  for (size_t number = 0; number < operands; ++number) {
    surroundings.operands.push_back("$" + std::to_string(number));
    surroundings.names[surroundings.operands.back()] = {Operand::Register,
                                                        number};
    surroundings.registers.push_back({ScalarType::Predicate, 1});
  }
  std::string error;
  std::optional<Body> body = parseInline(text, surroundings, error);
  if (!body)
    throw nb::value_error(error.c_str());
  return std::move(body->instructions);
}

template <Operand::Kind Kind>
static std::optional<uint64_t> getValueIf(const Operand &operand) {
  return operand.kind == Kind ? std::optional(operand.value) : std::nullopt;
}

void bindPtx(nb::module_ &module) {
  nb::class_<Operand>(module, "PtxOperand")
      .def_prop_ro("register", &getValueIf<Operand::Register>)
      .def_prop_ro("integer", &getValueIf<Operand::Integer>)
      .def_ro("is_negated", &Operand::isNegated);
  nb::class_<Opcode>(module, "PtxOpcode")
      .def_prop_ro("name",
                   [](const Opcode &opcode) { return getName(opcode.getOp()); })
      .def_prop_ro("modifiers", &Opcode::getModifiers)
      .def("exists", [](const Opcode &opcode, size_t inputs) {
        return matchForms(opcode, inputs).archs.any();
      });
  nb::class_<Instruction>(module, "PtxInstruction")
      .def_ro("opcode", &Instruction::opcode)
      .def_ro("operands", &Instruction::operands)
      .def_ro("guard", &Instruction::guard)
      .def_ro("text", &Instruction::text);
  module.def("parse_ptx", &parsePtx);
}
