// Load balancers, their target groups and their listeners.

#include "drivers/services.h"

namespace muster {
namespace {

using enum Change;
using Kind = Failure::Kind;

const Link balancer_link{"AWS::ElasticLoadBalancingV2::LoadBalancer", "LoadBalancerArn"};

const Tagging balancer_tagging{
    .attach = attach_pairs,
    .read =
        [](const Api& api, const ResourceType&, const List& ids) {
          Map tags;
          for (const Value& each :
               api.list("elbv2", "DescribeTags", Map{{"ResourceArns", ids}}, "TagDescriptions")) {
            tags.emplace(each["ResourceArn"].text(), from_pairs(each["Tags"]));
          }
          return tags;
        },
    .at_once = 20,
    .add =
        [](const Api& api, const ResourceType&, const Write& write, const Value& tags) {
          api.call("elbv2", "AddTags",
                   Map{{"ResourceArns", List{write.live.id}}, {"Tags", as_pairs(tags)}});
        },
    .remove =
        [](const Api& api, const ResourceType&, const Write& write, const Strings& keys) {
          api.call("elbv2", "RemoveTags",
                   Map{{"ResourceArns", List{write.live.id}}, {"TagKeys", keys}});
        },
};

/// Attributes have no way to be unset, so a lowering always gives every one that it knows.
void attributes_as_pairs(const Write& /*write*/, Value& request) {
  request.set("Attributes", as_pairs(request["Attributes"]));
}

/// The end of an ARN, which is how metrics name the object.
Value full_name(const Value& arn, std::string_view after) {
  const Strings parts = split(arn.text(), after);
  return parts.empty() ? Value() : parts.back();
}

void shape_balancer(const Api& /*api*/, Value& item) {
  if (item["LoadBalancerArn"].is_null()) return;
  item.set("Subnets", item.collect("AvailabilityZones.SubnetId"));
  item.set("DNSName", lower(item["DNSName"].text()));
  item.set("LoadBalancerFullName", full_name(item["LoadBalancerArn"], ":loadbalancer/"));
}

void read_balancer_attributes(const Api& api, Value& item) {
  const Map request = {{"LoadBalancerArn", item["LoadBalancerArn"]}};
  item.set("Attributes",
           from_pairs(api.call("elbv2", "DescribeLoadBalancerAttributes", request)["Attributes"]));
}

ResourceType balancer() {
  return {
      .rules = {.name = balancer_link.type,
                .noun = "load balancer",
                .properties = {{.name = "Name", .change = replace, .read = "LoadBalancerName"},
                               {.name = "Type", .change = replace, .unset = "application"},
                               {.name = "Scheme", .change = replace, .unset = "internet-facing"},
                               {.name = "VpcId", .change = replace},
                               {.name = "Subnets", .change = follow, .update = "SetSubnets"},
                               {.name = "SecurityGroups", .update = "SetSecurityGroups"},
                               {.name = "LoadBalancerAttributes",
                                .unset = Map{{"idle_timeout.timeout_seconds", "60"}},
                                .read = "Attributes",
                                .send = "Attributes",
                                .update = "ModifyLoadBalancerAttributes"}},
                .named_by = "Name",
                .known_by = "DNSName",
                .usable_at_once = true,
                .patience = 15min,
                .headline = {"Scheme"},
                .cost = "billed by the hour"},
      .service = "elbv2",
      .id = "LoadBalancerArn",
      .attributes = {"DNSName", "CanonicalHostedZoneId", "LoadBalancerFullName"},
      .tagging = &balancer_tagging,
      .list = {.call = "DescribeLoadBalancers",
               .result = "LoadBalancers",
               .detail = read_balancer_attributes},
      .shape = shape_balancer,
      .create = {.name = "CreateLoadBalancer", .result = "LoadBalancers"},
      .updates = {{.name = "ModifyLoadBalancerAttributes", .prepare = attributes_as_pairs}},
      .destroy = {.name = "DeleteLoadBalancer"},
      .status = {.path = "State.Code",
                 .ready = {"active", "active_impaired"},
                 .failed = {"failed"},
                 .reason = "State.Reason"},
      .errors = {{"InvalidSecurityGroup", "", Kind::lagging, "AWS::EC2::SecurityGroup"},
                 {"InvalidSubnet", "internet gateway", Kind::lagging,
                  "AWS::EC2::VPCGatewayAttachment"}},
  };
}

void shape_target_group(const Api& /*api*/, Value& item) {
  item.set("TargetGroupFullName", full_name(item["TargetGroupArn"], ":"));
}

void read_group_attributes(const Api& api, Value& item) {
  const Map request = {{"TargetGroupArn", item["TargetGroupArn"]}};
  item.set("Attributes",
           from_pairs(api.call("elbv2", "DescribeTargetGroupAttributes", request)["Attributes"]));
}

ResourceType target_group() {
  constexpr const char* modify = "ModifyTargetGroup";
  return {
      .rules =
          {.name = "AWS::ElasticLoadBalancingV2::TargetGroup",
           .noun = "target group",
           .properties = {{.name = "Name", .change = replace, .read = "TargetGroupName"},
                          {.name = "Protocol", .change = replace},
                          {.name = "Port", .change = replace},
                          {.name = "VpcId", .change = replace},
                          {.name = "TargetType", .change = replace, .unset = "instance"},
                          {.name = "HealthCheckProtocol", .update = modify},
                          {.name = "HealthCheckPort", .unset = "traffic-port", .update = modify},
                          {.name = "HealthCheckPath", .update = modify},
                          {.name = "HealthCheckIntervalSeconds", .update = modify},
                          {.name = "HealthCheckTimeoutSeconds", .update = modify},
                          {.name = "HealthyThresholdCount", .update = modify},
                          {.name = "UnhealthyThresholdCount", .update = modify},
                          {.name = "Matcher", .update = modify},
                          {.name = "TargetGroupAttributes",
                           .unset = Map{{"deregistration_delay.timeout_seconds", "300"}},
                           .read = "Attributes",
                           .send = "Attributes",
                           .update = "ModifyTargetGroupAttributes"}},
           .named_by = "Name",
           .headline = {"Protocol", "Port"}},
      .service = "elbv2",
      .id = "TargetGroupArn",
      .attributes = {"TargetGroupFullName"},
      .tagging = &balancer_tagging,
      .list = {.call = "DescribeTargetGroups",
               .result = "TargetGroups",
               .detail = read_group_attributes},
      .shape = shape_target_group,
      .create = {.name = "CreateTargetGroup", .result = "TargetGroups"},
      .updates = {{.name = "ModifyTargetGroupAttributes", .prepare = attributes_as_pairs}},
      .destroy = {.name = "DeleteTargetGroup"},
      .errors = {{"ValidationError", "vpc id", Kind::lagging, "AWS::EC2::VPC"}},
  };
}

/// A listener that gains or loses TLS must be told all of its settings at once.
void send_all_settings(const Write& write, Value& request) {
  for (const char* name : {"Protocol", "SslPolicy", "Certificates", "DefaultActions"}) {
    request.set(name, write.desired[name]);
  }
}

ResourceType listener() {
  constexpr const char* modify = "ModifyListener";
  return {
      .rules = {.name = "AWS::ElasticLoadBalancingV2::Listener",
                .noun = "listener",
                .properties = {{.name = "LoadBalancerArn"},
                               {.name = "Port"},
                               {.name = "Protocol", .update = modify},
                               {.name = "SslPolicy", .update = modify},
                               {.name = "Certificates", .update = modify},
                               {.name = "DefaultActions", .update = modify}},
                .key = {"LoadBalancerArn", "Port"},
                .parent = balancer_link,
                .ends_with = balancer_link},
      .service = "elbv2",
      .attributes = {"ListenerArn"},
      .list = {.call = "DescribeListeners", .result = "Listeners"},
      .create = {.name = "CreateListener", .result = "Listeners"},
      .updates = {{.name = modify, .prepare = send_all_settings}},
      .destroy = {.name = "DeleteListener"},
      // Waiting cannot mend this, whatever else is new.
      .errors = {{"CertificateNotFound", "", Kind::refused}},
  };
}

}  // namespace

Types balancer_types() { return {balancer(), target_group(), listener()}; }

}  // namespace muster
