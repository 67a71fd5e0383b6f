#include "kinds/dns.h"

#include "kinds/all.h"
#include "kinds/common.h"
#include "kinds/placement.h"

namespace muster {
namespace {

constexpr DiagnosticKind foreign_zone{"foreign-zone"};

constexpr std::string_view domain_pattern =
    R"((\*\.)?([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?\.)*[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)";

std::string plain_domain(const std::string& written) {
  std::string name = lower(written);
  if (name.ends_with('.')) name.pop_back();
  return name;
}

Keys record_keys() {
  using namespace keys;
  return Keys{text("type", "`R53ALIAS` is an alias")
                  .one_of({"A", "AAAA", "CAA", "CNAME", "MX", "NS", "PTR", "SPF", "SRV", "TXT",
                           "R53ALIAS"}),
              integer("ttl", "In seconds. An alias has none")
                  .between(0, 2'147'483'647)
                  .otherwise(7200),
              boolean("append_environment_name", "Adds the environment to the name, as a label")} +
         missing({"weight", "region", "failover", "geo_location", "healthchecks"}) +
         missing_unless(false, {"override_existing"});
}

/// The record's whole name. "@" and the zone's own name are its apex.
std::string full_name(Scope& scope, const Element& record, const std::string& written,
                      const std::string& zone) {
  std::string name = plain_domain(written);
  if (name == "@" || name == zone) name.clear();
  if (name.ends_with("." + zone)) name.resize(name.size() - zone.size() - 1);
  Strings labels = {
      name, record["append_environment_name"].is_true() ? lower(scope.facts().env) : "", zone};
  std::erase(labels, "");
  name = join(labels, ".");
  if (name.size() > 253 || !matches(name, domain_pattern)) {
    scope.report(bad_value, record["name"] ? record["name"] : record, "`{}` is not a DNS name",
                 name);
  }
  return name;
}

Value alias_to(const Value& name, const Value& zone_id) {
  return Map{{"DNSName", name}, {"HostedZoneId", zone_id}, {"EvaluateTargetHealth", false}};
}

/// Text goes in quotes, in strings of at most 255 bytes. Text that has its quotes is left alone.
Value as_txt(const Value& value) {
  if (!value.is_known()) return Value::join({"\"", value, "\""});
  const std::string text = value.text();
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) return value;
  Strings pieces;
  for (std::size_t at = 0; at == 0 || at < text.size(); at += 255) {
    std::string piece = "\"";
    for (const char c : text.substr(at, 255)) {
      if (c == '"' || c == '\\') piece += '\\';
      const auto byte = static_cast<unsigned char>(c);
      piece += byte < 32 || byte > 126 ? fmt::format("\\{:03o}", byte) : std::string(1, c);
    }
    pieces.push_back(piece + "\"");
  }
  return join(pieces, " ");
}

struct RecordSet {
  std::string name;
  std::string type;  // may be R53ALIAS
  Value value;       // a list, or the alias target
  const Element* source;
};

void add_record_set(Scope& scope, const std::string& part, const Value& zone,
                    const RecordSet& set) {
  const bool alias = set.type == "R53ALIAS";
  const std::string type = alias ? "A" : set.type;
  const Element& source = *set.source;
  if ((type == "CNAME" || type == "NS") && zone["name"] == set.name) {
    scope.report(bad_value, source, "the zone's own name cannot have a {} record", type)
        .help("use `type: R53ALIAS`");
  }
  if (alias) scope.forbid(source, {"ttl"}, "has no meaning for an alias");
  scope.at(source).add(part, "AWS::Route53::RecordSet",
                       {{"HostedZoneId", zone["id"]},
                        {"Name", set.name},
                        {"Type", type},
                        {"TTL", alias ? Value() : source["ttl"].scalar},
                        {alias ? "AliasTarget" : "ResourceRecords", set.value}},
                       type == "A" ? set.name : set.name + " " + type);
}

RecordSet balancer_record(Scope& scope, const Element& record, const std::string& name,
                          const Value& balancer) {
  const std::string type = either(record["type"].scalar, "R53ALIAS").text();
  if (type == "CNAME") return {name, type, List{balancer["dns_name"]}, &record};
  if (type != "R53ALIAS" && type != "A") {
    scope.report(bad_value, record["type"], "a balancer's record is `R53ALIAS` or `CNAME`");
  }
  return {name, "R53ALIAS", alias_to(balancer["dns_name"], balancer["zone_id"]), &record};
}

RecordSet read_record(Scope& scope, const Element& record, const Value& zone) {
  const std::string name = full_name(scope, record, record["name"].text(), zone["name"].text());
  const Element& target = record["target"];
  if (record["mu_type"]) {
    Element reference = Element::from(
        compact({{"name", target.scalar}, {"deploy_id", record["deploy_id"].scalar}}), target.span);
    const Target balancer = scope.follow(reference, "loadbalancers");
    return balancer_record(scope, record, name,
                           Map{{"dns_name", balancer.attribute("dns_name")},
                               {"zone_id", balancer.attribute("zone_id")}});
  }

  scope.forbid(record, {"deploy_id"}, "needs `mu_type`");
  scope.need(record, "type", "a record");
  const std::string type = record["type"].text();
  if (type == "R53ALIAS") {
    return {name, type,
            alias_to(target.scalar.is_known() ? plain_domain(target.text()) : target.scalar,
                     either(record["alias_zone"].scalar, zone["id"])),
            &record};
  }
  scope.forbid(record, {"alias_zone"}, "needs `type: R53ALIAS`");
  if (type == "A" && target.scalar.is_text() &&
      (contains(target.text(), "/") || !Cidr::parse(target.text()))) {
    scope.report(bad_value, target, "`{}` is not an IPv4 address", target.text());
  }
  return {name, type, List{type == "TXT" || type == "SPF" ? as_txt(target.scalar) : target.scalar},
          &record};
}

/// Records of one name and type are one set with several values.
void add_zone_records(Scope& scope, const Value& zone) {
  std::map<std::string, RecordSet> sets;
  for (const Element& record : scope.entry()["records"]) {
    const RecordSet set = read_record(scope, record, zone);
    const auto [known, fresh] = sets.emplace(fmt::format("record/{}/{}", set.name, set.type), set);
    RecordSet& first = known->second;
    if (fresh) continue;
    if (set.type == "CNAME" || set.type == "R53ALIAS" ||
        record["ttl"].scalar != (*first.source)["ttl"].scalar) {
      scope
          .report(conflicting_keys, record, "{} has two {} records that cannot be one set",
                  set.name, set.type)
          .note(first.source->span, "the other is here")
          .help("a name has one CNAME or alias, and its records of one type share a `ttl`");
    } else if (std::ranges::count(first.value.list(), set.value.at("0")) == 0) {
      first.value.push(set.value.at("0"));
    }
  }
  for (const auto& [part, set] : sets) add_record_set(scope, part, zone, set);
}

List private_networks(Scope& scope) {
  const Element& entry = scope.entry();
  std::vector<Target> targets;
  for (const Element& reference : entry["vpcs"]) targets.push_back(scope.follow(reference, "vpcs"));
  if (!entry["vpcs"].given()) {
    for (const Entry* each : scope.all_of("vpcs")) targets.push_back(scope.target(*each));
    if (targets.empty()) {
      scope.report(missing_key, entry["name"], "a private zone needs a VPC")
          .help("list some under `vpcs`, or set `private: false`");
    }
  }
  List networks;
  for (const Target& vpc : targets) {
    networks.emplace_back(Map{{"VPCId", vpc.exports["id"]},
                              {"VPCRegion", either(vpc.exports["region"], scope.region())}});
  }
  return networks;
}

void lower_zone(Scope& scope) {
  const Element& entry = scope.entry();
  const std::string name = plain_domain(entry["name"].text());
  const bool is_private = entry["private"].is_true();
  if (!matches(name, domain_pattern))
    scope.report(bad_value, entry["name"], "`{}` is not a DNS name", name);
  if (!is_private) scope.forbid(entry, {"vpcs"}, "is for a private zone");
  if (entry["all_account_vpcs"].is_true()) {
    scope
        .report(bad_value, entry["all_account_vpcs"],
                "muster attaches a zone only to the VPCs that are named")
        .help("list them under `vpcs`");
  }
  const Handle zone =
      scope.add_principal("zone", "AWS::Route53::HostedZone",
                          {{"Name", name},
                           {"PrivateZone", is_private},
                           {"VPCs", is_private ? private_networks(scope) : Value()}});
  const Map exports = {{"id", zone.id()},
                       {"name", name},
                       {"name_servers", is_private ? Value() : zone.attribute("NameServers")}};
  scope.provide(exports);
  add_zone_records(scope, exports);
}

}  // namespace

Keys dns_record_keys(bool per_node) {
  using namespace keys;
  Key name =
      text("name", per_node ? "The default is the node's name. It must differ from node to node"
                            : "The default is the entry's name in AWS");
  name.is_per_node = per_node;
  Keys members =
      Keys{name, reference_key("zone", "An entry of `dnszones`").required()} + record_keys();
  if (per_node) {
    members.push_back(
        text("target_type", "Which address. The default is the public one, if there is one")
            .one_of({"public", "private"}));
  }
  return Keys{object("dns_records",
                     per_node ? "A records for each node" : "Records that point here", members)
                  .list()} +
         no_effect({"dns_sync_wait"}, "`up` always waits until records are live");
}

void lower_dns_records(Scope& scope, const RecordTarget& target) {
  for (const Element& record : scope.entry()["dns_records"]) {
    const Target zone = scope.follow(record["zone"], "dnszones");
    if (zone && !zone.sibling) {
      scope.report(foreign_zone, record["zone"],
                   "records in a zone that this basket does not make are not supported");
    }
    if (!zone.sibling) continue;
    const std::string written = either(record["name"].value_for(target.node), target.name).text();
    const std::string name = full_name(scope, record, written, zone.exports["name"].text());
    RecordSet set{name, "A",
                  List{record["target_type"].text() == "private" ? target.private_address
                                                                 : target.public_address},
                  &record};
    if (!target.balancer.is_null()) {
      set = balancer_record(scope, record, name, target.balancer);
    } else if (either(record["type"].scalar, "A") != "A") {
      scope.report(bad_value, record["type"], "a node's record is of type `A`");
    }
    add_record_set(scope, fmt::format("{}record/{}/{}", target.part, name, set.type), zone.exports,
                   set);
  }
}

Kind zone_kind() {
  using namespace keys;
  const Keys record = {
      text("name", "The zone's name is added if it is missing. `@` is the zone itself").required(),
      text("target", "One value, or with `mu_type`, an entry's name. Repeat the record for more")
          .required()
          .late(),
      text("mu_type", "The kind of entry that `target` names").one_of({"loadbalancer"}),
      text("deploy_id", "With `mu_type`, the other deploy that has the entry"),
      text("alias_zone", "The zone id of an alias's target. The default is this zone").late()};
  const Keys own = {
      name_key("The domain"), boolean("private", "Answers only inside VPCs").otherwise(true),
      reference_key("vpcs", "Where a private zone answers. The default is the basket's own VPCs")
          .list(),
      boolean("all_account_vpcs", "Only false"),
      object("records", "The zone's records",
             record + record_keys() + no_effect({"target_type"}, "a balancer has one name"))
          .list()};
  return {entry_key("dnszones", "A Route 53 zone", own),
          lower_zone,
          {{"id", "The zone's id"},
           {"name", "Its domain"},
           {"name_servers", "For a public zone, the servers to delegate to"}}};
}

}  // namespace muster
