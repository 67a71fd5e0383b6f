// Spaces the calls of one action once AWS has throttled it, and lets go as calls succeed.
#pragma once

#include <map>
#include <mutex>

#include "base/clock.h"

namespace muster::aws {

class Pacer {
 public:
  /// Books the next turn of `action`, and says when that is.
  Time book(const std::string& action, Time now);
  /// `sent` is when the throttled call left.
  void throttled(const std::string& action, Time sent, Time now);
  void succeeded(const std::string& action);

 private:
  struct Pace {
    double gap_ms = 0;
    Time next_turn;
    Time slowed;
  };

  std::mutex mutex_;
  std::map<std::string, Pace> paces_;
};

}  // namespace muster::aws
