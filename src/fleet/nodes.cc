#include "fleet/nodes.h"

#include "base/text.h"

namespace muster {
namespace {

/// What exists of one entry.
struct Holdings {
  const Object* group = nullptr;
  const Record* group_record = nullptr;
  /// Every index that something is recorded or tagged under.
  std::set<int> indexes;
};

class Roster {
 public:
  Roster(const Records& records, Objects& objects) {
    for (const auto& [token, record] : records) {
      recorded_.emplace(record.key(), &record);
      note_index(record.address);
    }
    for (Object& object : objects) {
      if (object.status == Status::gone) continue;
      const std::string& address = address_of(object);
      note_index(address);
      if (object.status == Status::leaving) continue;
      if (object.family.type == node_type) {
        members_[{object.family.region, object.properties["AutoScalingGroupName"].text()}]
            .push_back(&object);
      } else if (address == Pool{entry_of(address)}.group_address()) {
        holdings_[entry_of(address)].group = &object;
        holdings_[entry_of(address)].group_record = record_of(object);
      }
    }
  }

  void add(const Pool& pool, Graph& graph) {
    Resource& group = graph.at(pool.group_address());
    const Holdings& held = holdings_[pool.entry];
    const std::int64_t present =
        (held.group ? held.group->properties : group.properties)["DesiredCapacity"].integer();
    const std::int64_t size =
        std::min(std::max(present, limit(group, held, "MinSize")), limit(group, held, "MaxSize"));
    // Should the group have to be made anew, it comes back at the size that it had.
    group.properties.set("DesiredCapacity", size);

    std::vector<Object*> members;
    if (held.group) members = members_[{held.group->family.region, held.group->id}];
    const auto standing_by = std::ranges::count_if(
        members, [](const Object* each) { return each->attributes["Standby"].is_true(); });
    const auto wanted = static_cast<std::size_t>(size + standing_by);
    const bool shrinking = held.group && size < present;
    const std::map<int, Object*> seats =
        seat(pool, members, held.indexes, std::max(wanted, shrinking ? members.size() : 0));

    Strings nodes;
    bool resizing = shrinking;
    for (const auto& [index, member] : seats) {
      if (shrinking && nodes.size() == wanted) break;
      pool.add_node(index, graph);
      nodes.push_back(pool.node_address(index));
      resizing = resizing || !member || member->status == Status::failed;
    }
    order_suspension(pool, graph, nodes, resizing);
  }

 private:
  const Record* record_of(const Object& object) const {
    const auto found = recorded_.find(object.key());
    return found == recorded_.end() ? nullptr : found->second;
  }

  const std::string& address_of(const Object& object) const {
    const Record* record = record_of(object);
    return record ? record->address : object.marks.address;
  }

  void note_index(const std::string& address) {
    if (const auto index = node_index(address)) holdings_[entry_of(address)].indexes.insert(*index);
  }

  /// A limit that a schedule moves stays where it is, unless the basket's has changed.
  static std::int64_t limit(const Resource& group, const Holdings& held, const char* name) {
    const bool left_alone = has(group.shared, name) && held.group_record &&
                            held.group_record->applied[name] == group.properties[name];
    return (left_alone ? held.group->properties : group.properties)[name].integer();
  }

  /// At least `count` indexes, each with its member if it has one yet.
  std::map<int, Object*> seat(const Pool& pool, std::vector<Object*> members,
                              const std::set<int>& known, std::size_t count) const {
    // If two machines claim one index, state's word counts. The fittest get the lowest free ones.
    std::ranges::sort(members, {}, [&](const Object* each) {
      return std::tuple(!record_of(*each), each->status, each->id);
    });
    std::map<int, Object*> seats;
    std::vector<Object*> unseated;
    for (Object* member : members) {
      const std::string& address = address_of(*member);
      const auto index = entry_of(address) == pool.entry ? node_index(address) : std::nullopt;
      if (index && seats.emplace(*index, member).second) continue;
      member->marks.address.clear();
      unseated.push_back(member);
    }

    for (auto vacant = known.begin(); vacant != known.end() && seats.size() < count; ++vacant)
      seats.try_emplace(*vacant);
    for (int index = 0; seats.size() < count; ++index) seats.try_emplace(index);
    auto next = unseated.begin();
    for (auto& [index, member] : seats) {
      if (member || next == unseated.end()) continue;
      member = *next++;
      member->marks.address = pool.node_address(index);
    }
    return seats;
  }

  /// Nodes resume the processes that resizing needs, so those are suspended only afterwards.
  static void order_suspension(const Pool& pool, Graph& graph, const Strings& nodes,
                               bool resizing) {
    const auto found = graph.find(pool.suspension_address());
    if (found == graph.end()) return;
    Resource& suspension = found->second;
    Strings needed = suspension.properties["ScalingProcesses"].texts();
    std::erase_if(needed, [](const std::string& each) {
      return !has({"Launch", "Terminate", "AddToLoadBalancer"}, each);
    });
    if (needed.empty()) return;
    suspension.after = nodes;
    if (resizing)
      suspension.redo = join(needed, ", ") + " may be resumed while the pool is resized";
  }

  std::map<ObjectKey, const Record*> recorded_;
  std::map<std::string, Holdings> holdings_;  // by entry
  std::map<std::pair<std::string, std::string>, std::vector<Object*>>
      members_;  // by region and group
};

}  // namespace

void add_nodes(const std::vector<Pool>& pools, const Records& records, Objects& objects,
               Graph& graph) {
  if (pools.empty()) return;
  Roster roster(records, objects);
  for (const Pool& pool : pools) roster.add(pool, graph);
}

std::optional<int> node_index(std::string_view address) {
  const Strings parts = split(address, "/");
  const auto index =
      parts.size() > 2 && parts[1] == "node" ? parse_integer(parts[2]) : std::nullopt;
  if (!index || *index < 0 || *index > 1'000'000) return std::nullopt;
  return static_cast<int>(*index);
}

}  // namespace muster
