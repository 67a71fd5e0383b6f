// Questions about the account itself, and about what AWS offers in a region.
#pragma once

#include "drivers/api.h"

namespace muster {

std::string account_id(const Api& api);
/// The regions that the account has switched on.
Strings enabled_regions(const Api& api);

/// Answers one of the questions that kinds/facts.h lists. Throws Error if there is no one answer.
Value look_up(const Api& api, const Value& question);
/// The part of `look_up` that is about objects.
Value describe_foreign(const Api& api, const Value& question);

}  // namespace muster
