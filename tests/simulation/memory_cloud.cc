#include "simulation/memory_cloud.h"

#include "base/text.h"

namespace muster {
namespace {

using enum Change;
using Kind = Failure::Kind;

const std::map<std::string, TypeRules, std::less<>>& all_rules() {
  const Property tags{.name = "Tags"};
  static const std::map<std::string, TypeRules, std::less<>> all = {
      {"Net",
       {.name = "Net",
        .noun = "net",
        .properties = {{"Block", replace}, {.name = "Flag", .unset = 0}, tags}}},
      {"Sub",
       {.name = "Sub",
        .noun = "sub",
        .properties = {{"NetId", replace}, {"Block", replace}, {"Zone", replace}, tags},
        .exclusive = {"NetId", "Block"}}},
      {"Gate", {.name = "Gate", .noun = "gate", .properties = {{"SubId", replace}, tags}}},
      {"Named",
       {.name = "Named",
        .noun = "named",
        .properties = {{"Name", replace},
                       {"Kind", replace},
                       {"SubId", follow},
                       {.name = "Flag", .unset = 0},
                       tags},
        .named_by = "Name"}},
      {"Rule",
       {.name = "Rule",
        .noun = "rule",
        .properties = {{"NetId"}, {"Port"}, {"Note"}},
        .key = {"NetId", "Port"},
        .parent = {"Net", "NetId"},
        .ends_with = {"Net", "NetId"}}},
      {"Link",
       {.name = "Link",
        .noun = "link",
        .properties = {{"FromId"}, {"ToId"}},
        .key = {"FromId", "ToId"},
        .parent = {"Named", "FromId"}}},
  };
  return all;
}

Strings referents(const Value& properties) {
  Strings ids;
  for (const auto& [name, value] : properties.map()) {
    if (name.ends_with("Id")) ids.push_back(value.text());
  }
  return ids;
}

}  // namespace

const TypeRules& MemoryCloud::rules(std::string_view type) const {
  return all_rules().find(type)->second;
}

Strings MemoryCloud::types() { return keys_of(all_rules()); }

MemoryCloud::Stored* MemoryCloud::find(const std::string& id) {
  for (Stored& each : stored_) {
    if (each.object.id == id && exists(each)) return &each;
  }
  return nullptr;
}

Object MemoryCloud::as_listed(const Stored& stored) const {
  Object object = stored.object;
  if (clock_.now() < stored.ready_from) object.status = Status::pending;
  if (stored.gone_from != Time::max() && object.family.type == "Sub")
    object.status = Status::leaving;
  object.marks.address = object.properties["Tags"][tag::address].text();
  if (rules(object.family.type).is_keyed()) object.marks = {};
  return object;
}

Objects MemoryCloud::truth(const std::string& deploy) const {
  Objects found;
  for (const Stored& each : stored_) {
    if (exists(each) && each.object.marks.deploy == deploy) found.push_back(as_listed(each));
  }
  return found;
}

Objects MemoryCloud::look(const Survey& survey) {
  if (chance(weather.throttles / 4)) throw Failure(Kind::blocked, "throttled");
  const Time now = clock_.now();
  std::erase_if(stored_, [&](const Stored& each) { return each.listed_until <= now; });
  Objects found;
  for (const Stored& each : stored_) {
    if (now < each.listed_from || each.object.marks.deploy != survey.owner.deploy ||
        !survey.families.contains(each.object.family))
      continue;
    found.push_back(as_listed(each));
    std::swap(found.back(), found[random_.below(found.size())]);
  }
  return found;
}

Objects MemoryCloud::poll(const Marks& owner, const Objects& objects) {
  return look({.owner = owner, .families = {{objects.front().family, {}}}});
}

std::string MemoryCloud::batch_key(const Write& write) const {
  return write.family.type == "Rule" ? either(write.desired, write.live.properties)["NetId"].text()
                                     : "";
}

void MemoryCloud::require_referents(const Value& properties) {
  for (const std::string& id : referents(properties)) {
    const Stored* other = find(id);
    if (!other || clock_.now() < other->listed_from)
      throw Failure(Kind::lagging, id + " does not exist");
    if (other->gone_from != Time::max()) throw Failure(Kind::refused, id + " is being deleted");
    if (clock_.now() < other->ready_from) throw Failure(Kind::refused, id + " is not ready");
  }
}

Object MemoryCloud::create(const Marks& owner, const Write& write) {
  const TypeRules& type = rules(write.family.type);
  const std::string key = type.exclusive_key(write.desired);
  for (const Stored& each : stored_) {
    if (each.object.family != write.family) continue;
    if (type.name == "Gate" && each.token == write.token) {
      if (each.object.properties != write.desired)
        throw Failure(Kind::refused, "a token was reused");
      return each.object;
    }
    if (exists(each) && !key.empty() && type.exclusive_key(each.object.properties) == key)
      throw Failure(Kind::exists, key + " exists");
  }
  require_referents(write.desired);

  Object object{.family = write.family,
                .id = type.name + std::to_string(++serial_),
                .properties = write.desired,
                .marks = owner};
  if (type.is_keyed() || !type.named_by.empty()) object.id = key;
  object.properties.set("Flag", {});  // it takes a call of its own
  // A listing never shows a name's former holder beside its new one.
  std::erase_if(stored_, [&](const Stored& each) { return each.object.id == object.id; });
  const Time now = clock_.now();
  stored_.push_back({object, write.token, now + up_to(weather.lag),
                     now + (type.name == "Sub" ? up_to(weather.slowness) : 0s)});
  return as_listed(stored_.back());
}

Object MemoryCloud::update(const Write& write) {
  Stored* stored = find(write.live.id);
  if (!stored || clock_.now() < stored->listed_from)
    throw Failure(Kind::lagging, write.live.id + " does not exist");
  require_referents(write.desired);
  for (const std::string& name : write.changed) {
    require(rules(write.family.type).find(name)->change != replace,
            "an update is never asked to replace");
    stored->object.properties.set(name, write.desired[name]);
  }
  return as_listed(*stored);
}

Object MemoryCloud::remove(const Write& write) {
  const std::string& id = write.live.id;
  Stored* stored = find(id);
  if (!stored || clock_.now() < stored->listed_from)
    throw Failure(Kind::absent, id + " does not exist");
  std::vector<Stored*> doomed = {stored};
  for (Stored& each : stored_) {
    if (!exists(each) || !has(referents(each.object.properties), id)) continue;
    if (each.object.family.type != "Rule")
      throw Failure(Kind::blocked, id + " is held by " + each.object.id);
    doomed.push_back(&each);
  }
  const bool slow = write.family.type == "Sub";
  const Time gone =
      std::min(stored->gone_from, clock_.now() + (slow ? up_to(weather.slowness) : 0s));
  for (Stored* each : doomed) {
    each->gone_from = gone;
    each->listed_until = gone + up_to(std::min<Duration>(weather.lag, 3s));
  }
  return {.status = slow ? Status::leaving : Status::gone};
}

std::vector<Outcome> MemoryCloud::write(const Marks& owner, std::span<const Write> writes) {
  std::vector<Outcome> outcomes;
  for (const Write& each : writes) {
    try {
      if (before_write) before_write(each);
      if (chance(weather.lost_requests)) throw Failure(Kind::unsure, "no reply");
      if (chance(weather.throttles)) throw Failure(Kind::blocked, "throttled");
      if (chance(weather.refusals)) throw Failure(Kind::refused, "denied");
      Object object = each.action == Action::create   ? create(owner, each)
                      : each.action == Action::update ? update(each)
                                                      : remove(each);
      if (after_write) after_write(each);
      if (chance(weather.lost_replies)) throw Failure(Kind::unsure, "no reply");
      outcomes.push_back({std::move(object)});
    } catch (const Failure& failure) {
      outcomes.push_back({.failure = failure});
    }
  }
  return outcomes;
}

}  // namespace muster
