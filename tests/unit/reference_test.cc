// docs/reference.md is made from the declarations. `./dev expect` rewrites it.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/json.h"
#include "basket/functions.h"
#include "drivers/type.h"
#include "kinds/scope.h"
#include "support/fakes.h"

namespace muster {
namespace {

using Support = Key::Support;

std::string code(const std::string& text) { return "`" + text + "`"; }

std::string codes(Strings texts) {
  for (std::string& each : texts) each = code(each);
  return join(texts, ", ");
}

bool is_reference(const Key& key) {
  return std::ranges::count(key.members, "deploy_id", &Key::name) > 0 && key.short_form == "name";
}

std::string type_of(const Key& key) {
  const Strings names = {"text", "integer", "number", "boolean", "map", "map", "any"};
  const std::string one =
      is_reference(key) ? "reference" : names.at(static_cast<std::size_t>(key.type));
  return (key.is_list ? "list of " + one : one) + (key.is_required ? ", required" : "");
}

std::string meaning_of(const Key& key) {
  Strings parts = {key.doc};
  if (!key.choices.empty()) parts.push_back("One of " + codes(key.choices));
  if (key.least && key.most) parts.push_back(fmt::format("From {} to {}", *key.least, *key.most));
  if (!key.fallback.is_null()) parts.push_back("Default: " + code(key.fallback.text()));
  if (!key.aliases.empty()) parts.push_back("Also " + codes(key.aliases));
  return replace_all(join(parts, ". "), "|", "\\|");
}

class Page {
 public:
  /// Keys in `shared` are described elsewhere.
  void section(const std::string& title, const std::string& introduction, const Keys& keys,
               const Keys& shared = {}) {
    text +=
        fmt::format("\n## {}\n\n{}.\n\n| Key | Type | Meaning |\n|-|-|-|\n", title, introduction);
    idle_.clear();
    rows("", keys, shared);
    for (const auto& [support, names] : idle_) {
      text += fmt::format("\n{}: {}.\n",
                          support == Support::missing ? "Not supported" : "Accepted with a warning",
                          codes(names));
    }
  }

  std::string text;
  Keys reference_keys;

 private:
  void rows(const std::string& prefix, const Keys& keys, const Keys& shared) {
    for (const Key& key : keys) {
      const auto same = [&](const Key& other) {
        return other.name == key.name && other.doc == key.doc;
      };
      if (std::ranges::any_of(shared, same)) continue;
      if (key.support != Support::works) {
        idle_[key.support].push_back(
            prefix + key.name +
            (key.fallback.is_null() ? "" : "` other than `" + key.fallback.text()));
        continue;
      }
      text +=
          fmt::format("| {} | {} | {} |\n", code(prefix + key.name), type_of(key), meaning_of(key));
      rows(prefix + key.name + ".", key.members, is_reference(key) ? reference_keys : Keys());
    }
  }

  std::map<Support, Strings> idle_;
};

const Key& member(const Key& key, std::string_view name) {
  return *std::ranges::find(key.members, name, &Key::name);
}

TEST(Reference, IsCurrent) {
  const Key basket = basket_key(grammar());
  Keys top;
  Strings missing_kinds;
  for (const Key& key : basket.members) {
    const bool is_kind = std::ranges::count(grammar().kinds, key.name, &Key::name) > 0;
    if (!is_kind) top.push_back(key);
    if (is_kind && key.support == Support::missing) missing_kinds.push_back(key.name);
  }
  Keys common = member(basket, "resources").members;
  std::erase_if(common,
                [](const Key& key) { return key.name == "type" || key.name == "properties"; });

  Page page{};
  page.text =
      "# Basket reference\n\nGenerated from the declarations in `src/`; `./dev expect` rewrites "
      "it. "
      "[The basket language](language.md) explains how a basket is put together.\n";
  page.section(
      "Top level",
      "Besides these, each kind below is a top-level list. These kinds are not supported: " +
          codes(missing_kinds),
      top);
  page.section("Every entry", "Each kind has these keys as well as its own", common);
  const Keys& forms = member(member(basket, "server_pools"), "add_firewall_rules").members;
  page.section("References", "A reference is a name, or a map of these keys", forms);
  page.reference_keys = forms;
  for (const Kind& kind : kinds()) {
    page.section(kind.key.name, kind.key.doc, kind.key.members, common);
    page.text += "\n| Attribute | Meaning |\n|-|-|\n";
    for (const auto& [name, doc] : kind.attributes)
      page.text += fmt::format("| {} | {} |\n", code(name), doc);
  }

  page.text +=
      "\n## Resource types\n\nA change to a property marked * replaces the object.\n\n| Type | "
      "Properties | Attributes |\n|-|-|-|\n";
  for (const std::string& name : cloudformation_types()) {
    const TypeRules& rules = resource_type(name).rules;
    Strings properties;
    for (const Property& each : rules.properties) {
      properties.push_back(
          code(each.name) +
          (each.change == Change::replace || has(rules.key, each.name) ? "*" : ""));
    }
    page.text += fmt::format("| {} | {} | {} |\n", code(name), join(properties, ", "),
                             codes(rules.attributes));
  }
  page.text += "\n## Functions\n\n| Call | Gives |\n|-|-|\n";
  for (const Function& function : functions())
    page.text += fmt::format("| `{}` | {} |\n", function.usage, function.doc);
  expect_file(PROJECT_ROOT "/docs/reference.md", page.text);
}

}  // namespace
}  // namespace muster
