//===- PtxTest.cpp - The table of instructions, and the parser ------------===//

#include "Entry/Instructions/Form.h"
#include "mgpu/Ptx/Parser.h"

#include <gtest/gtest.h>

#include <set>

namespace ptx = mgpu::ptx;
using ptx::Op;
using ptx::Opcode;

static constexpr Op allOps[] = {
#define MGPU_INSTRUCTION(op, ...) Op::op,
#define MGPU_REGISTER(op, ...) Op::op,
#include "mgpu/Ptx/Instructions.def"
};

TEST(PtxTable, NoTwoRowsShareAName) {
  for (Op op : allOps)
    EXPECT_EQ(Opcode(getName(op)).getOp(), op) << getName(op);
}

TEST(PtxTable, TheLongestNameWinsByWholeWords) {
  Opcode copy("cp.async.bulk.tensor.2d.shared::cta.global");
  EXPECT_EQ(copy.getOp(), Op::TensorCopy);
  EXPECT_TRUE(copy.hasOnly({"2d", "shared::cta", "global"}));
  EXPECT_EQ(copy.getSpaces(),
            (std::vector{ptx::Space::Shared, ptx::Space::Global}));
  EXPECT_EQ(Opcode("cp.async.bulky").getOp(), Op::CpAsync);
  for (const char *text : {"", ".", ".ld", "ldx.u32", "wgmma", "%pn0"})
    EXPECT_EQ(Opcode(text).getOp(), Op::Unknown) << text;
}

TEST(PtxTable, ARegisterMayHaveANumber) {
  EXPECT_EQ(Opcode("%envreg31").getOp(), Op::Envreg);
  EXPECT_EQ(Opcode("%envreg31").getNumber(), 31);
  EXPECT_EQ(Opcode("%pm2_64").getOp(), Op::Pm64);
  EXPECT_EQ(Opcode("%clock64").getNumber(), std::nullopt);
  for (const char *text : {"%envreg", "%pm1_32", "%pm99999999999"})
    EXPECT_EQ(Opcode(text).getOp(), Op::Unknown) << text;
}

TEST(PtxTable, EveryModelledRowHasADecoder) {
  // The conversion leaves nothing of these.
  const std::set<std::string_view> expected = {
      "addc", "alloca",          "bra", "brx.idx",      "call",      "madc",
      "mov",  "registers.unset", "ret", "stackrestore", "stacksave", "subc"};
  std::set<std::string_view> lacking;
  for (Op op : allOps)
    if (!mgpu::rt::getDecoders().contains(op))
      lacking.insert(getName(op));
  EXPECT_EQ(lacking, expected);
}

TEST(PtxTable, ModifiersDecideWhetherAnUpdateCanRelease) {
  EXPECT_TRUE(Opcode("red.global.add.u32").has(ptx::Updates));
  EXPECT_FALSE(Opcode("red.shared.add.u32").has(ptx::Updates));
  EXPECT_FALSE(Opcode("red.global.add.u32").has(ptx::Releases));
  EXPECT_TRUE(Opcode("red.release.gpu.add.u32").has(ptx::Releases));
  EXPECT_TRUE(Opcode("membar.gl").has(ptx::Releases));
}

TEST(PtxTable, ModifiersDecideWhetherAnAccessCommunicates) {
  auto communicates = [](const char *text, bool isUsed = true) {
    return Opcode(text).has(ptx::Communicates, isUsed);
  };
  EXPECT_FALSE(communicates("ld.global.u32"));
  EXPECT_FALSE(communicates("st.release.cta.shared.u32"));
  EXPECT_FALSE(communicates("atom.global.add.u32", /*isUsed=*/false));
  EXPECT_TRUE(communicates("ld.volatile.u32", /*isUsed=*/false));
  EXPECT_TRUE(communicates("st.relaxed.gpu.global.u32"));
  EXPECT_TRUE(communicates("atom.global.add.u32"));
  EXPECT_TRUE(communicates("atom.release.gpu.add.u32", /*isUsed=*/false));
  EXPECT_TRUE(communicates("atom.exch.b32", /*isUsed=*/false));
}

TEST(PtxTable, OnlyAStrongLoadOfSharedOrGlobalMemoryPolls) {
  EXPECT_TRUE(Opcode("ld.acquire.cta.shared::cta.u32").has(ptx::Polls));
  EXPECT_FALSE(Opcode("ld.shared.u32").has(ptx::Polls));
  EXPECT_FALSE(Opcode("ld.volatile.local.u32").has(ptx::Polls));
}

/// Its registers are `a`, `b` and `p`.
static std::optional<ptx::Instruction> parseOne(const std::string &text) {
  std::string error;
  std::optional<ptx::Body> body =
      ptx::parseBody(".reg .b32 a, b; .reg .pred p;" + text, {}, error);
  return body ? std::optional(body->instructions.at(0)) : std::nullopt;
}

TEST(PtxParser, TheTableDividesTheOperands) {
  for (auto [text, destinations, sources] :
       {std::tuple("add.u32 a, a, b;", 1, 2),
        {"st.u32 [a], b;", 0, 2},
        {"bar.sync a, b;", 0, 2},
        {"bar.cta.red.popc.u32 a, 0, p;", 1, 2},
        {"mbarrier.arrive.b64 _, [a];", 1, 1},
        {"tcgen05.ld.red.x2.min.u32 {a}, b, [a];", 2, 1},
        {"wgmma.mma_async {a}, b, b, p;", 1, 4}}) {
    ptx::Instruction parsed = parseOne(text).value_or(ptx::Instruction());
    EXPECT_EQ(std::ssize(parsed.getDestinations()), destinations) << text;
    EXPECT_EQ(std::ssize(parsed.getSources()), sources) << text;
  }
}

TEST(PtxParser, ReadsConstants) {
  auto read = [](const std::string &text) -> std::optional<uint64_t> {
    std::optional<ptx::Instruction> move = parseOne("mov.b64 a, " + text + ";");
    return move ? std::optional(move->operands.at(1).value) : std::nullopt;
  };
  EXPECT_EQ(read("010 + 0x1e + 0B11 + 0U"), 41U);
  EXPECT_EQ(read("0F3f800000"), 0x3F800000U);
  EXPECT_EQ(read("-.5e+1"), std::bit_cast<uint64_t>(-5.0));
  EXPECT_EQ(read("-7 / 2"), static_cast<uint64_t>(-3));
  EXPECT_EQ(read("(1 << 63) / -1"), uint64_t{1} << 63);
  EXPECT_EQ(read("(-8 >> 1 < 0) + 2 * (-8 < 0U)"), 1U);
  for (const char *text :
       {"08", "0x", "0f3f80", "18446744073709551616", "1e999", "1 % 0"})
    EXPECT_EQ(read(text), std::nullopt) << text;
}
