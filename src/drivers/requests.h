// Requests, built from a type's description. The API model says which properties a call takes.
#pragma once

#include "drivers/type.h"

namespace muster {

bool takes(const ResourceType& type, const Call& call, const Property& property);

/// Every property that the create call takes, with tags and a token.
Value create_request(const ResourceType& type, const Write& write);

/// The object's identity, and the new values of `properties`.
Value change_request(const ResourceType& type, const Call& call, const Write& write,
                     const std::vector<const Property*>& properties);

}  // namespace muster
