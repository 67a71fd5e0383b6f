#include "aws/pacer.h"

#include <algorithm>

namespace muster::aws {

Time Pacer::book(const std::string& action, Time now) {
  const std::lock_guard lock(mutex_);
  const auto found = paces_.find(action);
  if (found == paces_.end()) return now;
  Pace& pace = found->second;
  const Time turn = std::max(now, pace.next_turn);
  pace.next_turn = turn + Duration(static_cast<Duration::rep>(pace.gap_ms));
  return turn;
}

void Pacer::throttled(const std::string& action, Time sent, Time now) {
  const std::lock_guard lock(mutex_);
  Pace& pace = paces_[action];
  // Calls that left before the last slowing say nothing of the present pace.
  if (sent < pace.slowed) return;
  pace.gap_ms = std::clamp(pace.gap_ms * 1.3, 25.0, 5000.0);
  pace.slowed = now;
}

void Pacer::succeeded(const std::string& action) {
  const std::lock_guard lock(mutex_);
  if (const auto found = paces_.find(action); found != paces_.end()) found->second.gap_ms *= 0.9;
}

}  // namespace muster::aws
