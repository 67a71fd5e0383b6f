#include "base/digraph.h"

#include <algorithm>
#include <limits>

namespace muster {

// Tarjan's algorithm, with an explicit stack so that a long chain cannot overflow the real one.
std::vector<std::vector<std::size_t>> components_in_order(const Digraph& graph) {
  constexpr std::size_t unvisited = 0;
  constexpr std::size_t placed = std::numeric_limits<std::size_t>::max();
  struct Visit {
    std::size_t vertex;
    std::size_t height;  // of `open`, with this vertex on top
    std::size_t next_edge = 0;
  };

  std::vector<std::vector<std::size_t>> components;
  std::vector<std::size_t> lowest(graph.size(), unvisited);
  std::vector<std::size_t> open;
  std::vector<Visit> path;
  const auto enter = [&](std::size_t vertex) {
    open.push_back(vertex);
    lowest[vertex] = open.size();
    path.push_back({vertex, open.size()});
  };

  for (std::size_t root = 0; root < graph.size(); ++root) {
    if (lowest[root] == unvisited) enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_edge < graph[visit.vertex].size()) {
        const std::size_t other = graph[visit.vertex][visit.next_edge];
        if (lowest[other] == unvisited) {
          enter(other);
        } else {
          lowest[visit.vertex] = std::min(lowest[visit.vertex], lowest[other]);
          ++visit.next_edge;
        }
        continue;
      }
      if (lowest[visit.vertex] == visit.height) {
        const auto first = open.begin() + static_cast<std::ptrdiff_t>(visit.height - 1);
        for (const std::size_t member : components.emplace_back(first, open.end())) {
          lowest[member] = placed;
        }
        open.erase(first, open.end());
      }
      path.pop_back();
    }
  }
  return components;
}

}  // namespace muster
