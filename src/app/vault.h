// A deploy's private keys. State holds them encrypted, under a key that is kept outside it: in
// MUSTER_KEY_FILE, or by default in muster's folder under XDG_CONFIG_HOME.
#pragma once

#include "app/session.h"

namespace muster {

/// The public half of the deploy's SSH key of that type. The key is made if there is none.
std::string public_key(Session& session, Lock& lock, const Deploy& deploy, const std::string& type);

Strings secret_names(Session& session, const Deploy& deploy);
/// Throws Error if there is none, or it was encrypted under another key.
std::string read_secret(Session& session, const Deploy& deploy, const std::string& name);

}  // namespace muster
