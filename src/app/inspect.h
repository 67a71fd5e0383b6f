// Looking at a deploy without its basket.
#pragma once

#include "app/session.h"

namespace muster {

/// For each object: `entry`, `address`, `type`, `noun`, `label`, `id`, `state` and `drift`. The
/// state is "ok", "drifted", "missing", "pending", "unfinished" or "stray".
List inspect_objects(Session& session, const Deploy& deploy);

/// For each machine, and each index that lacks one: `pool`, `index`, `name`, `instance_id`,
/// `state`, `instance_type`, `zone`, `private_ip`, `public_ip` and `dns`.
List inspect_nodes(Session& session, const Deploy& deploy);

}  // namespace muster
