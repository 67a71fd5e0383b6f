// YAML, and JSON as a part of it, to Elements. Aliases and merge keys are resolved here.
#pragma once

#include "basket/element.h"

namespace muster {

/// Maps a place in the text that was parsed to where the user wrote it.
using Locator = std::function<Span(const Span& parsed)>;

/// After a syntax error the result is refused. An empty file gives an absent element.
Element read_yaml(const Source& source, Diagnostics& diagnostics, const Locator& locate = {});

}  // namespace muster
