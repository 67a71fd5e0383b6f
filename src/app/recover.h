// Rebuilding a deploy's state from its tags and its basket. It writes nothing to the cloud.
#pragma once

#include "app/proposal.h"

namespace muster {

struct Recovery {
  /// Its plan is what a following `up` would do.
  Proposal proposal;
  std::size_t objects = 0;
  /// What only the old state held.
  Strings lost;
};

/// Takes the lock.
Recovery propose_recovery(Session& session, const std::string& id, const Request& request);
void carry_out(Session& session, Recovery& recovery);

}  // namespace muster
