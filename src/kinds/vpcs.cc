// `vpcs`: a network, its subnets, and their ways out.

#include "kinds/all.h"
#include "kinds/common.h"
#include "kinds/vpc_layout.h"

namespace muster {
namespace {

constexpr DiagnosticKind no_way_out{"no-way-out"};

class Network {
 public:
  Network(Scope& scope, Handle vpc, std::vector<Subnet> subnets)
      : scope_(scope), vpc_(vpc), subnets_(std::move(subnets)) {}

  void lower(const std::vector<RouteTable>& tables, const std::string& block) {
    if (scope_.entry()["create_internet_gateway"].is_true()) add_internet_gateway();
    for (Subnet& subnet : subnets_) add_subnet(subnet);
    if (scope_.entry()["create_nat_gateway"].is_true())
      nat_gateway(scope_.entry()["create_nat_gateway"]);
    for (const RouteTable& table : tables) {
      const bool used = std::ranges::count(subnets_, &table, &Subnet::table) > 0;
      // A subnet with nowhere to go can stay on the VPC's main table.
      if (scope_.entry()["route_tables"] || (used && !table.routes.empty())) add_table(table);
    }

    List public_ids;
    List private_ids;
    for (const Subnet& subnet : subnets_) {
      (subnet.is_public() ? public_ids : private_ids).push_back(exported_[subnet.name]["id"]);
    }
    scope_.provide({{"id", vpc_.id()},
                    {"ip_block", block},
                    {"region", scope_.region()},
                    {"subnets", either(exported_, Map())},
                    {"public_subnets", public_ids},
                    {"private_subnets", private_ids},
                    {"nat_address", nat_address_}});
  }

 private:
  void add_internet_gateway() {
    gateway_ = scope_.add("gateway", "AWS::EC2::InternetGateway", {}).id();
    attachment_ = {scope_
                       .add("gateway/attachment", "AWS::EC2::VPCGatewayAttachment",
                            {{"InternetGatewayId", gateway_}, {"VpcId", vpc_.id()}})
                       .address()};
  }

  std::string zone_pin(const Subnet& subnet) const {
    return fmt::format("zone/{}/{}/{}", scope_.region(), scope_.first_name(), subnet.name);
  }

  /// The zone that has the fewest subnets of the same table.
  std::string emptiest_zone(Scope& scope, const Subnet& subnet) const {
    Scope asking = scope;  // the list of all zones is not this subnet's to pin
    const Strings zones = read_zones(asking);
    const auto emptiest = std::ranges::min_element(zones, {}, [&](const std::string& zone) {
      return std::ranges::count_if(subnets_, [&](const Subnet& other) {
        return other.table == subnet.table &&
               (other.zone.empty() ? scope.pinned(zone_pin(other)) : other.zone) == zone;
      });
    });
    return emptiest == zones.end() ? "" : *emptiest;
  }

  void add_subnet(Subnet& subnet) {
    Scope scope = scope_.at(*subnet.source);
    if (subnet.zone.empty())
      subnet.zone = scope.pin(zone_pin(subnet), [&] { return emptiest_zone(scope, subnet); });
    const Handle added = scope.add("subnet/" + subnet.name, "AWS::EC2::Subnet",
                                   {{"VpcId", vpc_.id()},
                                    {"CidrBlock", subnet.block.text()},
                                    {"AvailabilityZone", subnet.zone},
                                    {"MapPublicIpOnLaunch", subnet.maps_public_ips}},
                                   subnet.name);
    exported_.slot(subnet.name) = Map{{"id", added.id()},
                                      {"zone", subnet.zone},
                                      {"ip_block", subnet.block.text()},
                                      {"public", subnet.is_public()},
                                      {"route_table", subnet.table ? subnet.table->name : ""}};
  }

  /// One gateway, in the first public subnet, serves all private ones.
  Value nat_gateway(const Element& wanted_by) {
    if (!nat_.is_null()) return nat_;
    const auto home = std::ranges::find_if(subnets_, &Subnet::is_public);
    if (home == subnets_.end()) {
      scope_.report(no_way_out, wanted_by, "a NAT gateway needs a public subnet to stand in")
          .help("give one subnet a route table that leads to \"#INTERNET\"");
      return {};
    }
    // The gateway stays where it is when subnets are added or reordered.
    Scope scope = scope_;
    const std::string pin = "nat/" + scope.first_name();
    const auto former = std::ranges::find(subnets_, scope.pinned(pin), &Subnet::name);
    const std::string& name =
        former != subnets_.end() && former->is_public() ? former->name : home->name;
    const Handle address = scope.add("nat/address", "AWS::EC2::EIP", {{"Domain", "vpc"}}, "nat");
    scope.repin(pin, name);
    const Handle gateway =
        scope.add("nat", "AWS::EC2::NatGateway",
                  {{"SubnetId", exported_[name]["id"]}, {"AllocationId", address.id()}});
    // A NAT gateway fails in a VPC with no internet gateway attached, and no property says so.
    gateway.after(attachment_);
    nat_address_ = address.attribute("PublicIp");
    return nat_ = gateway.id();
  }

  Handle add_route(const RouteTable& table, const Handle& added, const Route& route) {
    static const std::map<std::string, std::string> by_prefix = {{"nat", "NatGatewayId"},
                                                                 {"tgw", "TransitGatewayId"},
                                                                 {"pcx", "VpcPeeringConnectionId"},
                                                                 {"eni", "NetworkInterfaceId"}};
    Map properties = {{"RouteTableId", added.id()}, {"DestinationCidrBlock", route.destination}};
    if (route.gateway == "#NAT") {
      properties["NatGatewayId"] = nat_gateway(*route.source);
    } else if (route.gateway == "#INTERNET") {
      properties["GatewayId"] = gateway_;
      if (gateway_.is_null()) {
        scope_.report(no_way_out, (*route.source)["gateway"], "the VPC has no internet gateway")
            .note(scope_.entry()["create_internet_gateway"].span, "it is switched off here");
      }
    } else {
      const auto known = by_prefix.find(route.gateway.substr(0, 3));
      properties[known == by_prefix.end() ? "GatewayId" : known->second] = route.gateway;
    }
    const Handle made =
        scope_.at(*route.source)
            .add(fmt::format("table/{}/route/{}", table.name, route.destination), "AWS::EC2::Route",
                 properties, fmt::format("{} in {}", route.destination, table.name));
    if (route.gateway == "#INTERNET") made.after(attachment_);
    return made;
  }

  void add_table(const RouteTable& table) {
    const Handle added =
        scope_.at(*table.source)
            .add("table/" + table.name, "AWS::EC2::RouteTable", {{"VpcId", vpc_.id()}}, table.name);
    Strings routes;
    for (const Route& route : table.routes)
      routes.push_back(add_route(table, added, route).address());
    for (const Subnet& subnet : subnets_) {
      if (subnet.table != &table) continue;
      Value& exported = exported_.slot(subnet.name);
      const Handle association =
          scope_.at(*subnet.source)
              .add(fmt::format("subnet/{}/table", subnet.name),
                   "AWS::EC2::SubnetRouteTableAssociation",
                   {{"RouteTableId", added.id()}, {"SubnetId", exported["id"]}}, subnet.name);
      // A machine needs its routes from its first second.
      exported.slot("_ready") = routes;
      exported.slot("_ready").push(association.address());
    }
  }

  Scope& scope_;
  Handle vpc_;
  std::vector<Subnet> subnets_;
  Value exported_;
  Value gateway_;
  Strings attachment_;
  Value nat_;
  Value nat_address_;
};

void lower_vpc(Scope& scope) {
  const Element& entry = scope.entry();
  // Only the VPC itself carries the pins of its block and zones.
  Scope pinning = scope;
  const std::optional<Cidr> block = read_vpc_block(pinning);
  const std::vector<RouteTable> tables = read_tables(scope);
  std::vector<Subnet> subnets = read_subnets(pinning, block, tables);

  const std::string text = block.value_or(Cidr()).text();
  const Handle vpc =
      pinning.add_principal("vpc", "AWS::EC2::VPC",
                            {{"CidrBlock", text},
                             {"EnableDnsSupport", entry["enable_dns_support"].scalar},
                             {"EnableDnsHostnames", entry["enable_dns_hostnames"].scalar}});
  Network(scope, vpc, std::move(subnets)).lower(tables, text);
}

}  // namespace

Kind vpc_kind() {
  using namespace keys;
  const Keys flow_logs = missing_unless(false, {"enable_traffic_logging"}) +
                         missing({"log_group_name", "log_bucket_arn", "traffic_type_to_log"});
  const Key route =
      object(
          "routes", "Where traffic goes",
          Keys{
              text("destination_network", "An IPv4 block").otherwise("0.0.0.0/0"),
              text(
                  "gateway",
                  R"(`"#INTERNET"`, `"#NAT"`, or the id of a gateway or interface. With `"#DENY"` or none, there is no route)")
                  .matching(R"((?i)#(INTERNET|NAT|DENY)|(igw|vgw|nat|tgw|pcx|eni)-\w+)",
                            R"("#INTERNET", "#NAT", "#DENY" or an id)")} +
              missing({"peer_id", "nat_host_name", "nat_host_id", "interface"}))
          .list();
  const Keys own = {
      text("ip_block",
           "An IPv4 block, from /16 to /28. The default is the first 10.x.0.0/16 that no sibling "
           "has"),
      boolean("create_standard_subnets",
              "With no `subnets`, makes one for each zone and route table")
          .otherwise(true),
      object("availability_zones", "The zones for standard subnets. The default is all",
             {text("zone", "Such as us-east-1a").required()})
          .or_just("zone")
          .list(),
      object(
          "subnets", "The subnets, instead of the standard ones",
          Keys{name_key("Unique in the VPC"),
               text("ip_block", "An IPv4 block inside the VPC's").required(),
               text("availability_zone",
                    "The default spreads the subnets of one table over the zones"),
               text("route_table",
                    R"(A table's name. The subnet is public if the table leads to `"#INTERNET"`)"),
               boolean("map_public_ips", "Machines get a public address at launch")
                   .otherwise(false)} +
              flow_logs)
          .list(),
      object("route_tables",
             "The default is `internet`, and `private`, which goes through a NAT gateway",
             {name_key("Unique in the VPC"), route})
          .list(),
      boolean("create_internet_gateway", "Makes and attaches one").otherwise(true),
      boolean(
          "create_nat_gateway",
          R"(True makes one even with no `"#NAT"` route; false leaves the default `private` table without one)"),
      boolean("enable_dns_support", "AWS's resolver answers in the VPC").otherwise(true),
      boolean("enable_dns_hostnames", "Machines get DNS names").otherwise(true),
  };
  return {entry_key("vpcs", "A network",
                    own + flow_logs +
                        missing_unless(false, {"nat_gateway_multi_az", "create_bastion",
                                               "auto_accept_peers"}) +
                        missing({"bastion", "dhcp", "endpoint", "endpoint_policy", "peers"})),
          lower_vpc,
          {{"id", "The VPC's id"},
           {"ip_block", "Its block"},
           {"region", "Its region"},
           {"subnets", "By name: `id`, `zone`, `ip_block`, `public` and `route_table`"},
           {"public_subnets", "A list of ids"},
           {"private_subnets", "A list of ids"},
           {"nat_address", "The NAT gateway's public address"}}};
}

}  // namespace muster
