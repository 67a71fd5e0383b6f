// What a pool's lowering leaves for later: which nodes there are depends on the live group.
#pragma once

#include "resource/resource.h"

namespace muster {

constexpr const char* node_type = "Muster::AutoScaling::Node";

struct Pool {
  std::string entry;
  std::string instance_type;
  /// Adds one node, with its address and records.
  std::function<void(int index, Graph& graph)> add_node;

  std::string group_address() const { return entry + "/group"; }
  std::string suspension_address() const { return entry + "/suspension"; }
  /// What belongs to the node has addresses below this one.
  std::string node_address(int index) const { return entry + "/node/" + std::to_string(index); }
};

}  // namespace muster
