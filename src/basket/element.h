// A basket as a tree in which every value knows where it was written.
//
// A YAML scalar stays text until the schema says what it should be, so `version: 1.10` keeps its
// zero. Like Value, an Element is total: a missing member reads as an absent one with no position.
#pragma once

#include <memory>
#include <optional>

#include "base/diagnostics.h"

namespace muster {

struct Element {
  enum class Form : std::uint8_t {
    absent,
    refused,  // already reported, so nothing more is said about it
    scalar,
    list,
    map
  };

  Form form = Form::absent;
  bool plain = false;      // an unquoted scalar, which may spell a number, a boolean or null
  bool defaulted = false;  // filled in by the schema
  Span span;
  std::string key;  // for a member of a map
  Span key_span;
  Value scalar;
  std::vector<Element> children;
  /// Set when the value mentions `node`. `scalar` then holds the value for a sample node.
  std::shared_ptr<const std::function<Value(const Value& node)>> per_node;

  /// `value` as if it had been written at `span`.
  static Element from(const Value& value, const Span& span);

  explicit operator bool() const { return form > Form::refused; }
  bool is_scalar() const { return form == Form::scalar; }
  bool is_list() const { return form == Form::list; }
  bool is_map() const { return form == Form::map; }
  /// Written by the user, even if wrongly.
  bool given() const { return form != Form::absent && !defaulted; }

  const Element& operator[](std::string_view name) const;
  /// The first of these members that is present.
  const Element& first_of(std::initializer_list<std::string_view> names) const;
  auto begin() const { return children.begin(); }
  auto end() const { return children.end(); }

  std::string text() const { return scalar.text(); }
  std::int64_t integer() const { return scalar.integer(); }
  bool is_true() const { return scalar.is_true(); }
  Strings texts() const;
  /// The tree as data, with unquoted numbers and booleans read as such.
  Value value() const;
  Value value_for(const Value& node) const { return per_node ? (*per_node)(node) : scalar; }
  std::string_view type_name() const;
};

/// true, yes, on and their opposites, as in YAML 1.1.
std::optional<bool> parse_boolean(std::string_view text);

}  // namespace muster
