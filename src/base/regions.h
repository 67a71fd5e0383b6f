// What the name of an AWS region looks like. A pattern, so that new regions need no new muster.
#pragma once

#include <string_view>

namespace muster {

constexpr std::string_view region_pattern =
    R"((us-gov|us|eu|ap|sa|ca|me|af|il|mx|cn)-(central|east|west|(north|south)(east|west)?)-\d)";

}  // namespace muster
