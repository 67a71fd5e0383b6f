// What a machine is launched from: its image, key, disks and permissions.
#pragma once

#include "kinds/scope.h"

namespace muster {

/// The keys of an entry that has machines, and the keys under its `launch_template`.
Keys machine_keys();
Keys launch_keys();

/// The LaunchTemplateData for `launch`. The image is pinned in `scope`.
Value lower_launch_data(Scope& scope, const Element& launch, const List& security_groups);

}  // namespace muster
