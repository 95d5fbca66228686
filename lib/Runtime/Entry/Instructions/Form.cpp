//===- Form.cpp - Decodes one instruction ---------------------------------===//

#include "Entry/Instructions/Form.h"

#include <charconv>

using namespace mgpu::rt;

Form::Form(const Signature &signature)
    : signature(signature),
      opcode(signature.isCall ? std::string_view() : signature.name),
      modifiers(opcode.getModifiers()) {}

/// Removes the first modifier that `parse` makes something of, and returns
/// that.
template <typename Parse>
static auto takeFirst(std::vector<std::string> &modifiers, const Parse &parse)
    -> decltype(parse("")) {
  for (auto modifier = modifiers.begin(); modifier != modifiers.end();
       ++modifier) {
    if (auto parsed = parse(*modifier)) {
      modifiers.erase(modifier);
      return parsed;
    }
  }
  return std::nullopt;
}

template <typename T>
using Meanings = std::initializer_list<std::pair<std::string_view, T>>;

template <typename T>
static std::optional<T> findMeaning(std::string_view text,
                                    Meanings<T> meanings) {
  for (const auto &[name, meaning] : meanings)
    if (name == text)
      return meaning;
  return std::nullopt;
}

template <typename T>
static std::optional<T> takeNamed(std::vector<std::string> &modifiers,
                                  Meanings<T> meanings) {
  return takeFirst(modifiers, [&](std::string_view text) {
    return findMeaning(text, meanings);
  });
}

bool Form::take(std::string_view modifier) {
  return takeOneOf({modifier}).has_value();
}

std::optional<int>
Form::takeOneOf(std::initializer_list<std::string_view> choices) {
  return takeFirst(modifiers, [&](std::string_view text) -> std::optional<int> {
    const auto *found = std::ranges::find(choices, text);
    if (found == choices.end())
      return std::nullopt;
    return static_cast<int>(found - choices.begin());
  });
}

/// Takes `prefix` and a number off the front of `text`.
static bool consumeNumber(std::string_view &text, std::string_view prefix,
                          int &number) {
  constexpr int largest = 1 << 20;
  if (!text.starts_with(prefix))
    return false;
  text.remove_prefix(prefix.size());
  auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc() && number >= 0 && number <= largest;
}

std::optional<int> Form::takeNumber(std::string_view prefix,
                                    std::string_view suffix) {
  return takeFirst(modifiers, [&](std::string_view text) -> std::optional<int> {
    int number = 0;
    if (consumeNumber(text, prefix, number) && text == suffix)
      return number;
    return std::nullopt;
  });
}

std::optional<std::array<int, 3>> Form::takeShape() {
  return takeFirst(
      modifiers,
      [](std::string_view text) -> std::optional<std::array<int, 3>> {
        std::array<int, 3> shape = {};
        if (consumeNumber(text, "m", shape[0]) &&
            consumeNumber(text, "n", shape[1]) &&
            consumeNumber(text, "k", shape[2]) && text.empty())
          return shape;
        return std::nullopt;
      });
}

std::optional<ElementType> mgpu::rt::parseTypeModifier(std::string_view name) {
  using enum ElementType;
  return findMeaning<ElementType>(
      name, {{"b8", U8},          {"b16", U16},       {"b32", U32},
             {"b64", U64},        {"u4", U4},         {"u8", U8},
             {"u16", U16},        {"u32", U32},       {"u64", U64},
             {"s4", I4},          {"s8", I8},         {"s16", I16},
             {"s32", I32},        {"s64", I64},       {"f16", F16},
             {"bf16", BF16},      {"f32", F32},       {"tf32", F32},
             {"f64", F64},        {"e4m3", F8E4M3FN}, {"e5m2", F8E5M2},
             {"e2m1", F4E2M1FN},  {"e2m3", F6E2M3FN}, {"e3m2", F6E3M2FN},
             {"ue8m0", F8E8M0FNU}});
}

std::optional<ElementType> Form::takeType() {
  return takeFirst(modifiers, &parseTypeModifier);
}

std::optional<StateSpace> Form::takeSpace() {
  using enum StateSpace;
  return takeNamed<StateSpace>(modifiers, {{"global", Global},
                                           {"const", Global},
                                           {"shared", Shared},
                                           {"shared::cta", Shared},
                                           {"shared::cluster", Cluster},
                                           {"local", Local}});
}

std::optional<MgpuiScope> Form::takeScope() {
  return takeNamed<MgpuiScope>(modifiers, {{"cta", MgpuiScopeBlock},
                                           {"cluster", MgpuiScopeCluster},
                                           {"gpu", MgpuiScopeDevice},
                                           {"sys", MgpuiScopeSystem}});
}

std::optional<int> Form::takeOrder() {
  constexpr int both = MgpuiOrderAcquire | MgpuiOrderRelease;
  return takeNamed<int>(modifiers, {{"relaxed", 0},
                                    {"acquire", MgpuiOrderAcquire},
                                    {"release", MgpuiOrderRelease},
                                    {"acq_rel", both},
                                    {"sc", both | MgpuiOrderSequential}});
}

std::optional<MgpuiReduction> Form::takeReduction() {
  return takeNamed<MgpuiReduction>(modifiers, {{"add", MgpuiReduceAdd},
                                               {"min", MgpuiReduceMin},
                                               {"max", MgpuiReduceMax},
                                               {"inc", MgpuiReduceInc},
                                               {"dec", MgpuiReduceDec},
                                               {"and", MgpuiReduceAnd},
                                               {"or", MgpuiReduceOr},
                                               {"xor", MgpuiReduceXor}});
}

bool Form::takeCacheHints() {
  bool hasPolicy = take("L2::cache_hint");
  std::erase_if(modifiers, [](std::string_view text) {
    return text.starts_with("L1::") || text.starts_with("L2::");
  });
  return hasPolicy;
}

void Form::expect(size_t inputs, size_t outputs) {
  if (signature.inputs.size() != inputs || signature.outputs.size() != outputs)
    refuse(concat("it takes ", plural(static_cast<int64_t>(inputs), "operand"),
                  " and gives ",
                  plural(static_cast<int64_t>(outputs), "result"), ", but has ",
                  signature.inputs.size(), " and ", signature.outputs.size()));
  isCounted = true;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void Form::refuse(std::string reason) const {
  throw Refusal{std::move(reason)};
}

MeetingKey Form::getKey() const {
  return getMeetingKey(concat(signature.name, ' ', signature.inputs.size(), ' ',
                              signature.outputs.size()));
}

void Form::finish() const {
  if (!modifiers.empty())
    refuse(concat("the modifier .", modifiers.front(), " is not known here"));
  if (!isCounted)
    refuse("its operands are not known");
}
