// Carries out plans. It knows a Cloud and a Journal, and nothing of AWS or SQL.
//
// Two rules keep it from leaking or doubling. Intent is committed before every write. And no single
// silence is believed: not a lost reply, and not a listing that lacks something new.
#pragma once

#include <atomic>

#include "base/random.h"
#include "engine/ledger.h"
#include "engine/workers.h"
#include "plan/plan.h"

namespace muster {

/// How long AWS may deny something that it has just made.
constexpr Duration consistency_window = 5min;
/// How long we look for the result of an unanswered create before we send it again. If it shows
/// even later, it is a twin, and the next look removes it.
constexpr Duration settling_time = 5s;

enum class Progress { working, waiting, retrying, done, failed, skipped };

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void begin(const Plan& /*plan*/) {}
  virtual void change(const Step& /*step*/, Progress /*progress*/, const std::string& /*note*/) {}
  /// Called several times a second.
  virtual void tick() {}
  virtual void end() {}
};

struct Engine {
  Cloud& cloud;
  Journal& journal;
  Workers& workers;
  Clock& clock;
  Random& random;
  Observer& observer;
  /// Once set, calls in flight finish and are recorded, and no more are begun.
  const std::atomic<bool>& interrupted;
  Marks owner;
};

/// A step that did not finish.
struct Unfinished {
  Action action;
  Record record;
  /// Empty if it was never tried, because of another's failure or an interruption.
  std::string error;
};

struct Report {
  std::map<Action, std::size_t> done;
  std::vector<Unfinished> unfinished;
  Attributes attributes;
};

/// Looks at the survey's families and at those that have records, and allows for lag: what was made
/// moments ago is looked for again, or assumed to be there.
Objects observe(Cloud& cloud, Clock& clock, Survey survey, const Records& records);

/// Runs the steps. A failure stops only the steps that depend on it.
Report apply(const Engine& engine, const Plan& plan, Ledger& ledger);

/// Applies the plan, then looks once more to confirm what was made and to remove twins.
Report build(const Engine& engine, const Plan& plan, Ledger& ledger);

/// Applies a plan of removals, then repeats the survey and removes what is still ours.
Report tear_down(const Engine& engine, const Plan& plan, Ledger& ledger, Survey survey);

}  // namespace muster
