#include "basket/schema.h"

#include "base/text.h"

namespace muster {

const Key* Key::member(std::string_view spelling) const {
  std::string wanted = lower(spelling);
  std::ranges::replace(wanted, '-', '_');
  for (const Key& each : members) {
    if (each.name == wanted || has(each.aliases, wanted)) return &each;
  }
  return nullptr;
}

Key Key::required() && {
  is_required = true;
  return std::move(*this);
}

Key Key::list() && {
  is_list = true;
  return std::move(*this);
}

Key Key::late() && {
  is_late = true;
  return std::move(*this);
}

Key Key::per_node() && {
  is_per_node = true;
  return std::move(*this);
}

Key Key::otherwise(Value value) && {
  fallback = std::move(value);
  return std::move(*this);
}

Key Key::alias(std::string other) && {
  aliases.push_back(std::move(other));
  return std::move(*this);
}

Key Key::one_of(Strings values) && {
  choices = std::move(values);
  return std::move(*this);
}

Key Key::at_least(double bound) && {
  least = bound;
  return std::move(*this);
}

Key Key::between(double low, double high) && {
  most = high;
  return std::move(*this).at_least(low);
}

Key Key::matching(std::string expression, std::string description) && {
  pattern = std::move(expression);
  pattern_doc = std::move(description);
  return std::move(*this);
}

Key Key::or_just(std::string member) && {
  short_form = std::move(member);
  return std::move(*this);
}

namespace keys {
namespace {

Key typed(Key::Type type, std::string name, std::string doc, Keys members = {}) {
  return {
      .name = std::move(name), .doc = std::move(doc), .type = type, .members = std::move(members)};
}

Keys with_support(Key::Support support, const Strings& names, const std::string& doc) {
  Keys made;
  for (const std::string& name : names) {
    made.push_back({.name = name, .doc = doc, .type = Key::Type::any, .support = support});
  }
  return made;
}

}  // namespace

Key text(std::string name, std::string doc) {
  return typed(Key::Type::text, std::move(name), std::move(doc));
}

Key integer(std::string name, std::string doc) {
  return typed(Key::Type::integer, std::move(name), std::move(doc));
}

Key number(std::string name, std::string doc) {
  return typed(Key::Type::number, std::move(name), std::move(doc));
}

Key boolean(std::string name, std::string doc) {
  return typed(Key::Type::boolean, std::move(name), std::move(doc));
}

Key object(std::string name, std::string doc, Keys members) {
  return typed(Key::Type::object, std::move(name), std::move(doc), std::move(members));
}

Key map(std::string name, std::string doc) {
  return typed(Key::Type::map, std::move(name), std::move(doc));
}

Key any(std::string name, std::string doc) {
  return typed(Key::Type::any, std::move(name), std::move(doc));
}

Keys no_effect(const Strings& names, const std::string& reason) {
  return with_support(Key::Support::no_effect, names, reason);
}

Keys missing(const Strings& names, const std::string& advice) {
  return with_support(Key::Support::missing, names, advice);
}

Keys missing_unless(const Value& harmless, const Strings& names) {
  Keys made = missing(names, "only `" + harmless.text() + "` is supported");
  for (Key& each : made) each.fallback = harmless;
  return made;
}

}  // namespace keys

Keys repetition_keys() {
  return {keys::boolean("when", "Leaves the item out when false"),
          keys::any(
              "for_each",
              "Repeats the item for each member of a list or map, as `each.key` and `each.value`")};
}

Keys operator+(Keys left, const Keys& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

}  // namespace muster
