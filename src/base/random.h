// Randomness for tokens, ids and jitter; never for keys. Seeded in tests. Safe to share.
#pragma once

#include <cstdint>
#include <mutex>
#include <random>
#include <string>

namespace muster {

class Random {
 public:
  Random();
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// From 0 up to, but not including, `bound`.
  std::uint64_t below(std::uint64_t bound);
  /// 32 hex digits, which fits every idempotency token of AWS.
  std::string token();

 private:
  std::mutex mutex_;
  std::mt19937_64 engine_;
};

}  // namespace muster
