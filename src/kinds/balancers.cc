// `loadbalancers`: an application balancer, with its listeners and target groups.

#include "kinds/all.h"
#include "kinds/common.h"
#include "kinds/dns.h"
#include "kinds/firewall.h"
#include "kinds/placement.h"

namespace muster {
namespace {

constexpr DiagnosticKind too_few_zones{"too-few-zones"};
constexpr DiagnosticKind unknown_target_group{"unknown-target-group"};
constexpr DiagnosticKind unreachable_balancer{"unreachable-balancer", Severity::warning};

constexpr const char* default_codes = "200,301,302";

Key protocol_key(std::string name, std::string doc) {
  return keys::text(std::move(name), std::move(doc)).one_of({"HTTP", "HTTPS"});
}

Key port_key(std::string name, std::string doc) {
  return keys::integer(std::move(name), std::move(doc)).between(1, 65535);
}

Key codes_key() {
  return keys::text("httpcode", "The statuses that count as healthy. The default is 200,301,302")
      .matching(R"([2-4]\d\d([,-][2-4]\d\d)*)", "statuses such as `200,301` or `200-299`");
}

Key healthcheck_key(std::string doc) {
  using namespace keys;
  return object("healthcheck", std::move(doc),
                {text("target", "Such as `HTTP:8080/health`")
                     .required()
                     .matching(R"((?i)HTTPS?:\d{1,5}(/\S*)?)", "HTTP:port/path or HTTPS:port/path"),
                 integer("timeout", "Seconds to wait for an answer").between(2, 120).otherwise(5),
                 integer("interval", "Seconds between checks").between(5, 300).otherwise(30),
                 integer("unhealthy_threshold", "Failures before a target is out")
                     .between(2, 10)
                     .otherwise(2),
                 integer("healthy_threshold", "Successes before it is back")
                     .between(2, 10)
                     .otherwise(10),
                 codes_key()})
      .or_just("target");
}

/// With no check given, these are AWS's own, stated so that removing a check restores them.
Map health_properties(Scope& scope, const Element& check, const std::string& protocol,
                      const Value& codes) {
  Strings target = {protocol, "traffic-port", ""};
  if (check["target"]) matches(check["target"].text(), R"((\w+):(\d+)(.*))", &target);
  if (check["timeout"] && check["interval"] &&
      check["timeout"].integer() >= check["interval"].integer()) {
    scope.report(conflicting_keys, check["timeout"], "`timeout` must be less than `interval`");
  }
  return {{"HealthCheckProtocol", upper(target[0])},
          {"HealthCheckPort", target[1]},
          {"HealthCheckPath", target[2].empty() ? "/" : target[2]},
          {"HealthCheckTimeoutSeconds", either(check["timeout"].scalar, 5)},
          {"HealthCheckIntervalSeconds", either(check["interval"].scalar, 30)},
          {"UnhealthyThresholdCount", either(check["unhealthy_threshold"].scalar, 2)},
          {"HealthyThresholdCount", either(check["healthy_threshold"].scalar, 5)},
          {"Matcher",
           Map{{"HttpCode", either(check["httpcode"].scalar, either(codes, default_codes))}}}};
}

class Balancer {
 public:
  Balancer(Scope& scope, Handle balancer, Value vpc_id)
      : scope_(scope), balancer_(balancer), vpc_id_(std::move(vpc_id)) {}

  void add_all() {
    const Element& entry = scope_.entry();
    for (const Element& group : entry["targetgroups"]) {
      const std::string name = group["name"].text();
      const Value arn = add_group(name, name, group["proto"].text(), group["port"].scalar, group);
      if (!entry["listeners"].given())
        add_listener(group, group["proto"].text(), group["port"].scalar, arn);
    }
    if (!entry["targetgroups"].given())
      scope_.need(entry, "listeners", "a balancer with no `targetgroups`");
    for (const Element& listener : entry["listeners"]) {
      add_listener(listener, listener["lb_protocol"].text(), listener["lb_port"].scalar,
                   group_for(listener));
    }
  }

  const Value& groups() const { return groups_; }
  const Strings& listeners() const { return listeners_; }

 private:
  Value group_for(const Element& listener) {
    const Element& entry = scope_.entry();
    const Element& named = listener["targetgroup"];
    if (!entry["targetgroups"].given() && !named) {
      const std::string part = lower(listener["lb_protocol"].text()) + listener["lb_port"].text();
      return add_group(part, entry["name"].text() + part,
                       listener.first_of({"instance_protocol", "lb_protocol"}).text(),
                       listener.first_of({"instance_port", "lb_port"}).scalar, listener);
    }
    if (!scope_.need(listener, "targetgroup", "with `targetgroups`, a listener")) return {};
    if (groups_[named.text()].is_null()) {
      scope_
          .report(unknown_target_group, named, "the balancer has no target group `{}`",
                  named.text())
          .suggest(named.text(), keys_of(groups_.map()));
    }
    const Value& group = groups_[named.text()];
    if (listener["instance_port"] && listener["instance_port"].scalar != group["port"]) {
      scope_.forbid(listener, {"instance_port"}, "differs from the target group's `port`");
    }
    scope_.ignore(listener["instance_protocol"], "the target group's `proto` decides");
    scope_.forbid(listener, {"healthcheck"}, "belongs on the target group");
    return group["arn"];
  }

  Value add_group(const std::string& part, const std::string& name, const std::string& protocol,
                  const Value& port, const Element& source) {
    const Element& entry = scope_.entry();
    const Element& check = source["healthcheck"] ? source["healthcheck"] : entry["healthcheck"];
    const std::string type = either(source["target_type"].scalar, "instance").text();
    Map properties = health_properties(scope_, check, protocol, source["httpcode"].scalar);
    // What cannot be changed is part of the name, so a successor can stand beside its predecessor.
    properties["Name"] =
        scope_.cloud_name(32, lower(join({part, protocol + port.text(), type.substr(0, 2)}, "-")));
    properties["Protocol"] = protocol;
    properties["Port"] = port;
    properties["TargetType"] = type;
    properties["VpcId"] = vpc_id_;
    const std::int64_t draining =
        std::max<std::int64_t>(0, entry["connection_draining_timeout"].integer());
    properties["TargetGroupAttributes"] =
        Map{{"deregistration_delay.timeout_seconds", std::to_string(draining)}};
    const Handle group = scope_.at(source).add(
        "targetgroup/" + part, "AWS::ElasticLoadBalancingV2::TargetGroup", properties, name);
    groups_.slot(name) = Map{{"arn", group.id()},
                             {"full_name", group.attribute("TargetGroupFullName")},
                             {"port", port},
                             {"target_type", type}};
    return group.id();
  }

  void add_listener(const Element& source, const std::string& protocol, const Value& port,
                    const Value& group) {
    Map properties = {
        {"LoadBalancerArn", balancer_.id()},
        {"Port", port},
        {"Protocol", protocol},
        {"DefaultActions", List{Map{{"Type", "forward"}, {"TargetGroupArn", group}}}}};
    if (protocol != "HTTPS") {
      scope_.forbid(source, {"ssl_certificate_id", "tls_policy"}, "is for HTTPS");
    } else if (scope_.need(source, "ssl_certificate_id", "HTTPS")) {
      static const std::map<std::string, std::string> policies = {
          {"tls1.0", "ELBSecurityPolicy-TLS13-1-0-2021-06"},
          {"tls1.1", "ELBSecurityPolicy-TLS13-1-1-2021-06"},
          {"tls1.2", "ELBSecurityPolicy-TLS13-1-2-2021-06"},
          {"tls1.3", "ELBSecurityPolicy-TLS13-1-3-2021-06"}};
      properties["Certificates"] =
          List{Map{{"CertificateArn", source["ssl_certificate_id"].scalar}}};
      properties["SslPolicy"] = policies.at(either(source["tls_policy"].scalar, "tls1.2").text());
    }
    listeners_.push_back(scope_.at(source)
                             .add("listener/" + port.text(),
                                  "AWS::ElasticLoadBalancingV2::Listener", properties,
                                  protocol + " " + port.text())
                             .address());
  }

  Scope& scope_;
  Handle balancer_;
  Value vpc_id_;
  Value groups_;
  Strings listeners_;
};

void check_placement(Scope& scope, const Placement& placement) {
  const Element& entry = scope.entry();
  if (placement.provisional) return;
  if (placement.zones.size() < 2 || placement.zones.size() < placement.subnet_ids.size()) {
    scope.report(
        too_few_zones, entry["vpc"],
        "a balancer needs one subnet in each of at least two zones; this gives it {} in {}",
        count_of(placement.subnet_ids.size(), "subnet"), count_of(placement.zones.size(), "zone"));
  }
  if (!placement.all_public && !entry["private"].is_true()) {
    scope
        .report(conflicting_keys, entry["vpc"], "a public balancer cannot stand in private subnets")
        .help("set `private: true`, or `subnet_pref: all_public`");
  }
}

void lower_balancer(Scope& scope) {
  const Element& entry = scope.entry();
  if (entry["classic"].is_true()) {
    scope.report(bad_value, entry["classic"], "Classic balancers are not supported")
        .help("remove `classic` to get an application balancer");
  }
  if (!entry["ingress_rules"].given() && !entry["add_firewall_rules"].given()) {
    scope.report(unreachable_balancer, entry["name"], "nothing may reach this balancer")
        .help("listeners do not open their ports; add `ingress_rules`");
  }
  const Placement placement = place(scope, entry["vpc"]);
  check_placement(scope, placement);
  const List firewalls = lower_firewall(scope, placement.vpc_id);
  const Handle handle =
      scope.add_principal("balancer", "AWS::ElasticLoadBalancingV2::LoadBalancer",
                          {{"Name", scope.cloud_name(32)},
                           {"Type", "application"},
                           {"Scheme", entry["private"].is_true() ? "internal" : "internet-facing"},
                           {"VpcId", placement.vpc_id},
                           {"Subnets", placement.subnet_ids},
                           {"SecurityGroups", firewalls},
                           {"LoadBalancerAttributes",
                            Map{{"idle_timeout.timeout_seconds", entry["idle_timeout"].text()}}}});
  // AWS refuses a public balancer in a VPC that has no gateway yet.
  if (!entry["private"].is_true()) handle.after(placement.ready);

  Balancer balancer(scope, handle, placement.vpc_id);
  balancer.add_all();
  const Map exports = {{"arn", handle.id()},
                       {"dns_name", handle.attribute("DNSName")},
                       {"zone_id", handle.attribute("CanonicalHostedZoneId")},
                       {"full_name", handle.attribute("LoadBalancerFullName")},
                       {"security_group", firewalls.front()},
                       {"target_groups", balancer.groups()},
                       {"_listeners", balancer.listeners()}};
  scope.provide(exports);
  lower_dns_records(scope, {.name = scope.cloud_name(32), .balancer = exports});
}

}  // namespace

Kind balancer_kind() {
  using namespace keys;
  const Keys own = {
      vpc_key("The network, and one subnet in each of at least two zones", "all_public").required(),
      boolean("private", "Reachable only from inside the VPC"),
      boolean("classic", "Only false"),
      integer("idle_timeout", "Seconds before a quiet connection is closed")
          .between(1, 4000)
          .otherwise(60),
      integer("connection_draining_timeout",
              "Seconds that a leaving target gets to finish. Negative means none")
          .between(-1, 3600)
          .otherwise(300),
      healthcheck_key("For the target groups that have none of their own"),
      object("listeners", "The ports to listen on. The default is one for each target group",
             Keys{port_key("lb_port", "The balancer's port").required(),
                  protocol_key("lb_protocol", "The balancer's protocol").required(),
                  port_key("instance_port", "The nodes' port. The default is `lb_port`"),
                  protocol_key("instance_protocol",
                               "The nodes' protocol. The default is `lb_protocol`"),
                  text("targetgroup", "One of `targetgroups`"),
                  healthcheck_key("For this listener's own target group"),
                  text("ssl_certificate_id", "For HTTPS, the certificate's ARN")
                      .matching("arn:.+", "an ARN"),
                  text("tls_policy", "The oldest TLS allowed. The default is tls1.2")
                      .one_of({"tls1.0", "tls1.1", "tls1.2", "tls1.3"})} +
                 missing({"ssl_certificate_name", "redirect", "rules"}))
          .list(),
      object("targetgroups", "The default is one for each listener",
             {name_key("Unique in the balancer"),
              protocol_key("proto", "The targets' protocol").required(),
              port_key("port", "The targets' port").required(),
              text("target_type", "What the targets are. Pools join only groups of instances")
                  .one_of({"instance", "ip"}),
              healthcheck_key("For this group"), codes_key()})
          .list(),
  };
  return {entry_key("loadbalancers", "An application load balancer",
                    own + firewall_keys() + dns_record_keys(false) +
                        no_effect({"override_name", "global", "ip_stickiness_policy"},
                                  "it has none on AWS in Mu either") +
                        missing({"zones", "app_cookie_stickiness_policy"},
                                "it is for Classic balancers") +
                        missing_unless(false, {"cross_zone_unstickiness"}) +
                        missing({"lb_cookie_stickiness_policy", "access_log", "alarms"})),
          lower_balancer,
          {{"dns_name", "The name that clients use"},
           {"arn", "The balancer's ARN"},
           {"zone_id", "The zone id that an alias to it needs"},
           {"full_name", "Its name in metrics"},
           {"security_group", "The id of its own group"},
           {"target_groups", "By name: `arn`, `full_name`, `port` and `target_type`"}}};
}

}  // namespace muster
