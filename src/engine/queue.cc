#include "engine/queue.h"

namespace muster {
namespace {

/// AWS throttles each action by itself. The first bound keeps a throttled family from holding every
/// worker, and stays under EC2's burst of 50.
constexpr std::size_t most_per_family = 32;
constexpr std::size_t most_in_all = 96;

}  // namespace

void Queue::add(std::size_t step, std::size_t priority, const Family& family,
                const std::string& batch) {
  if (!batch.empty()) {
    const auto [entry, fresh] = batches_.try_emplace({family, batch});
    entry->second.steps.push_back(step);
    entry->second.priority = std::max(entry->second.priority, priority);
    if (!fresh) return;
  }
  lanes_[family].tickets.insert({priority, step, batch});
}

std::optional<Queue::Lot> Queue::take() {
  std::pair<const Family, Lane>* best = nullptr;
  for (auto& each : lanes_) {
    const Lane& lane = each.second;
    if (lane.tickets.empty() || lane.running == most_per_family) continue;
    if (!best || *lane.tickets.begin() < *best->second.tickets.begin()) best = &each;
  }
  if (!best || running_ == most_in_all) return std::nullopt;

  auto& [family, lane] = *best;
  const Ticket ticket = *lane.tickets.begin();
  lane.tickets.erase(lane.tickets.begin());
  ++lane.running;
  ++running_;
  if (ticket.batch.empty()) return Lot{family, "", {ticket.step}};
  return Lot{family, ticket.batch, std::exchange(batches_[{family, ticket.batch}].steps, {})};
}

void Queue::finished(const Lot& lot) {
  Lane& lane = lanes_[lot.family];
  --lane.running;
  --running_;
  if (lot.batch.empty()) return;
  const auto batch = batches_.find({lot.family, lot.batch});
  if (batch->second.steps.empty()) {
    batches_.erase(batch);
  } else {
    lane.tickets.insert({batch->second.priority, batch->second.steps.front(), lot.batch});
  }
}

}  // namespace muster
