// Chooses which of the steps that are ready to write go next, and with which others.
#pragma once

#include <optional>

#include "resource/cloud.h"

namespace muster {

class Queue {
 public:
  /// Steps that make one job.
  struct Lot {
    Family family;
    std::string batch;
    std::vector<std::size_t> steps;
  };

  /// A higher `priority` goes first. Steps with the same `batch`, unless it is "", go together.
  void add(std::size_t step, std::size_t priority, const Family& family, const std::string& batch);
  /// The most urgent lot that there is room for.
  std::optional<Lot> take();
  void finished(const Lot& lot);

 private:
  struct Ticket {
    std::size_t priority;
    std::size_t step;
    std::string batch;
    bool operator<(const Ticket& other) const {
      return std::tie(other.priority, step) < std::tie(priority, other.step);
    }
  };
  struct Lane {
    std::set<Ticket> tickets;
    std::size_t running = 0;
  };
  /// A batch is here from its first step until it is neither queued nor running. It has at most
  /// one ticket or one job.
  struct Batch {
    std::vector<std::size_t> steps;
    std::size_t priority = 0;
  };

  std::map<Family, Lane> lanes_;
  std::map<std::pair<Family, std::string>, Batch> batches_;
  std::size_t running_ = 0;
};

}  // namespace muster
