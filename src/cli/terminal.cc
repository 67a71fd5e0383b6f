#include "cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace muster {

Stream::Stream(int descriptor, const Environment& environment)
    : descriptor_(descriptor),
      live_(isatty(descriptor) == 1 && environment.get("TERM") != "dumb"),
      colour_(live_ && environment.get("NO_COLOR").empty()) {}

std::size_t Stream::width() const {
  winsize size{};
  return ioctl(descriptor_, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void Stream::write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor_, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno != EINTR) {
      failed_ = failed_ || errno != EPIPE;
      return;
    }
  }
}

bool ask_yes_or_no(const Stream& prompts, std::string_view question) {
  if (isatty(STDIN_FILENO) != 1)
    throw Error("there is no terminal to ask on; add --yes to go ahead");
  prompts.write(fmt::format("{} [y/N] ", question));
  std::string answer;
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) answer += c;
  return has({"y", "yes"}, lower(trim(answer)));
}

std::string as_table(const std::vector<Strings>& rows) {
  std::vector<std::size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:{}}", printable(row[i]), widths[i] + 2);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace muster
