#include "base/cidr.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "base/text.h"

namespace muster {
namespace {

std::uint32_t mask(int prefix) { return prefix == 0 ? 0 : ~std::uint32_t{0} << (32 - prefix); }

}  // namespace

std::optional<Cidr> Cidr::parse(std::string_view text) {
  const Strings parts = split(trim(text), "/");
  in_addr address{};
  if (parts.empty() || parts.size() > 2 || inet_pton(AF_INET, parts[0].c_str(), &address) != 1) {
    return std::nullopt;
  }
  const std::int64_t length = parts.size() == 1 ? 32 : parse_integer(parts[1]).value_or(-1);
  if (length < 0 || length > 32) return std::nullopt;
  const int prefix = static_cast<int>(length);
  return Cidr{ntohl(address.s_addr) & mask(prefix), prefix};
}

std::string Cidr::text() const {
  return fmt::format("{}.{}.{}.{}/{}", first >> 24, first >> 16 & 255, first >> 8 & 255,
                     first & 255, prefix);
}

bool Cidr::contains(const Cidr& other) const {
  return other.prefix >= prefix && (other.first & mask(prefix)) == first;
}

Cidr Cidr::part(int bits, std::uint32_t index) const {
  const auto offset = static_cast<std::uint32_t>(std::uint64_t{index} << (32 - prefix - bits));
  return {first + offset, prefix + bits};
}

}  // namespace muster
