// IPv4 blocks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace muster {

/// Host bits are always zero, which is how AWS stores a block.
struct Cidr {
  std::uint32_t first = 0;
  int prefix = 0;

  /// A bare address is a /32.
  static std::optional<Cidr> parse(std::string_view text);

  std::string text() const;
  bool contains(const Cidr& other) const;
  bool overlaps(const Cidr& other) const { return contains(other) || other.contains(*this); }
  /// Block number `index` of those that are `bits` longer.
  Cidr part(int bits, std::uint32_t index) const;
};

}  // namespace muster
