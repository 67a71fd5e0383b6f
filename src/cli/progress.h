// What is going on, on stderr. Each finished entry gets a lasting line. Below those, a terminal
// gets a live view of what is being waited for and retried; anything else gets plain lines.
#pragma once

#include "app/session.h"
#include "cli/terminal.h"

namespace muster {

class ProgressView final : public Listener {
 public:
  ProgressView(const Stream& stream, bool verbose, const std::atomic<bool>& interrupted)
      : stream_(stream), verbose_(verbose), interrupted_(interrupted) {}

  void begin(const Plan& plan) override;
  void change(const Step& step, Progress progress, const std::string& note) override;
  void tick() override;
  void end() override;
  void warn(const std::string& message) override;
  void attempted(const aws::Attempt& attempt) override;

 private:
  struct Tally {
    std::size_t left = 0;
    std::map<Action, std::size_t> done;
  };
  struct Activity {
    Progress progress;
    std::string note;
    Time since;
  };
  struct Retrying {
    std::string problem;
    Time since;
    Time latest;
  };
  /// Steps of one entry and type that are at the same thing, as one line.
  struct Summary {
    std::string text;
    std::string gist;  // the text without what changes by the second
    Duration age;
    bool stalled;
  };

  std::vector<Summary> summaries() const;
  void say(const std::string& line);
  void erase_live_view();
  void draw_live_view();

  const Stream& stream_;
  bool verbose_;
  const std::atomic<bool>& interrupted_;

  std::mutex mutex_;
  Time began_;
  Time drawn_;
  std::size_t total_ = 0;
  std::size_t finished_ = 0;
  std::size_t live_lines_ = 0;
  bool told_of_interruption_ = false;
  std::map<std::string, Tally> entries_;
  std::map<const Step*, Activity> active_;
  std::map<std::string, Retrying> retries_;  // by call
  /// When each plain line about a wait was last written.
  std::map<std::string, Time> mentioned_;
};

/// "subnet public", or "VPC".
std::string name_of(const Record& record);

}  // namespace muster
