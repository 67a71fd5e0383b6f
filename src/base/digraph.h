// Order and cycles in a directed graph whose vertices are numbered from 0.
#pragma once

#include <cstddef>
#include <vector>

namespace muster {

/// For each vertex, those that must come before it.
using Digraph = std::vector<std::vector<std::size_t>>;

/// The strongly connected components, each after all that it depends on. In a graph with no
/// cycle, each has one vertex.
std::vector<std::vector<std::size_t>> components_in_order(const Digraph& graph);

}  // namespace muster
