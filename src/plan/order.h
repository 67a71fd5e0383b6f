// Says which steps wait for which.
#pragma once

#include "plan/plan.h"

namespace muster {

/// Fills in `after` and `implied`. The result has no cycle.
void order_steps(std::vector<Step>& steps, const Graph& graph, const Catalog& catalog);

}  // namespace muster
