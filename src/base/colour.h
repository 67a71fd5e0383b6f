// Terminal colours.
#pragma once

#include <string>
#include <string_view>

namespace muster {

enum class Colour { bold = 1, faint = 2, red = 31, green = 32, yellow = 33 };

inline std::string paint(bool enabled, Colour colour, std::string_view text) {
  if (!enabled || text.empty()) return std::string(text);
  std::string painted = "\x1b[";
  painted.append(std::to_string(static_cast<int>(colour))).append("m");
  return painted.append(text).append("\x1b[0m");
}

}  // namespace muster
