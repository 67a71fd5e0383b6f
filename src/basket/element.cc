#include "basket/element.h"

#include "base/text.h"

namespace muster {

Element Element::from(const Value& value, const Span& span) {
  Element element{.span = span};
  if (value.is_list()) {
    element.form = Form::list;
    element.children.reserve(value.list().size());
    for (const Value& item : value.list()) element.children.push_back(from(item, span));
  } else if (value.is_map()) {
    element.form = Form::map;
    for (const auto& [key, member] : value.map()) {
      Element& child = element.children.emplace_back(from(member, span));
      child.key = key;
      child.key_span = span;
    }
  } else if (!value.is_null()) {
    element.form = Form::scalar;
    element.scalar = value;
  }
  return element;
}

const Element& Element::operator[](std::string_view name) const {
  static const Element missing;
  for (const Element& child : children) {
    if (is_map() && child.key == name) return child;
  }
  return missing;
}

const Element& Element::first_of(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if ((*this)[name]) return (*this)[name];
  }
  return (*this)[*names.begin()];
}

Strings Element::texts() const {
  Strings texts;
  for (const Element& child : children) {
    if (child) texts.push_back(child.text());
  }
  return texts;
}

Value Element::value() const {
  if (is_list()) {
    List list;
    list.reserve(children.size());
    for (const Element& child : children) list.push_back(child.value());
    return list;
  }
  if (is_map()) {
    Map map;
    for (const Element& child : children) map.emplace(child.key, child.value());
    return map;
  }
  if (!plain) return scalar;
  const std::string spelling = text();
  if (const auto flag = parse_boolean(spelling)) return *flag;
  // A number that would not be spelt the same way again, such as the account 012345678901 or the
  // version 1.10, stays text.
  for (const Value& number :
       {Value(parse_integer(spelling).value_or(0)), Value(parse_number(spelling).value_or(0))}) {
    if (number.text() == spelling) return number;
  }
  return scalar;
}

std::string_view Element::type_name() const {
  if (is_list()) return "a list";
  return is_map() ? "a map" : value().type_name();
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (text.size() > 5) return std::nullopt;
  const std::string word = lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

}  // namespace muster
