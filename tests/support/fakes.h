// Stand-ins for time, the network and the disk.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "aws/http.h"
#include "base/value.h"

namespace muster {

/// Makes failures readable.
void PrintTo(const Value& value, std::ostream* out);  // NOLINT(readability-identifier-naming)

class FakeClock final : public Clock {
 public:
  Time now() override { return Time(Duration(milliseconds_)); }
  void sleep(Duration duration) override { milliseconds_ += duration.count(); }

 private:
  std::atomic<std::int64_t> milliseconds_ = 1'893'456'000'000;  // the first moment of 2030
};

/// Answers with `handler`, or else with the scripted responses in turn, the last for ever.
class FakeTransport final : public aws::Transport {
 public:
  aws::Response send(const aws::Request& request) override;

  std::function<aws::Response(const aws::Request&)> handler;
  /// A status of 0 stands for a lost reply.
  std::deque<aws::Response> script;
  std::vector<aws::Request> requests;

 private:
  std::mutex mutex_;
};

aws::Response xml_error(int status, std::string_view code, std::string_view message = "no");

/// A temporary folder, which is the working folder for as long as it lives.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::string former_;
};

/// What the Error that `work` throws says, or "" if it throws none.
std::string error_from(const std::function<void()>& work);

/// Compares a file of the project with `actual`. With UPDATE_EXPECTED set, it rewrites the file.
void expect_file(const std::string& path, const std::string& actual);

}  // namespace muster
