// This process's surroundings, and other programs. No shell is ever involved.
#pragma once

#include <functional>
#include <map>

#include "base/files.h"
#include "base/text.h"

namespace muster {

/// Environment variables. An empty one counts as unset.
class Environment {
 public:
  using Variables = std::map<std::string, std::string, std::less<>>;

  Environment() = default;
  explicit Environment(Variables variables) : variables_(std::move(variables)) {}
  static Environment current();

  Strings names() const { return keys_of(variables_); }
  std::string get(std::string_view name, std::string_view fallback = "") const;
  /// muster's folder under an XDG variable, whose default is `under_home`.
  std::string folder(std::string_view variable, std::string_view under_home) const;

 private:
  Variables variables_;
};

/// Runs a program to its end and gives its standard output. Throws Error unless it exits 0.
using ProcessRunner = std::function<std::string(const Strings& command)>;
std::string run_process(const Strings& command);

/// Starts a program in a session of its own, with its output in `log`. It inherits `kept`.
int start_detached(const Strings& command, const std::string& log, const Descriptor& kept);

std::string user_name();
std::string host_name();

}  // namespace muster
