// The keys of a basket, declared once. Checking, defaults, the JSON Schema and the reference page
// all come from these declarations.
#pragma once

#include <optional>

#include "basket/element.h"

namespace muster {

struct Key;
using Keys = std::vector<Key>;

struct Key {
  enum class Type { text, integer, number, boolean, object, map, any };
  enum class Support { works, no_effect, missing };

  std::string name;
  std::string doc;  // for a key that does not work, the reason
  Type type = Type::text;
  Support support = Support::works;
  Keys members;  // of an object; its other keys are errors

  bool is_required = false;
  bool is_list = false;
  bool is_late = false;
  bool is_per_node = false;
  Value fallback;
  Strings aliases;
  Strings choices;
  std::optional<double> least;
  std::optional<double> most;
  std::string pattern;
  std::string pattern_doc;
  std::string short_form;

  /// The member that `spelling` stands for, or null.
  const Key* member(std::string_view spelling) const;

  // Each of these gives the key with one more trait, so that a declaration reads as a phrase.
  Key required() &&;
  /// A list of such values. One value stands for a list of one.
  Key list() &&;
  /// May hold what is known only after deployment, such as another entry's attribute.
  Key late() &&;
  /// May mention `node`.
  Key per_node() &&;
  Key otherwise(Value value) &&;
  Key alias(std::string other) &&;
  /// Letter case does not matter; the checked value is spelt as declared.
  Key one_of(Strings values) &&;
  Key at_least(double bound) &&;
  Key between(double low, double high) &&;
  Key matching(std::string expression, std::string description) &&;
  /// For an object: a bare scalar stands for the object with only this member.
  Key or_just(std::string member) &&;
};

namespace keys {

Key text(std::string name, std::string doc);
Key integer(std::string name, std::string doc);
Key number(std::string name, std::string doc);
Key boolean(std::string name, std::string doc);
Key object(std::string name, std::string doc, Keys members);
/// A map whose keys are the user's, and are left as written.
Key map(std::string name, std::string doc);
Key any(std::string name, std::string doc);

/// Keys of Mu's that are accepted with a warning.
Keys no_effect(const Strings& names, const std::string& reason);
/// Keys of Mu's that are an error.
Keys missing(const Strings& names, const std::string& advice = "");
/// The same, except that they may be set to `harmless`, which asks for what muster does anyway.
Keys missing_unless(const Value& harmless, const Strings& names);

}  // namespace keys

/// `when` and `for_each`, which are gone by the time that an item is checked.
Keys repetition_keys();

Keys operator+(Keys left, const Keys& right);

void warn_of_no_effect(const Element& member, std::string_view reason, Diagnostics& diagnostics);

/// Gives `element` with keys in their declared spelling, scalars in their declared type, and
/// defaults filled in. What is wrong is reported, and comes back refused.
Element check(Element element, const Key& key, Diagnostics& diagnostics);

}  // namespace muster
