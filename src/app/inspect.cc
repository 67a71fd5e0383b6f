#include "app/inspect.h"

#include "fleet/nodes.h"

namespace muster {
namespace {

std::string state_of(const Step& step) {
  if (step.action == Action::remove) return "stray";
  if (step.action == Action::wait) return "pending";
  return step.action == Action::create && step.differences.empty() ? "missing" : "drifted";
}

void sort_by(List& rows, const char* key) {
  std::ranges::stable_sort(rows, natural_less, [&](const Value& row) { return row[key].text(); });
}

}  // namespace

List inspect_objects(Session& session, const Deploy& deploy) {
  const Records records = session.state().records(deploy.id);
  Objects objects;
  session.in_account_of(deploy, [&] {
    objects = observe(session.cloud(), session.clock(), {.owner = deploy.marks()}, records);
  });

  // Drift is the plan that would bring back what was last applied.
  Graph applied;
  std::map<ObjectKey, Value> rows;  // by family and address
  const auto row_for = [&](const Record& record, const std::string& key) -> Value& {
    const Map fresh = {{"entry", entry_of(record.address)},
                       {"address", record.address},
                       {"type", record.family.type},
                       {"noun", session.cloud().rules(record.family.type).noun},
                       {"label", record.label},
                       {"id", record.id},
                       {"state", record.intended.is_null() ? "ok" : "unfinished"},
                       {"drift", List()}};
    return rows.try_emplace({record.family, key}, fresh).first->second;
  };
  for (const auto& [token, record] : records) {
    row_for(record, record.address);
    if (record.applied.is_null()) continue;
    applied[record.address] = {.address = record.address,
                               .family = record.family,
                               .properties = record.applied,
                               .shared = record.shared};
  }
  for (const Step& step : make_plan(applied, records, objects, session.cloud().catalog()).steps) {
    const bool removes = step.action == Action::remove;
    if (removes &&
        (step.replacing || (!step.record.token.empty() && !applied.contains(step.record.address))))
      continue;
    Value& row = row_for(step.record, removes ? step.live.id : step.record.address);
    row.set("state", state_of(step));
    for (const Difference& each : step.differences) {
      row.slot("drift").push(
          Map{{"property", each.path}, {"applied", each.after}, {"live", each.before}});
    }
  }
  List all;
  for (auto& [key, row] : rows) all.push_back(std::move(row));
  sort_by(all, "address");
  return all;
}

List inspect_nodes(Session& session, const Deploy& deploy) {
  Survey survey{.owner = deploy.marks()};
  std::map<std::string, std::string> pool_of_group;
  std::map<std::string, Value> rows;  // by address
  std::map<std::string, std::string> address_of_instance;
  for (const auto& [token, record] : session.state().records(deploy.id)) {
    const Pool pool{entry_of(record.address)};
    if (record.address == pool.group_address()) {
      survey.families[{node_type, record.family.region}];
      pool_of_group[record.id] = pool.entry;
    }
    const auto index = node_index(record.address);
    if (!index) continue;
    Value& row = rows[pool.node_address(*index)];
    row.set("pool", pool.entry);
    row.set("index", *index);
    row.set("state", "missing");
    if (record.family.type == node_type) address_of_instance[record.id] = record.address;
    if (record.family.type == node_type || record.family.type == "AWS::EC2::EIP")
      row.set("name", record.label);
    if (record.family.type == "AWS::EC2::EIP") row.set("public_ip", record.attributes["PublicIp"]);
    if (record.family.type == "AWS::Route53::RecordSet") row.slot("dns").push(record.label);
  }

  Objects machines;
  session.in_account_of(deploy, [&] { machines = session.cloud().look(survey); });
  for (const Object& machine : machines) {
    const std::string pool = pool_of_group[machine.properties["AutoScalingGroupName"].text()];
    const auto named = address_of_instance.find(machine.id);
    // One that no `up` has named yet comes after those of its pool that have an index.
    Value& row =
        rows[named == address_of_instance.end() ? pool + "/unnamed/" + machine.id : named->second];
    const Value& about = machine.attributes;
    row.set("pool", pool);
    row.set("instance_id", machine.id);
    row.set("state", machine.status == Status::ready ? about["State"] : machine.reason);
    row.set("instance_type", about["InstanceType"]);
    row.set("zone", about["Zone"]);
    row.set("private_ip", about["PrivateIp"]);
    row.set("public_ip", either(about["PublicIp"], row["public_ip"]));
  }

  Strings addresses = keys_of(rows);
  std::ranges::sort(addresses, natural_less);
  List all;
  for (const std::string& address : addresses) {
    Value& row = all.emplace_back(std::move(rows[address]));
    for (const char* key :
         {"index", "name", "instance_id", "instance_type", "zone", "private_ip", "public_ip"})
      row.slot(key);
    Strings names = row["dns"].texts();
    std::ranges::sort(names);
    row.set("dns", names);
    row.set("pool", row["pool"].text().substr(row["pool"].text().find('.') + 1));
  }
  return all;
}

}  // namespace muster
