// Deploy ids, and the cloud names that derive from them. Both are stored data.
#pragma once

#include "base/clock.h"
#include "base/random.h"
#include "resource/cloud.h"

namespace muster {

/// APPNAME-ENV-YYYYMMDDHH-XY, in UTC.
std::string make_deploy_id(std::string_view app, std::string_view env, Time now, Random& random);
bool is_deploy_id(std::string_view text);

/// "<deploy id>-<NAME>". If that passes `limit` or holds more than letters, digits and inner
/// dashes, it is as much of "<APP>-<ENV>-<NAME>" as fits, and a hash of the whole.
std::string cloud_name(std::string_view deploy_id, std::string_view name, std::size_t limit);

/// False when `cloud_name` cannot have made `name` for this owner, so its tags need no reading.
bool may_be_named_by(const Marks& owner, std::string_view name);

}  // namespace muster
