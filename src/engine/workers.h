// Where blocking calls run. The scheduler has one thread and sees only their completions, so a
// test can run it with no threads at all.
#pragma once

#include <functional>
#include <memory>

#include "base/clock.h"

namespace muster {

class Workers {
 public:
  /// Runs on the scheduler's thread.
  using Completion = std::function<void()>;
  /// Runs anywhere, and does not throw.
  using Job = std::function<Completion()>;

  virtual ~Workers() = default;
  virtual void submit(Job job) = 0;
  /// Runs the completions of the jobs that have ended, waiting at most `limit` for the first.
  virtual void complete(Duration limit) = 0;
};

/// Starts threads as jobs need them. Destroying it waits for the jobs that have begun.
std::unique_ptr<Workers> make_thread_pool();

}  // namespace muster
