//===- PathSearch.cpp - Tries every order that can matter -----------------===//

#include "Explorer/PathSearch.h"

#include <utility>

using namespace mgpu::rt;

static constexpr size_t maxQuestions = 4 * StepOrder::maxSteps;

void PathSearch::Question::wantAll() {
  for (Answer &answer : answers)
    if (answer.status == Status::Unneeded)
      answer.status = Status::Wanted;
}

void PathSearch::Question::wantOneOf(const std::vector<int64_t> &tickets) {
  Answer *opener = nullptr;
  for (Answer &answer : answers) {
    if (std::ranges::count(tickets, answer.ticket) == 0)
      continue;
    if (answer.status != Status::Unneeded)
      return;
    opener = &answer;
  }
  if (opener)
    opener->status = Status::Wanted;
  else // None could run yet, and any other step might be what it waits for.
    wantAll();
}

PathSearch::Question *PathSearch::ask(std::vector<Answer> answers) {
  if (!isCovered &&
      (depth == maxQuestions || trace.size() == StepOrder::maxSteps))
    isCovered = hasGaps = true;
  if (!isCovered && depth == questions.size()) {
    auto first = std::ranges::find_if(answers, [](const Answer &answer) {
      return answer.status != Status::Asleep;
    });
    isCovered = first == answers.end();
    if (!isCovered) {
      first->status = Status::Tried;
      size_t current = first - answers.begin();
      questions.push_back({std::move(answers), current});
    }
  }
  return isCovered ? nullptr : &questions[depth++];
}

size_t PathSearch::choose(size_t count) {
  const Question *question = ask(std::vector(count, Answer{Status::Wanted}));
  return question ? question->current : 0;
}

size_t PathSearch::pick(std::span<const Step *const> ready) {
  std::vector<Answer> answers;
  for (const Step *step : ready)
    answers.push_back({std::ranges::count(asleep, step->ticket, &Step::ticket)
                           ? Status::Asleep
                           : Status::Unneeded,
                       step->ticket});
  const Question *question = ask(std::move(answers));
  size_t picked = question ? question->current : 0;
  for (size_t i = 0; question && i < ready.size(); ++i)
    if (i != picked && question->answers[i].status == Status::Tried)
      asleep.push_back(*ready[i]);
  std::erase_if(asleep, [&](const Step &step) {
    return !step.commutesWith(*ready[picked]);
  });
  if (trace.size() < StepOrder::maxSteps) {
    work += static_cast<int64_t>(trace.size());
    trace.add(*ready[picked]);
    origins.push_back(question ? std::optional(depth - 1) : std::nullopt);
  }
  return picked;
}

void PathSearch::noteIdle() {
  // No later step of this run will point out the alternatives.
  if (!std::exchange(isCovered, true))
    questions[depth - 1].wantAll();
}

void PathSearch::endLaunch() {
  for (const StepOrder::Reversal &reversal : trace.findReversals())
    if (std::optional<size_t> origin = origins[reversal.position])
      questions[*origin].wantOneOf(reversal.openers);
  if (!weakStep && !isCovered)
    weakStep = trace.findWeakStep();
  trace = {};
  origins.clear();
  asleep.clear();
}

Path PathSearch::getPath() const {
  Path path;
  for (uint32_t i = 0; i < depth; ++i)
    if (questions[i].current != 0)
      path[i] = static_cast<uint32_t>(questions[i].current);
  return path;
}

bool PathSearch::advance() {
  depth = 0;
  isCovered = false;
  for (; !questions.empty(); questions.pop_back()) {
    std::vector<Answer> &answers = questions.back().answers;
    auto next = std::ranges::find(answers, Status::Wanted, &Answer::status);
    if (next != answers.end()) {
      next->status = Status::Tried;
      questions.back().current = next - answers.begin();
      return true;
    }
  }
  return false;
}
