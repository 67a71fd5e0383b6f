#include "base/error.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace muster {

Error system_error(std::string_view doing) {
  return Error(fmt::format("{}: {}", doing, std::generic_category().message(errno)));
}

void require(bool holds, std::string_view invariant) {
  if (holds) return;
  fmt::print(stderr, "muster: internal error: {}\n", invariant);
  std::abort();
}

}  // namespace muster
