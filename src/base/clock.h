// Time, behind an interface so that tests of long waits take none.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace muster {

using namespace std::chrono_literals;
using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time now() = 0;
  virtual void sleep(Duration duration) = 0;
};

Clock& system_clock();

/// Formats in UTC, as strftime does. The default is ISO 8601.
std::string format_time(Time time, const char* format = "%Y-%m-%dT%H:%M:%SZ");
/// Reads an ISO 8601 date, or date and time. With no offset it is UTC.
std::optional<Time> parse_time(std::string_view text);
/// "0.4s", "12s", "3m05s".
std::string format_duration(Duration duration);

}  // namespace muster
