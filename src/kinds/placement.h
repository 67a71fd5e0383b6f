// The `vpc` reference: which network something is in, and which of its subnets.
#pragma once

#include "kinds/scope.h"

namespace muster {

struct Placement {
  /// Null for the account's default VPC.
  Value vpc_id;
  List subnet_ids;
  std::set<std::string> zones;
  bool all_public = true;
  /// The subnets are not known yet, or could not be found, so nothing can be said of them.
  bool provisional = false;
  /// The routes that must be there before a machine starts.
  Strings ready;
};

/// The key for an entry that needs only the network.
Key vpc_key(std::string doc);
/// The key for one that also needs subnets, with its default `subnet_pref`.
Key vpc_key(std::string doc, const std::string& preference);

Placement place(Scope& scope, const Element& reference);

/// A zone's name, checked against the region. "" if it is absent.
std::string read_zone(Scope& scope, const Element& given);
/// The region's zones, as they were when first asked for.
Strings all_zones(Scope& scope);

}  // namespace muster
