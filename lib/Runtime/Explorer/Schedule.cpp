//===- Schedule.cpp - Names one run of a program --------------------------===//

#include "Explorer/Schedule.h"

#include "Support/Text.h"
#include "mgpu/Runtime/Options.h"

#include <charconv>

using namespace mgpu::rt;

static bool consume(std::string_view &text, std::string_view prefix) {
  if (!text.starts_with(prefix))
    return false;
  text.remove_prefix(prefix.size());
  return true;
}

static bool consumeNumber(std::string_view &text, uint32_t &number) {
  const char *begin = std::to_address(text.begin());
  auto [end, error] = std::from_chars(begin, begin + text.size(), number);
  text.remove_prefix(end - begin);
  return error == std::errc();
}

static bool consumePath(std::string_view &text, Path &path) {
  do {
    uint32_t question = 0;
    if (!consumeNumber(text, question) || !consume(text, ".") ||
        !consumeNumber(text, path[question]))
      return false;
  } while (consume(text, "-"));
  return true;
}

std::optional<Schedule> Schedule::parse(std::string_view name) {
  Schedule schedule;
  bool isValid = false;
  if (consume(name, "seed:")) {
    isValid = consumeNumber(name, schedule.seed);
  } else if (consume(name, "mirror")) {
    schedule.kind = Mirrored;
    isValid = true;
  } else if (consume(name, "reversed")) {
    schedule.kind = Reversed;
    isValid = true;
  } else if (consume(name, "sample:")) {
    schedule.kind = Sampled;
    isValid = consumeNumber(name, schedule.seed);
  } else if (consume(name, "path:")) {
    schedule.kind = Guided;
    isValid = consumePath(name, schedule.path);
  }
  return isValid && name.empty() ? std::optional(schedule) : std::nullopt;
}

std::string Schedule::getName() const {
  if (kind == Mirrored)
    return "mirror";
  if (kind == Reversed)
    return "reversed";
  if (kind != Guided)
    return concat(kind == Seeded ? "seed:" : "sample:", seed);
  std::string answers;
  for (auto [question, answer] : path)
    answers += concat(answers.empty() ? "" : "-", question, ".", answer);
  return "path:" + (answers.empty() ? "0.0" : answers);
}

bool mgpu::rt::isScheduleName(std::string_view name) {
  return Schedule::parse(name).has_value();
}
