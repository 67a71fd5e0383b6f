#include "resource/resource.h"

#include <algorithm>

#include "base/digraph.h"
#include "base/error.h"

namespace muster {
namespace {

struct Numbered {
  std::vector<const Resource*> resources;
  Digraph edges;
};

Numbered number(const Graph& graph) {
  Numbered numbered;
  std::map<std::string_view, std::size_t> index;
  for (const auto& [address, resource] : graph) {
    index.emplace(address, numbered.resources.size());
    numbered.resources.push_back(&resource);
  }
  for (const Resource* resource : numbered.resources) {
    auto& edges = numbered.edges.emplace_back();
    for (const std::string& used : resource->uses()) {
      if (const auto found = index.find(used); found != index.end()) edges.push_back(found->second);
    }
  }
  return numbered;
}

}  // namespace

Strings Resource::uses() const {
  std::set<std::string> used(after.begin(), after.end());
  for (const Reference& reference : properties.references()) used.insert(reference.address);
  return {used.begin(), used.end()};
}

Strings find_cycle(const Graph& graph) {
  const Numbered numbered = number(graph);
  for (const auto& component : components_in_order(numbered.edges)) {
    const std::set<std::size_t> inside(component.begin(), component.end());
    // Within a component every vertex has a way on, so a walk must meet itself.
    std::vector<std::size_t> walk;
    std::set<std::size_t> visited;
    std::size_t vertex = *inside.begin();
    while (visited.insert(vertex).second) {
      const auto& edges = numbered.edges[vertex];
      const auto next = std::ranges::find_if(edges, [&](auto to) { return inside.contains(to); });
      if (next == edges.end()) break;
      walk.push_back(vertex);
      vertex = *next;
    }
    Strings cycle;
    for (auto each = std::ranges::find(walk, vertex); each != walk.end(); ++each) {
      cycle.push_back(numbered.resources[*each]->address);
    }
    if (!cycle.empty()) return cycle;
  }
  return {};
}

std::vector<const Resource*> in_dependency_order(const Graph& graph) {
  const Numbered numbered = number(graph);
  std::vector<const Resource*> ordered;
  for (const auto& component : components_in_order(numbered.edges)) {
    require(component.size() == 1, "the resource graph has no cycle");
    ordered.push_back(numbered.resources[component.front()]);
  }
  return ordered;
}

Value spelt_out(const Value& value) {
  return value.substitute(
      [](const Reference& each) { return each.address + " " + each.attribute; });
}

std::string entry_of(std::string_view address) {
  return std::string(address.substr(0, address.find('/')));
}

}  // namespace muster
