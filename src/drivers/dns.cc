// Route 53's zones and records. Names are kept in lower case, with no final dot.

#include <fmt/core.h>

#include "drivers/services.h"

namespace muster {
namespace {

using enum Change;
using Kind = Failure::Kind;

std::string plain_name(const Value& listed) {
  std::string name = replace_all(lower(listed.text()), "\\052", "*");
  if (name.ends_with('.')) name.pop_back();
  return name;
}

void respell_names(Value& properties) {
  for (const char* path : {"Name", "AliasTarget.DNSName"}) {
    if (properties.at(path).is_text()) properties.slot_at(path) = plain_name(properties.at(path));
  }
}

/// The last part of "/hostedzone/Z1" or "/change/C1".
std::string bare_id(const Value& id) { return id.text().substr(id.text().rfind('/') + 1); }

/// A zone cannot be tagged as it is made, so its marks go into its comment. That is stored data.
std::string comment_for(const Value& tags) {
  const Marks marks = marks_in(tags);
  return join({"muster", marks.deploy, marks.app, marks.env, marks.address}, " ");
}

Value marks_in_comment(const Value& comment) {
  const Strings words = split(comment.text(), " ");
  if (words.size() != 5 || words[0] != "muster") return {};
  Value marks;
  for (std::size_t i = 1; const auto name : {tag::deploy, tag::app, tag::env, tag::address}) {
    marks.set(name, words[i++]);
  }
  return marks;
}

void change_tags(const Api& api, const Write& write, const char* how, const List& all) {
  for (const List& some : chunks(all, 10)) {
    api.call("route53", "ChangeTagsForResource",
             Map{{"ResourceType", "hostedzone"}, {"ResourceId", write.live.id}, {how, some}});
  }
}

const Tagging zone_tagging{
    .read = [](const Api& api, const ResourceType&, const List& ids) -> Map {
      const Value reply = api.call("route53", "ListTagsForResource",
                                   Map{{"ResourceType", "hostedzone"}, {"ResourceId", ids[0]}});
      return {{ids[0].text(), from_pairs(reply["ResourceTagSet"]["Tags"])}};
    },
    .add =
        [](const Api& api, const ResourceType&, const Write& write, const Value& tags) {
          const std::string& marked = write.live.marks.address;
          if (!marked.empty() && marked != write.address) {
            api.call("route53", "UpdateHostedZoneComment",
                     Map{{"Id", write.live.id}, {"Comment", comment_for(write.desired["Tags"])}});
          }
          change_tags(api, write, "AddTags", as_pairs(tags));
        },
    .remove =
        [](const Api& api, const ResourceType&, const Write& write, const Strings& keys) {
          change_tags(api, write, "RemoveTagKeys", Value(keys).list());
        },
};

void shape_zone(const Api& /*api*/, Value& item) {
  // A create answers with the zone and its name servers side by side.
  if (const Value servers = item["DelegationSet"]["NameServers"]; item["HostedZone"].is_map()) {
    item = item["HostedZone"];
    item.set("NameServers", servers);
  }
  item.set("Id", bare_id(item["Id"]));
  item.set("Name", plain_name(item["Name"]));
  item.set("Marks", marks_in_comment(item["Config"]["Comment"]));
}

void read_zone(const Api& api, Value& item) {
  const Value zone = api.call("route53", "GetHostedZone", Map{{"Id", item["Id"]}});
  item.set("NameServers", zone["DelegationSet"]["NameServers"]);
  item.set("VPCs", zone["VPCs"]);
}

void mark_zone(const Write& write, Value& request) {
  request.slot("CallerReference") = write.token;
  request.slot_at("HostedZoneConfig.Comment") = comment_for(write.desired["Tags"]);
  request.set("VPC", write.desired.at("VPCs.0"));
}

/// A private zone must keep a VPC at all times, so the new come before the old go.
Value set_vpcs(const Api& api, const Write& write) {
  const Value live = api.call("route53", "GetHostedZone", Map{{"Id", write.live.id}})["VPCs"];
  const auto send = [&](const char* call, const List& vpcs) {
    for (const Value& vpc : vpcs)
      api.call("route53", call, Map{{"HostedZoneId", write.live.id}, {"VPC", vpc}});
  };
  send("AssociateVPCWithHostedZone", without(write.desired["VPCs"], live));
  send("DisassociateVPCFromHostedZone", without(live, write.desired["VPCs"]));
  return {};
}

/// Route 53 keeps a zone's own SOA and NS records itself.
bool is_built_in(const Value& record, const Value& zone_name) {
  return (record["Type"] == "SOA" || record["Type"] == "NS") &&
         plain_name(record["Name"]) == zone_name;
}

Blocker zone_blocker(const Api& api, const Write& write) {
  Strings found;
  for (const Value& record : api.list("route53", "ListResourceRecordSets",
                                      Map{{"HostedZoneId", write.live.id}}, "ResourceRecordSets")) {
    if (found.size() == 5 || is_built_in(record, write.live.properties["Name"])) continue;
    found.push_back(
        fmt::format("the {} record {}", record["Type"].text(), plain_name(record["Name"])));
  }
  return {join(found, ", "), true};
}

ResourceType zone() {
  return {
      .rules = {.name = "AWS::Route53::HostedZone",
                .noun = "zone",
                .global = true,
                .properties = {{.name = "Name", .change = replace},
                               {.name = "PrivateZone",
                                .change = replace,
                                .read = "Config.PrivateZone",
                                .send = "HostedZoneConfig.PrivateZone"},
                               {.name = "VPCs", .update = "VPCs"}},
                .headline = {"PrivateZone"},
                .respell = respell_names},
      .service = "route53",
      .id = "Id",
      .attributes = {"NameServers"},
      .tagging = &zone_tagging,
      .list = {.call = "ListHostedZones", .result = "HostedZones", .detail = read_zone},
      .shape = shape_zone,
      .create = {.name = "CreateHostedZone", .prepare = mark_zone},
      .updates = {{.name = "VPCs", .run = set_vpcs}},
      .destroy = {.name = "DeleteHostedZone"},
      .errors = {{"InvalidVPCId", "", Kind::lagging, "AWS::EC2::VPC"},
                 {"ConflictingDomainExists", "", Kind::exists},
                 {"HostedZoneNotEmpty", "", Kind::blocked}},
      .blocker = zone_blocker,
  };
}

void shape_record(const Api& /*api*/, Value& item) {
  if (item["Type"].is_null()) {  // the answer to a change
    item = Map{{"Change", bare_id(item["Id"])}, {"Status", item["Status"]}};
    return;
  }
  item.set("Name", plain_name(item["Name"]));
  const List values = item.collect("ResourceRecords.Value");
  item.set("ResourceRecords", values.empty() ? Value() : values);
  if (item["AliasTarget"].is_map()) {
    item.slot_at("AliasTarget.DNSName") = plain_name(item["AliasTarget"]["DNSName"]);
  }
}

Value change_batch(std::span<const Write> writes) {
  Value request;
  for (const Write& write : writes) {
    // A delete must repeat the record as it stands.
    Value record = write.action == Action::remove ? write.live.properties : write.desired;
    request.slot("HostedZoneId") = record["HostedZoneId"];
    record.set("HostedZoneId", {});
    record.set("Name", record["Name"].text() + ".");
    Value values;
    for (const Value& value : record["ResourceRecords"].list()) values.push(Map{{"Value", value}});
    record.set("ResourceRecords", values);
    const char* verb = write.action == Action::create ? "CREATE" : "UPSERT";
    request.slot_at("ChangeBatch.Changes")
        .push(Map{{"Action", write.action == Action::remove ? "DELETE" : verb},
                  {"ResourceRecordSet", record}});
  }
  return request;
}

/// A record is live once its change has reached all name servers. One change at a time is asked
/// about, because Route 53's rate limit covers the whole account.
Objects poll_changes(const Api& api, Objects records) {
  std::set<std::string> in_sync = {""};
  for (Object& record : records) {
    const std::string change = record.attributes["Change"].text();
    if (!in_sync.contains(change) &&
        api.call("route53", "GetChange", Map{{"Id", change}})["ChangeInfo"]["Status"] != "INSYNC") {
      break;
    }
    in_sync.insert(change);
  }
  for (Object& record : records) {
    if (in_sync.contains(record.attributes["Change"].text())) record.status = Status::ready;
  }
  return records;
}

/// A CNAME tolerates no other record of its name, and plain and routed records do not mix.
bool records_clash(const Value& one, const Value& other) {
  if (one["Type"] != other["Type"]) return one["Type"] == "CNAME" || other["Type"] == "CNAME";
  return true;
}

ResourceType record_set() {
  std::vector<Property> properties;
  for (const char* name :
       {"HostedZoneId", "Name", "Type", "SetIdentifier", "TTL", "ResourceRecords", "AliasTarget",
        "Weight", "Region", "Failover", "GeoLocation", "MultiValueAnswer", "HealthCheckId"}) {
    properties.push_back({.name = name});
  }
  return {
      .rules = {.name = "AWS::Route53::RecordSet",
                .noun = "record",
                .global = true,
                .properties = properties,
                .key = {"HostedZoneId", "Name", "Type", "SetIdentifier"},
                .exclusive = {"HostedZoneId", "Name"},
                .overlap = records_clash,
                .parent = {"AWS::Route53::HostedZone", "HostedZoneId"},
                .headline = {"ResourceRecords"},
                .respell = respell_names},
      .service = "route53",
      .attributes = {"Change"},
      .list = {.call = "ListResourceRecordSets",
               .result = "ResourceRecordSets",
               .skip = [](const Value& record,
                          const Value& zone) { return is_built_in(record, zone["Name"]); }},
      .shape = shape_record,
      .create = {.name = "ChangeResourceRecordSets",
                 .result = "ChangeInfo",
                 .combine = change_batch},
      .destroy = {.name = "ChangeResourceRecordSets",
                  .result = "ChangeInfo",
                  .combine = change_batch},
      .status = {.path = "Status", .ready = {"INSYNC"}, .poll = poll_changes},
      .errors = {{"InvalidChangeBatch", "already exists", Kind::exists},
                 {"InvalidChangeBatch", "was not found", Kind::absent}},
  };
}

}  // namespace

Types dns_types() { return {zone(), record_set()}; }

}  // namespace muster
