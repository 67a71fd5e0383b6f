#include "base/random.h"

#include <fmt/core.h>

namespace muster {

Random::Random() {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device()};
  engine_.seed(seed);
}

std::uint64_t Random::below(std::uint64_t bound) {
  const std::lock_guard lock(mutex_);
  return engine_() % bound;
}

std::string Random::token() {
  const std::lock_guard lock(mutex_);
  const std::uint64_t high = engine_();
  return fmt::format("{:016x}{:016x}", high, engine_());
}

}  // namespace muster
