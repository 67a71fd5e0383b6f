#include "resource/names.h"

#include <fmt/core.h>

#include <cctype>

#include "base/crypto.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr std::size_t stamp_size = std::string_view("-YYYYMMDDHH-XY").size();
constexpr std::size_t hash_size = std::string_view("-01234567").size();
/// No service allows less than 32 characters, so this much of a name's start always survives.
constexpr std::size_t lasting_size = 32 - hash_size - 1;

std::string plain(std::string_view text) {
  std::string result;
  for (const char c : upper(text)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      result += c;
    } else if (!result.empty() && result.back() != '-') {
      result += '-';
    }
  }
  if (result.ends_with('-')) result.pop_back();
  return result;
}

std::string_view without_stamp(std::string_view id) { return id.substr(0, id.size() - stamp_size); }

}  // namespace

std::string make_deploy_id(std::string_view app, std::string_view env, Time now, Random& random) {
  std::string seed;
  while (seed.empty() || seed == "MU") {
    seed = {static_cast<char>('A' + random.below(26)), static_cast<char>('A' + random.below(26))};
  }
  return upper(fmt::format("{}-{}-{}-{}", app, env, format_time(now, "%Y%m%d%H"), seed));
}

bool is_deploy_id(std::string_view text) { return matches(text, R"((?i)[\w-]+-\d{10}-[A-Z]{2})"); }

std::string cloud_name(std::string_view deploy_id, std::string_view name, std::size_t limit) {
  std::string whole = upper(fmt::format("{}-{}", deploy_id, name));
  if (whole.size() <= limit && plain(whole) == whole) return whole;
  const std::string start = plain(fmt::format("{}-{}", without_stamp(deploy_id), name));
  return plain(fmt::format("{}-{}", start.substr(0, limit - hash_size), short_hash(whole)));
}

bool may_be_named_by(const Marks& owner, std::string_view name) {
  const std::string text = upper(name);
  const std::string start =
      owner.deploy.empty() ? owner.app + "-" + owner.env : std::string(without_stamp(owner.deploy));
  if (!owner.deploy.empty() && text.starts_with(owner.deploy + "-")) return true;
  if (!text.starts_with(plain(start).substr(0, lasting_size))) return false;
  return matches(text, R"(.*-[0-9A-F]{8}(\.FIFO)?)") ||
         (owner.deploy.empty() && matches(text, R"(.*-\d{10}-[A-Z]{2}-.*)"));
}

}  // namespace muster
