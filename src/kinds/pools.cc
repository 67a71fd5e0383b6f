// `server_pools`: a scaling group, and an identity for each of its nodes.

#include "kinds/all.h"
#include "kinds/common.h"
#include "kinds/dns.h"
#include "kinds/firewall.h"
#include "kinds/launch.h"
#include "kinds/placement.h"
#include "kinds/scaling.h"

namespace muster {
namespace {

constexpr DiagnosticKind same_for_all_nodes{"same-for-all-nodes"};

constexpr int largest_pool = 10'000;

const Strings processes = {
    "Launch",      "Terminate",       "AddToLoadBalancer", "AlarmNotification", "AZRebalance",
    "HealthCheck", "InstanceRefresh", "ReplaceUnhealthy",  "ScheduledActions"};

bool wants_address(const Element& entry) { return entry["static_ip"]["assign_ip"].is_true(); }

Strings suspended(const Element& entry) {
  const Strings given = entry["suspend_processes"].texts();
  Strings chosen = processes;
  std::erase_if(chosen,
                [&](const std::string& each) { return !has(given, each) && !has(given, "all"); });
  return chosen;
}

Value node_facts(const Scope& scope, int index) {
  const Element& pattern = scope.entry()["node_name"];
  const Value name = pattern ? pattern.value_for(Map{{"index", index}}).text()
                             : scope.cloud_name(63, std::to_string(index));
  return Map{{"index", index}, {"name", name}};
}

/// The address and the records belong to the index, so they do not wait for a machine, and stay
/// when it goes.
void lower_node(Scope scope, const Value& group, int index) {
  const Element& entry = scope.entry();
  const Value facts = node_facts(scope, index);
  const std::string name = facts["name"].text();
  const std::string part = fmt::format("node/{}", index);
  const Map tags = {{"Name", name}};
  if (!matches(name, R"([A-Za-z0-9][\w.-]{0,252})")) {
    scope.report(bad_value, entry["node_name"], "`{}` is not a host name", name);
  }
  scope.at(entry["node_name"] ? entry["node_name"] : entry["name"])
      .claim("node name " + lower(name), part, "the node name " + name);

  const Handle node = scope.add(
      part, node_type,
      {{"AutoScalingGroupName", group}, {"MayResume", suspended(entry)}, {"Tags", tags}}, name);
  Value address = node.attribute("BestIp");
  if (wants_address(entry)) {
    const Handle elastic =
        scope.add(part + "/address", "AWS::EC2::EIP", {{"Domain", "vpc"}, {"Tags", tags}}, name);
    scope.add(part + "/association", "AWS::EC2::EIPAssociation",
              {{"AllocationId", elastic.id()}, {"InstanceId", node.id()}}, name);
    address = elastic.attribute("PublicIp");
  }
  lower_dns_records(scope, {.name = name,
                            .part = part + "/",
                            .node = facts,
                            .public_address = address,
                            .private_address = node.attribute("PrivateIp")});
}

void check_sizes(Scope& scope) {
  const Element& entry = scope.entry();
  const Element& least = entry["min_size"];
  const Element& most = entry["max_size"];
  const Element& desired = entry["desired_capacity"];
  if (!least || !most) return;
  if (least.integer() > most.integer()) {
    scope
        .report(conflicting_keys, least, "`min_size` is {}, which is more than `max_size`",
                least.integer())
        .note(most.span, fmt::format("that is {}", most.integer()));
  } else if (desired &&
             (desired.integer() < least.integer() || desired.integer() > most.integer())) {
    scope.report(conflicting_keys, desired, "`desired_capacity` must be from {} to {}",
                 least.integer(), most.integer());
  }
}

/// False if nodes would share a name.
bool check_names_vary(Scope& scope) {
  bool vary = true;
  const auto check = [&](const Element& name, const char* variable) {
    if (!name || name.per_node || scope.entry()["max_size"].integer() < 2) return;
    scope.report(same_for_all_nodes, name, "every node would be named `{}`", name.text())
        .help(fmt::format("put ${{{{ {} }}}} in the name", variable));
    vary = false;
  };
  check(scope.entry()["node_name"], "node.index");
  for (const Element& record : scope.entry()["dns_records"]) check(record["name"], "node.name");
  const Element& pattern = scope.entry()["node_name"];
  try {
    pattern.value_for(Map{{"index", 0}});
  } catch (const Error&) {
    scope.report(bad_value, pattern,
                 "`node_name` makes `node.name`, so it can use only `node.index`");
    vary = false;
  }
  return vary;
}

Placement place_pool(Scope& scope) {
  const Element& entry = scope.entry();
  Placement placement = place(scope, entry["vpc"]);
  if (const Element& listed = entry["vpc_zone_identifier"]) {
    scope.need(entry, "vpc", "for its security group, a pool with `vpc_zone_identifier`");
    placement = {.vpc_id = placement.vpc_id, .provisional = true};
    for (const std::string& id : split(listed.text(), ","))
      placement.subnet_ids.emplace_back(trim(id));
  }
  if (entry["vpc"])
    scope.forbid(entry, {"zones"}, "is for a pool with no `vpc`; choose subnets instead");
  if (wants_address(entry) && !placement.provisional && !placement.all_public) {
    scope
        .report(conflicting_keys, entry["static_ip"],
                "an Elastic IP is of no use in a private subnet")
        .help("set `subnet_pref: all_public` under `vpc`");
  }
  return placement;
}

Value zones_of(Scope& scope) {
  if (scope.entry()["vpc"].given()) return {};
  Strings zones;
  for (const Element& zone : scope.entry()["zones"]) zones.push_back(read_zone(scope, zone));
  return zones.empty() ? all_zones(scope) : zones;
}

struct Membership {
  List target_groups;
  /// It has the key "" while some balancer is not known.
  Map traffic_labels;
  Strings listeners;
};

Membership join_balancers(Scope& scope) {
  Membership membership;
  for (const Element& reference : scope.entry()["loadbalancers"]) {
    const Value balancer = scope.follow(reference, "loadbalancers").exports;
    if (balancer["target_groups"].is_null()) membership.traffic_labels[""];
    for (const auto& [name, group] : balancer["target_groups"].map()) {
      if (group["target_type"] != "instance" ||
          std::ranges::count(membership.target_groups, group["arn"]) > 0)
        continue;
      membership.target_groups.push_back(group["arn"]);
      membership.traffic_labels[name] =
          Value::join({balancer["full_name"], "/", group["full_name"]});
    }
    for (const std::string& address : balancer["_listeners"].texts())
      membership.listeners.push_back(address);
  }
  return membership;
}

void lower_pool(Scope& scope) {
  const Element& entry = scope.entry();
  const Element& launch = entry["basis"]["launch_template"];
  check_sizes(scope);
  const Placement placement = place_pool(scope);
  const Membership membership = join_balancers(scope);
  const List firewalls = lower_firewall(scope, placement.vpc_id);

  Scope launching = scope;
  const Value data = lower_launch_data(launching, launch, firewalls);
  const Handle launch_template = launching.add(
      "template", "AWS::EC2::LaunchTemplate",
      {{"LaunchTemplateName", scope.cloud_name(128, scope.scrubbed() ? "template" : "")},
       {"LaunchTemplateData", data}});

  Scope grouping = scope;
  const Value zones = zones_of(grouping);
  const Handle group = grouping.add_principal(
      "group", "AWS::AutoScaling::AutoScalingGroup",
      {{"AutoScalingGroupName", scope.cloud_name(255)},
       {"MinSize", entry["min_size"].scalar},
       {"MaxSize", entry["max_size"].scalar},
       {"DesiredCapacity", entry.first_of({"desired_capacity", "min_size"}).scalar},
       // A number, not $Latest, so that what nodes launch from changes only when a plan says so.
       {"LaunchTemplate", Map{{"LaunchTemplateId", launch_template.id()},
                              {"Version", launch_template.attribute("LatestVersionNumber")}}},
       {"VpcId", either(placement.vpc_id, "default")},
       {"VPCZoneIdentifier", zones.is_null() ? placement.subnet_ids : Value()},
       {"AvailabilityZones", zones},
       {"TargetGroupARNs", membership.target_groups},
       {"HealthCheckType", entry["health_check_type"].scalar},
       {"HealthCheckGracePeriod", entry["health_check_grace_period"].scalar},
       {"Cooldown", entry["default_cooldown"].scalar},
       {"TerminationPolicies", entry["termination_policies"].value()}});
  group.after(placement.ready);
  // A target group that no listener uses checks nobody's health, and has no request metric.
  group.after(membership.listeners);
  lower_scaling(scope, group, membership.traffic_labels);
  if (const Strings chosen = suspended(entry); !chosen.empty()) {
    scope.add("suspension", "Muster::AutoScaling::Suspension",
              {{"AutoScalingGroupName", group.id()}, {"ScalingProcesses", chosen}});
  }
  scope.provide({{"name", group.id()},
                 {"security_group", firewalls.front()},
                 {"launch_template", launch_template.id()}});

  Pool pool{scope.address(), launch["size"].text(),
            [scope, id = group.id()](int index, Graph& graph) {
              lower_node(scope.detached(graph), id, index);
            }};
  // Two nodes show most mistakes, without knowing how many there will be.
  Graph trial;
  const std::int64_t samples =
      check_names_vary(scope) ? std::clamp<std::int64_t>(entry["max_size"].integer(), 1, 2) : 0;
  for (int index = 0; index < samples; ++index) pool.add_node(index, trial);
  scope.add_pool(std::move(pool));
}

}  // namespace

Kind pool_kind() {
  using namespace keys;
  Strings suspendable = processes;
  suspendable.emplace_back("all");
  const Keys own = {
      integer("min_size", "The fewest nodes").required().between(0, largest_pool),
      integer("max_size", "The most nodes").required().between(0, largest_pool),
      integer("desired_capacity",
              "The size at creation. After that it is the policies', the schedule's or yours")
          .between(0, largest_pool),
      object(
          "basis", "What nodes are launched from",
          Keys{object("launch_template",
                      "A change makes a new numbered version, which new nodes use", launch_keys())
                   .alias("launch_config")
                   .required()} +
              missing({"server", "instance_id"}))
          .required(),
      vpc_key("The network and subnets. Without it, the account's default VPC", "all_private"),
      text("vpc_zone_identifier",
           "Subnet ids with commas between, instead of the VPC's own choice"),
      text("zones", "With no `vpc`, the zones to use. The default is all").list(),
      text("node_name",
           "Such as `web${{ node.index }}`. The default is the pool's name in AWS and the index")
          .per_node(),
      object("static_ip", "An Elastic IP for each node",
             Keys{boolean("assign_ip", "False means none").otherwise(true)} +
                 missing({"ip"}, "the nodes of a pool cannot share one address"))
          .or_just("assign_ip"),
      reference_key("loadbalancers", "Nodes join every target group of these").list(),
      text("suspend_processes",
           "What Auto Scaling must not do. `up` resumes those that it needs while it resizes")
          .one_of(suspendable)
          .list(),
      text("health_check_type", "What decides that a node is dead")
          .one_of({"EC2", "ELB"})
          .otherwise("EC2"),
      integer("health_check_grace_period", "Seconds before a new node is judged")
          .at_least(0)
          .otherwise(300),
      integer("default_cooldown", "Seconds between simple scaling actions")
          .at_least(0)
          .otherwise(300),
      text("termination_policies", "Which node goes when the pool shrinks by itself")
          .one_of({"Default", "OldestInstance", "NewestInstance", "OldestLaunchConfiguration",
                   "OldestLaunchTemplate", "ClosestToNextInstanceHour", "AllocationStrategy"})
          .list(),
  };
  return {
      entry_key("server_pools", "An Auto Scaling group whose nodes keep their names and addresses",
                own + machine_keys() + firewall_keys() + dns_record_keys(true) + scaling_keys() +
                    missing_unless(0, {"wait_for_nodes"}) +
                    missing_unless(false, {"rolling_update"}) +
                    missing({"scale_in_protection", "notifications", "lifecycle_hooks",
                             "mixed_instances"})),
      lower_pool,
      {{"name", "The group's name in AWS"},
       {"security_group", "The id of its own group"},
       {"launch_template", "The template's id"}}};
}

}  // namespace muster
