// Security groups, for `firewall_rules` and for the entries that have rules of their own.
#pragma once

#include "kinds/scope.h"

namespace muster {

/// `ingress_rules` and `add_firewall_rules`.
Keys firewall_keys();

/// Makes the entry's own group, and gives its id followed by those of `add_firewall_rules`.
List lower_firewall(Scope& scope, const Value& vpc_id);

}  // namespace muster
