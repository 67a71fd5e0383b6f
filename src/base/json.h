// Values as JSON text. Keys come out sorted, so equal values give equal text.
#pragma once

#include "base/value.h"

namespace muster {

/// Throws Error when `text` is not JSON.
Value parse_json(std::string_view text);

/// What is not known yet is written as the text "(known after up)".
std::string to_json(const Value& value);
std::string to_pretty_json(const Value& value);

}  // namespace muster
