// Decides which indexes each pool has, from its live group, and adds their nodes to the graph.
// After that the ordinary planner does the rest, so one plan shows it all.
//
// A machine keeps its index for life. An index that has lost its machine is filled before a new one
// is opened, and then the lowest free one is. When muster shrinks a pool, the highest go.
#pragma once

#include "resource/pool.h"
#include "resource/record.h"

namespace muster {

/// Also gives each member of a group that holds no index the address of the one that it is to take.
void add_nodes(const std::vector<Pool>& pools, const Records& records, Objects& objects,
               Graph& graph);

/// The index in an address at or below a node's.
std::optional<int> node_index(std::string_view address);

}  // namespace muster
