// Says which steps wait for which.
#pragma once

#include "plan/plan.h"

namespace muster {

/// Fills in `after` and `implied`. The result has no cycle.
///
/// Gives the addresses that cannot be updated in place after all: what they hold must go before
/// there is anything for them to move to.
Strings order_steps(std::vector<Step>& steps, const Graph& graph, const Catalog& catalog);

}  // namespace muster
