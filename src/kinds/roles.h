// Roles, for `roles` and for the entries that imply one.
#pragma once

#include "kinds/scope.h"

namespace muster {

/// `generate_iam_role`, `iam_role`, `iam_policies` and `canned_iam_policies`.
Keys instance_role_keys();

/// The IamInstanceProfile of a machine, or null. The keys of `launch` override the entry's.
Value lower_instance_profile(Scope& scope, const Element& launch);

Value policy_document(const List& statements);

}  // namespace muster
