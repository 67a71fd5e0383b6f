// The one data type that baskets, resources, AWS messages and state share: JSON, plus two forms
// for what is known only once something exists.
//
// Readers are total. Asking for a missing key gives null, and asking null for its list gives an
// empty one, because AWS leaves out whatever is empty.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace muster {

class Value;
using List = std::vector<Value>;
using Map = std::map<std::string, Value, std::less<>>;
using Strings = std::vector<std::string>;

/// An attribute of the resource, or of the basket entry, at `address`.
struct Reference {
  std::string address;
  std::string attribute;
  bool operator==(const Reference&) const = default;
};

/// Text with at least one reference among its parts.
struct Join {
  List parts;
  bool operator==(const Join& other) const;
};

class Value {
 public:
  Value();
  Value(bool flag);
  Value(std::int64_t number);
  Value(int number);
  Value(double number);
  Value(const char* text);
  Value(std::string_view text);
  Value(std::string text);
  Value(List list);
  Value(const Strings& texts);
  Value(Map map);
  Value(Reference reference);

  // Out of line, because inlining a recursive variant into every user doubles the build time.
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  /// Concatenates scalars and references. The result is plain text if all parts are known.
  static Value join(const List& parts);

  bool is_null() const { return data_.index() == 0; }
  bool is_boolean() const { return std::holds_alternative<bool>(data_); }
  bool is_integer() const { return std::holds_alternative<std::int64_t>(data_); }
  bool is_number() const { return is_integer() || std::holds_alternative<double>(data_); }
  bool is_text() const { return std::holds_alternative<std::string>(data_); }
  bool is_list() const { return std::holds_alternative<List>(data_); }
  bool is_map() const { return std::holds_alternative<Map>(data_); }
  /// A reference or a join.
  bool is_deferred() const;
  /// Holds no reference at any depth.
  bool is_known() const;
  /// Null, or text, a list or a map with nothing in it.
  bool is_empty() const;

  bool is_true() const;
  std::int64_t integer() const;
  double number() const;
  /// A scalar as text. Null and collections give "".
  std::string text() const;
  const List& list() const;
  Strings texts() const;
  const Map& map() const;

  const Value& operator[](std::string_view key) const;
  /// Follows a dotted path, in which a number indexes a list.
  const Value& at(std::string_view path) const;
  /// Follows a dotted path through every list on the way.
  List collect(std::string_view path) const;

  /// The member `key`, added if missing. Null becomes a map.
  Value& slot(std::string_view key);
  /// Like `slot`, along a dotted path.
  Value& slot_at(std::string_view path);
  /// Sets `key`, or removes it when `value` is null.
  void set(std::string_view key, Value value);
  /// Appends. Null becomes a list.
  void push(Value value);

  /// Calls `visit` on every scalar and reference inside.
  void for_each_leaf(const std::function<void(const Value&)>& visit) const;
  std::vector<Reference> references() const;
  /// A copy with each reference replaced by what `resolve` makes of it.
  Value substitute(const std::function<Value(const Reference&)>& resolve) const;

  /// "a list", "text" and so on, for messages.
  std::string_view type_name() const;

  bool operator==(const Value& other) const;

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Map, Reference, Join>
      data_;
};

/// `value`, unless it is null.
Value either(const Value& value, const Value& fallback);

/// A map of the members that are not null.
Value compact(Map members);

}  // namespace muster
