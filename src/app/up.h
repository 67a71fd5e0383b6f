// Carrying out a proposal, now or from a file.
#pragma once

#include "app/proposal.h"

namespace muster {

/// The session must hold the deploy's lock.
Report carry_out(Session& session, Proposal& proposal);

/// A saved plan holds the basket's files, the choices that were pinned, and a digest of the steps.
/// Applying it plans again, and goes on only if that gives the same steps.
void save_plan(Session& session, const Proposal& proposal, const std::string& path);
/// Null if the source is not a saved plan.
Value read_saved_plan(const Source& source);
/// Takes the lock. Throws Error if the plan is stale.
Proposal propose_saved(Session& session, const Value& saved);

}  // namespace muster
