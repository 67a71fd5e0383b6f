// Files that the build copies into the program. See cmake/Embed.cmake.
#pragma once

#include <map>
#include <string_view>

namespace muster {

/// File name to content.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;

}  // namespace muster
