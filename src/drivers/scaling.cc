// Auto Scaling groups, with their policies and schedules.

#include "drivers/services.h"

namespace muster {
namespace {

using enum Change;
using Kind = Failure::Kind;

const Link group_link{"AWS::AutoScaling::AutoScalingGroup", "AutoScalingGroupName"};

/// Of muster's own tags, nodes inherit only those that say whose they are.
List group_tags(const Value& group, const Value& tags) {
  List pairs = as_pairs(tags);
  for (Value& pair : pairs) {
    const std::string key = pair["Key"].text();
    pair.slot("PropagateAtLaunch") =
        key != tag::address && key != tag::protect && !key.starts_with(tag::pin);
    pair.slot("ResourceId") = group;
    pair.slot("ResourceType") = "auto-scaling-group";
  }
  return pairs;
}

const Tagging group_tagging{
    .filter = filter_by_owner,
    .attach =
        [](const ResourceType&, const Value& tags, Value& request) {
          request.slot("Tags") = group_tags(request["AutoScalingGroupName"], tags);
        },
    .add =
        [](const Api& api, const ResourceType&, const Write& write, const Value& tags) {
          api.call("autoscaling", "CreateOrUpdateTags",
                   Map{{"Tags", group_tags(write.live.id, tags)}});
        },
    .remove =
        [](const Api& api, const ResourceType&, const Write& write, const Strings& keys) {
          Value tags;
          for (const std::string& key : keys) tags.set(key, write.live.properties["Tags"][key]);
          api.call("autoscaling", "DeleteTags", Map{{"Tags", group_tags(write.live.id, tags)}});
        },
};

void join_subnets(const Write& /*write*/, Value& request) {
  const Value& subnets = request["VPCZoneIdentifier"];
  if (subnets.is_list()) request.set("VPCZoneIdentifier", join(subnets.texts(), ","));
}

Value change_target_groups(const Api& api, const Write& write) {
  const auto send = [&](const char* call, const List& groups) {
    for (const List& some : chunks(groups, 10)) {
      api.call("autoscaling", call,
               Map{{"AutoScalingGroupName", write.live.id}, {"TargetGroupARNs", some}});
    }
  };
  const Value& wanted = write.desired["TargetGroupARNs"];
  const Value& live = write.live.properties["TargetGroupARNs"];
  send("AttachLoadBalancerTargetGroups", without(wanted, live));
  send("DetachLoadBalancerTargetGroups", without(live, wanted));
  return {};
}

/// A group that may not terminate its machines never finishes being deleted.
Value delete_group(const Api& api, const Write& write) {
  const std::string& name = write.live.id;
  if (has(write.live.attributes["Suspended"].texts(), "Terminate")) {
    api.call("autoscaling", "ResumeProcesses",
             Map{{"AutoScalingGroupName", name}, {"ScalingProcesses", List{"Terminate"}}});
  }
  try {
    api.call("autoscaling", "DeleteAutoScalingGroup",
             Map{{"AutoScalingGroupName", name}, {"ForceDelete", true}});
  } catch (const aws::CallError& error) {
    // This code is also the answer for a group that is gone or going, so the group is asked for.
    if (error.refusal.code != "ValidationError") throw;
    const Value found = describe_group(api, name);
    if (found.is_null()) throw Failure(Kind::absent, error.what());
    if (found["Status"].is_empty()) throw;
  }
  return {};
}

void shape_group(const Api& /*api*/, Value& group) {
  group.set("VPCZoneIdentifier", split(group["VPCZoneIdentifier"].text(), ","));
  group.set("Suspended", group.collect("SuspendedProcesses.ProcessName"));
}

ResourceType group() {
  constexpr const char* update = "UpdateAutoScalingGroup";
  return {
      .rules = {.name = group_link.type,
                .noun = "scaling group",
                .properties = {{.name = "AutoScalingGroupName", .change = replace},
                               {.name = "MinSize", .update = update},
                               {.name = "MaxSize", .update = update},
                               {.name = "DesiredCapacity", .change = initial},
                               {.name = "LaunchTemplate", .update = update},
                               // Running machines cannot change VPC, so the group cannot either.
                               {.name = "VpcId", .change = replace, .write_only = true},
                               {.name = "VPCZoneIdentifier", .change = follow, .update = update},
                               {.name = "AvailabilityZones", .update = update},
                               {.name = "TargetGroupARNs", .update = "target groups"},
                               {.name = "HealthCheckType", .unset = "EC2", .update = update},
                               {.name = "HealthCheckGracePeriod", .update = update},
                               {.name = "Cooldown",
                                .unset = 300,
                                .read = "DefaultCooldown",
                                .send = "DefaultCooldown",
                                .update = update},
                               {.name = "TerminationPolicies",
                                .compare = Compare::in_order,
                                .unset = List{"Default"},
                                .update = update}},
                .named_by = "AutoScalingGroupName",
                .patience = 30min,
                .headline = {"MinSize", "MaxSize"}},
      .service = "autoscaling",
      .id = "AutoScalingGroupName",
      .attributes = {"Suspended"},
      .tagging = &group_tagging,
      .list = {.call = "DescribeAutoScalingGroups",
               .result = "AutoScalingGroups",
               .by_id = "AutoScalingGroupNames"},
      .shape = shape_group,
      .create = {.name = "CreateAutoScalingGroup", .prepare = join_subnets},
      .updates = {{.name = update, .prepare = join_subnets},
                  {.name = "target groups", .run = change_target_groups}},
      .destroy = {.run = delete_group},
      .status = {.path = "Status", .leaving = {"Delete in progress"}},
      // The group checks its template by a dry launch, which meets every new dependency's lag.
      .errors = {{"ValidationError", "iam instance profile", Kind::lagging,
                  "AWS::IAM::InstanceProfile"},
                 {"ValidationError", "security group", Kind::lagging, "AWS::EC2::SecurityGroup"},
                 {"ValidationError", "key pair", Kind::lagging, "AWS::EC2::KeyPair"},
                 {"ValidationError", "subnet id", Kind::lagging, "AWS::EC2::Subnet"},
                 {"ValidationError", "target groups may not be valid", Kind::lagging,
                  "AWS::ElasticLoadBalancingV2::TargetGroup"},
                 {"ValidationError", "specified launch template", Kind::lagging,
                  "AWS::EC2::LaunchTemplate"},
                 {"ValidationError", "default service linked role", Kind::blocked}},
  };
}

List suspension_of(const Value& group) {
  if (group["Suspended"].is_empty()) return {};
  return {Map{{"ScalingProcesses", group["Suspended"]}}};
}

/// Suspends all that is wanted, whatever was seen, since nodes may have resumed some meanwhile.
Value set_suspension(const Api& api, const Write& write) {
  const Value& wanted = write.desired["ScalingProcesses"];
  const Value name = either(write.desired, write.live.properties)["AutoScalingGroupName"];
  const auto send = [&](const char* call, const Value& processes) {
    // With no processes named, both calls mean all of them.
    if (processes.is_empty()) return;
    api.call("autoscaling", call,
             Map{{"AutoScalingGroupName", name}, {"ScalingProcesses", processes}});
  };
  send("SuspendProcesses", wanted);
  send("ResumeProcesses", without(write.live.properties["ScalingProcesses"], wanted));
  return {};
}

/// Not a property of the group, because it must come after the group's nodes.
ResourceType suspension() {
  return {
      .rules = {.name = "Muster::AutoScaling::Suspension",
                .noun = "process suspension",
                .properties = {{.name = "AutoScalingGroupName"}, {.name = "ScalingProcesses"}},
                .key = {"AutoScalingGroupName"},
                .parent = group_link,
                .ends_with = group_link,
                .headline = {"ScalingProcesses"}},
      .service = "autoscaling",
      .list = {.expand = suspension_of},
      .create = {.run = set_suspension},
      .destroy = {.run = set_suspension},
  };
}

ResourceType policy() {
  return {
      .rules = {.name = "AWS::AutoScaling::ScalingPolicy",
                .noun = "scaling policy",
                .properties = {{.name = "AutoScalingGroupName"},
                               {.name = "PolicyName"},
                               {.name = "PolicyType", .change = replace},
                               {.name = "AdjustmentType"},
                               {.name = "ScalingAdjustment"},
                               {.name = "MinAdjustmentMagnitude"},
                               {.name = "Cooldown"},
                               {.name = "StepAdjustments"},
                               {.name = "MetricAggregationType"},
                               {.name = "EstimatedInstanceWarmup"},
                               {.name = "TargetTrackingConfiguration"}},
                .key = {"AutoScalingGroupName", "PolicyName"},
                .parent = group_link,
                .ends_with = group_link,
                .headline = {"PolicyType"}},
      .service = "autoscaling",
      .list = {.call = "DescribePolicies", .result = "ScalingPolicies"},
      .create = {.name = "PutScalingPolicy"},
      .destroy = {.name = "DeletePolicy"},
  };
}

ResourceType scheduled_action() {
  return {
      .rules = {.name = "AWS::AutoScaling::ScheduledAction",
                .noun = "scheduled action",
                .properties = {{.name = "AutoScalingGroupName"},
                               {.name = "ScheduledActionName"},
                               {.name = "Recurrence"},
                               {.name = "TimeZone"},
                               // For a recurring action, AWS reports the next run as its start.
                               {.name = "StartTime", .write_only = true},
                               {.name = "EndTime"},
                               {.name = "MinSize"},
                               {.name = "MaxSize"},
                               {.name = "DesiredCapacity"}},
                .key = {"AutoScalingGroupName", "ScheduledActionName"},
                .parent = group_link,
                .ends_with = group_link,
                .headline = {"Recurrence", "StartTime", "MinSize", "MaxSize", "DesiredCapacity"}},
      .service = "autoscaling",
      .list = {.call = "DescribeScheduledActions", .result = "ScheduledUpdateGroupActions"},
      .create = {.name = "PutScheduledUpdateGroupAction"},
      .destroy = {.name = "DeleteScheduledAction"},
  };
}

}  // namespace

Value describe_group(const Api& api, const Value& name) {
  return api
      .call("autoscaling", "DescribeAutoScalingGroups", Map{{"AutoScalingGroupNames", List{name}}})
      .at("AutoScalingGroups.0");
}

Types scaling_types() { return {group(), suspension(), policy(), scheduled_action()}; }

}  // namespace muster
