#include "basket/functions.h"

#include <fmt/core.h>

#include "base/cidr.h"
#include "base/crypto.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "basket/limits.h"

namespace muster {
namespace {

bool is_scalar(const Value& value) {
  return !value.is_null() && !value.is_list() && !value.is_map();
}

bool suits(char letter, const Value& value) {
  switch (letter) {
    case 't': return is_scalar(value) && value.is_known();
    case 'i': return value.is_integer();
    case 'l': return value.is_list();
    case 'm': return value.is_map();
    case 'a': return value.is_known();
    default: return true;
  }
}

Value range(const Invocation& call) {
  const std::int64_t first = call.arguments.size() == 2 ? call.arguments[0].integer() : 0;
  const std::int64_t end = call.arguments.back().integer();
  if (static_cast<double>(end) - static_cast<double>(first) > limits::entries) {
    throw ExpressionError{
        limits::exceeded, {}, fmt::format("range() gives at most {} numbers", limits::entries)};
  }
  List numbers;
  for (std::int64_t number = first; number < end; ++number) numbers.emplace_back(number);
  return numbers;
}

Value format(const Invocation& call) {
  const std::string pattern = call.arguments[0].text();
  List parts;
  std::size_t used = 1;
  for (std::size_t at = 0; at < pattern.size();) {
    const std::size_t open = std::min(pattern.find('%', at), pattern.size());
    parts.emplace_back(pattern.substr(at, open - at));
    if (open == pattern.size()) break;
    at = std::min(pattern.find_first_not_of("0123456789", open + 1), pattern.size()) + 1;
    const std::string field = pattern.substr(open, at - open);
    Strings width;
    if (field == "%%") {
      parts.emplace_back("%");
    } else if (used == call.arguments.size()) {
      throw Error(fmt::format("format() has no argument for {}", field));
    } else if (field == "%s" && is_scalar(call.arguments[used])) {
      parts.push_back(call.arguments[used++]);
    } else if (matches(field, R"(%(?:0(\d\d?))?d)", &width) && call.arguments[used].is_integer()) {
      parts.emplace_back(fmt::format("{:0{}}", call.arguments[used++].integer(),
                                     parse_integer(width[0]).value_or(1)));
    } else {
      throw Error(fmt::format("format() cannot write {} as {}; it knows %s, %d, %03d and %%",
                              call.arguments[used].type_name(), field));
    }
  }
  if (used < call.arguments.size()) throw Error("format() has more arguments than fields");
  return Value::join(parts);
}

Value join_items(const Invocation& call) {
  const Value& separator = call.arguments[1];
  List parts;
  for (const Value& item : call.arguments[0].list()) {
    if (!is_scalar(item)) throw Error(fmt::format("join() cannot join {}", item.type_name()));
    call.budget.spend_on(separator);
    if (!parts.empty()) parts.push_back(separator);
    parts.push_back(item);
  }
  return Value::join(parts);
}

Value split_text(const Invocation& call) {
  const std::string text = call.arguments[0].text();
  const std::string separator = call.arguments[1].text();
  if (separator.empty()) throw Error("split() needs a separator");
  call.budget.spend(std::ranges::count(text, separator.front()));
  return split(text, separator);
}

Value length(const Invocation& call) {
  const Value& subject = call.arguments[0];
  if (subject.is_list()) return std::ssize(subject.list());
  if (subject.is_map()) return std::ssize(subject.map());
  if (!subject.is_text()) throw Error(fmt::format("{} has no length", subject.type_name()));
  return std::ranges::count_if(subject.text(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

Value holds(const Invocation& call) {
  const Value& whole = call.arguments[0];
  const Value& part = call.arguments[1];
  if (whole.is_list()) return std::ranges::count(whole.list(), part) > 0;
  if (whole.is_map()) return whole.map().contains(part.text());
  return contains(whole.text(), part.text());
}

Value cidr_subnet(const Invocation& call) {
  const auto block = Cidr::parse(call.arguments[0].text());
  const std::int64_t bits = call.arguments[1].integer();
  const std::int64_t index = call.arguments[2].integer();
  if (!block) throw Error(fmt::format("{} is not an IPv4 block", call.arguments[0].text()));
  if (bits < 0 || bits > 32 - block->prefix || index < 0 || index >> bits != 0) {
    throw Error(
        fmt::format("{} has no part {} that is {} bits longer", block->text(), index, bits));
  }
  return block->part(static_cast<int>(bits), static_cast<std::uint32_t>(index)).text();
}

Value version_at_least(const Invocation& call) {
  const auto numbers = [](const Value& version) {
    Strings found;
    if (!matches(version.text(), R"([vV]?(\d{1,9}(?:\.\d{1,9})*)(?:[-+_ a-zA-Z].*)?)", &found)) {
      throw Error(fmt::format("`{}` is not a version", version.text()));
    }
    std::vector<std::int64_t> parts;
    for (const std::string& part : split(found[0], ".")) {
      parts.push_back(parse_integer(part).value_or(0));
    }
    while (!parts.empty() && parts.back() == 0) parts.pop_back();
    return parts;
  };
  return numbers(call.arguments[0]) >= numbers(call.arguments[1]);
}

}  // namespace

const std::vector<Function>& functions() {
  using Call = const Invocation&;
  static const std::vector<Function> all = {
      {"range", "range(end), range(first, end)", "The integers from `first` (0) to before `end`",
       "iI", range},
      {"format", "format(pattern, value...)", "Fills `%s`, `%d` and `%03d`", "t*", format},
      {"join", "join(list, separator)", "The items as one text", "lt", join_items},
      {"split", "split(text, separator)", "The parts of a text", "tt", split_text},
      {"upper", "upper(text)", "In capitals", "t",
       [](Call call) -> Value { return upper(call.arguments[0].text()); }},
      {"lower", "lower(text)", "In small letters", "t",
       [](Call call) -> Value { return lower(call.arguments[0].text()); }},
      {"length", "length(value)", "The number of items, keys or characters", "x", length},
      {"contains", "contains(whole, part)",
       "Whether a list has the item, a map the key, or a text the text", "aa", holds},
      {"base64", "base64(text)", "The text in base64", "t",
       [](Call call) -> Value { return base64(call.arguments[0].text()); }},
      {"json", "json(value)", "The value as JSON text", "a",
       [](Call call) -> Value { return to_json(call.arguments[0]); }},
      {"file", "file(path)", "The content of a file, named from the basket's folder", "t",
       [](Call call) -> Value { return call.read(call.arguments[0].text()); }},
      {"template", "template(path), template(path, names)",
       "Like `file`, with its `${{ }}` filled in; `names` is a map of further names", "tM",
       [](Call call) {
         return call.render(call.arguments[0].text(), call.arguments.back().map());
       }},
      {"cidr_subnet", "cidr_subnet(block, bits, index)",
       "Part `index` of a block, with a prefix `bits` longer", "tii", cidr_subnet},
      {"version_at_least", "version_at_least(version, least)",
       "Compares dotted versions number by number", "tt", version_at_least},
  };
  return all;
}

const Function* find_function(std::string_view name) {
  const auto found = std::ranges::find(functions(), name, &Function::name);
  return found == functions().end() ? nullptr : &*found;
}

Strings function_names() {
  Strings names;
  for (const Function& function : functions()) names.emplace_back(function.name);
  return names;
}

Value Function::call(const Invocation& invocation) const {
  const List& given = invocation.arguments;
  const auto needed = std::ranges::count_if(takes, [](char letter) { return letter >= 'a'; });
  if (std::ssize(given) < needed || (given.size() > takes.size() && !takes.ends_with('*'))) {
    throw Error(fmt::format("{}() is called as {}", name, usage));
  }
  const std::string letters = lower(takes);
  for (std::size_t i = 0; i < std::min(given.size(), letters.size()); ++i) {
    if (suits(letters[i], given[i])) continue;
    throw Error(fmt::format("argument {} of {} cannot be {}", i + 1, usage, given[i].type_name()));
  }
  return body(invocation);
}

}  // namespace muster
