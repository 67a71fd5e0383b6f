#include "kinds/placement.h"

#include "kinds/common.h"

namespace muster {
namespace {

constexpr DiagnosticKind no_subnets{"no-subnets"};

using Subnets = std::vector<const Value*>;

Subnets preferred(const Value& vpc, const std::string& preference) {
  Subnets chosen;
  for (const auto& [name, subnet] : vpc["subnets"].map()) {
    const std::string side = subnet["public"].is_true() ? "public" : "private";
    if (has({"all", "any", side, "all_" + side}, lower(preference)) ||
        subnet["route_table"] == preference) {
      chosen.push_back(&subnet);
    }
  }
  return chosen;
}

void add_named(Scope& scope, const Value& vpc, const Element& choice, Subnets& chosen) {
  const Element& wanted = choice.first_of({"subnet_name", "subnet_id", "tag"});
  if (!wanted) return;
  const std::size_t before = chosen.size();
  for (const auto& [name, subnet] : vpc["subnets"].map()) {
    const bool named = has({name, subnet["id"].text(), subnet["name"].text()}, wanted.text());
    if (wanted.key == "tag" ? has(subnet["tags"].texts(), wanted.text()) : named)
      chosen.push_back(&subnet);
  }
  if (chosen.size() > before) return;
  scope.report(no_subnets, wanted, "the VPC has no subnet `{}`", wanted.text())
      .suggest(wanted.text(), keys_of(vpc["subnets"].map()));
}

}  // namespace

Key vpc_key(std::string doc) {
  return reference_key("vpc", std::move(doc),
                       keys::no_effect({"subnet_pref", "subnets", "subnet_name", "subnet_id"},
                                       "only the VPC itself matters here"));
}

Key vpc_key(std::string doc, const std::string& preference) {
  using namespace keys;
  const Keys one = {text("subnet_name", "One subnet, by name"),
                    text("subnet_id", "One subnet, by id")};
  return reference_key(
      "vpc", std::move(doc),
      Keys{text("subnet_pref", "`all_public`, `all_private`, `all`, or the name of a route table")
               .otherwise(preference),
           object("subnets", "These subnets, instead",
                  one + Keys{text("tag", "The subnets with this `key=value`")})
               .or_just("subnet_name")
               .list()} +
          one +
          missing({"nat_host_name", "nat_host_id", "nat_host_ip", "nat_host_tag", "nat_ssh_user",
                   "nat_ssh_key"}));
}

Placement place(Scope& scope, const Element& reference) {
  const Target target = scope.follow(reference, "vpcs");
  const Value& vpc = target.exports;
  Placement placement{.vpc_id = vpc["id"], .provisional = !target || vpc["_provisional"].is_true()};
  if (placement.provisional) return placement;
  if (vpc["region"] != scope.region()) {
    scope.report(conflicting_keys, reference, "the VPC is in {}, and this entry in {}",
                 vpc["region"].text(), scope.region());
  }

  const Element& preference = reference["subnet_pref"];
  if (!preference) return placement;
  Subnets chosen;
  for (const Element& each : reference["subnets"]) add_named(scope, vpc, each, chosen);
  if (reference["subnet_name"] || reference["subnet_id"]) {
    add_named(scope, vpc, reference, chosen);
  } else if (!reference["subnets"]) {
    chosen = preferred(vpc, preference.text());
    if (chosen.empty()) {
      scope
          .report(no_subnets, preference, "no subnet of the VPC fits `subnet_pref: {}`",
                  preference.text())
          .help("set `subnet_pref` to all_public, all_private, all, or the name of a route table");
    }
  }

  placement.provisional = chosen.empty();
  for (const Value* subnet : chosen) {
    if (std::ranges::count(placement.subnet_ids, (*subnet)["id"]) > 0) continue;
    placement.subnet_ids.push_back((*subnet)["id"]);
    placement.zones.insert((*subnet)["zone"].text());
    placement.all_public = placement.all_public && (*subnet)["public"].is_true();
    for (const std::string& address : (*subnet)["_ready"].texts())
      placement.ready.push_back(address);
  }
  return placement;
}

std::string read_zone(Scope& scope, const Element& given) {
  std::string zone = lower(given.text());
  // With no region named anywhere, as in `validate`, the zone's own is as good as any.
  if (given && !scope.region_is_guessed() &&
      !matches(zone, scope.region() + R"((-\w+)*-?[a-z]|.*-wlz-\d)")) {
    scope.report(bad_value, given, "{} is not a zone of {}", zone, scope.region())
        .help("set `region` in the basket, or pass --region");
  }
  return zone;
}

Strings all_zones(Scope& scope) {
  const std::string& region = scope.region();
  return split(
      scope.pin("zones/" + region,
                [&] {
                  return replace_all(
                      scope.ask({{"about", "zones"}}, fmt::format("{0}a,{0}b,{0}c", region)).text(),
                      ",", " ");
                }),
      " ");
}

}  // namespace muster
