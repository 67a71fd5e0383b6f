#include "base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"

namespace muster {
namespace {

/// `redirects` pairs a descriptor of ours with its number in the child.
pid_t spawn(Strings command, const std::vector<std::pair<int, int>>& redirects, short flags) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] : redirects) posix_spawn_file_actions_adddup2(&actions, from, to);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, flags);

  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  if (failure != 0) throw system_error("cannot run " + command[0]);
  return child;
}

}  // namespace

Environment Environment::current() {
  Environment environment;
  for (char** each = environ; *each; ++each) {
    const std::string_view text = *each;
    const auto equals = text.find('=');
    environment.variables_.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

std::string Environment::get(std::string_view name, std::string_view fallback) const {
  const auto found = variables_.find(name);
  return std::string(found == variables_.end() || found->second.empty() ? fallback : found->second);
}

std::string Environment::folder(std::string_view variable, std::string_view under_home) const {
  if (get(variable).empty() && get("HOME").empty()) {
    throw Error(fmt::format("neither {} nor HOME is set", variable));
  }
  return get(variable, fmt::format("{}/{}", get("HOME"), under_home)) + "/muster";
}

std::string run_process(const Strings& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot make a pipe");
  const Descriptor output(ends[0]);
  const pid_t child = spawn(command, {{Descriptor(ends[1]).number(), STDOUT_FILENO}}, 0);
  std::string text = read_all(output, "the output of " + command[0], largest_file);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0) throw Error(fmt::format("`{}` failed", join(command, " ")));
  return text;
}

int start_detached(const Strings& command, const std::string& log, const Descriptor& kept) {
  remove_file(log);
  const Descriptor output = open_private(log);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  return spawn(command,
               {{nothing.number(), STDIN_FILENO},
                {output.number(), STDOUT_FILENO},
                {output.number(), STDERR_FILENO},
                {kept.number(), kept.number()}},
               POSIX_SPAWN_SETSID);
}

std::string user_name() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
  return found ? entry.pw_name : std::to_string(getuid());
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace muster
