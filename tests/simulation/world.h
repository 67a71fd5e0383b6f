// The real planner and engine, on one thread, with a cloud, a journal and a clock in memory.
#pragma once

#include "engine/engine.h"
#include "simulation/memory_cloud.h"
#include "support/fakes.h"

namespace muster {

/// Adds a resource, with the tag of its address if its type has tags.
void add(Graph& graph, const std::string& address, const std::string& type, Map properties);
Value id_of(const std::string& address);

class World final : private Journal, private Workers, private Observer {
 public:
  enum class End { done, failed, crashed };

  explicit World(std::uint64_t seed = 0) : random(seed) {}

  End up(const Graph& graph);
  End down();
  Plan plan(const Graph& graph);
  /// How many objects of a type the deploy really has, or of all types.
  std::size_t count(std::string_view type = "") const;

  FakeClock clock;
  Random random;
  MemoryCloud cloud{clock, random};
  Marks owner{.deploy = "OURS"};
  /// What has been committed.
  Records records;
  Members members = Members::recorded;
  std::atomic<bool> interrupted = false;

  /// The process dies at this many more commits and calls. Calls in flight may still take effect.
  int events_until_crash = -1;
  bool journal_is_full = false;

  /// Of the latest run.
  Plan approved;
  Report report;
  Strings notes;

 private:
  struct Crash {};

  End run(const std::function<Report(const Engine&, Ledger&)>& command);
  Survey everything() const;
  void event();

  void commit(const std::vector<const Record*>& saved, const Strings& erased) override;
  void submit(Job job) override { jobs_.push_back(std::move(job)); }
  void complete(Duration limit) override;
  void change(const Step& step, Progress progress, const std::string& note) override;

  std::vector<Job> jobs_;
};

}  // namespace muster
