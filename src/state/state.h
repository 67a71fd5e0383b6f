// Everything that muster remembers. Anyone may read; writing takes a Lock.
#pragma once

#include "state/database.h"
#include "state/rows.h"

namespace muster {

class State {
 public:
  enum class Access { read, write };

  /// `location` is a file's path or a postgresql:// URL.
  State(const std::string& location, Access access);

  std::string location() const { return database_->location(); }

  std::vector<Deploy> deploys() const;
  std::optional<Deploy> deploy_in(const std::string& slot) const;
  std::optional<Deploy> deploy_with_id(const std::string& id) const;
  Records records(const std::string& deploy) const;
  /// Name to sealed bytes.
  std::map<std::string, std::string> secrets(const std::string& deploy) const;
  /// Oldest first.
  std::vector<Run> runs_in(const std::string& slot) const;
  std::vector<Run> runs_of(const std::string& deploy) const;
  std::int64_t last_run_number(const std::string& slot) const;
  /// The snapshot that a run's `basket` names.
  Value basket(const std::string& digest) const;

  /// Copies all of it, as of one moment, into a state that holds no deploy. Gives their number.
  std::size_t copy_to(State& other) const;

 private:
  friend class Lock;
  /// The checked bodies of the rows that a query's tail selects.
  List bodies(const std::string& tail, const Strings& parameters) const;

  std::unique_ptr<Database> database_;
};

/// The right to write one slot, until the State is closed. Each write checks a fencing number, so
/// a holder that has lost the lock without noticing cannot write.
class Lock final : public Journal {
 public:
  /// Throws Error, naming the holder, if there is one.
  Lock(State& state, std::string slot, const std::string& holder);

  /// Records belong to the deploy that was saved last.
  void commit(const std::vector<const Record*>& saved, const Strings& erased) override;
  /// Saves the deploy together with the next commit, so that neither is seen without the other.
  void save_with_next_commit(const Deploy& deploy);
  void save(const Deploy& deploy);
  /// With its records and secrets.
  void remove(const Deploy& deploy);
  void save_secret(const std::string& deploy, const std::string& name, const std::string& sealed);
  /// Numbers a new run. `basket` is stored unless it is null.
  void save(Run& run, const Value& basket = {});

 private:
  void fenced(const std::function<void()>& write);

  State& state_;
  Database& database_;
  std::string slot_;
  std::string fence_;
  std::string deploy_;
  std::optional<Deploy> unsaved_;
};

}  // namespace muster
