// Small operations on text. Letter case is ASCII's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

using Strings = std::vector<std::string>;

std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string_view trim(std::string_view text);
/// Empty text has no parts.
Strings split(std::string_view text, std::string_view separator);
std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
bool contains(std::string_view text, std::string_view part);
bool has(const Strings& texts, std::string_view wanted);

/// The whole of `text` as a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// The whole of `text` as a finite number.
std::optional<double> parse_number(std::string_view text);

/// Whether all of `text` matches the RE2 `pattern`; its groups go to `groups`.
bool matches(std::string_view text, std::string_view pattern, Strings* groups = nullptr);
/// What is wrong with `pattern`, if anything.
std::optional<std::string> pattern_fault(std::string_view pattern);

/// The candidate that `word` is most likely a misspelling of.
std::optional<std::string> closest(std::string_view word, const Strings& candidates);
/// Orders runs of digits by value, so that "vm9" comes before "vm10".
bool natural_less(std::string_view left, std::string_view right);
/// "1 node", "2 nodes", "2 addresses".
std::string count_of(std::size_t count, std::string_view noun);
/// `text` with control characters escaped, so that it cannot drive a terminal.
std::string printable(std::string_view text);
/// `text` as one word of a POSIX shell command.
std::string shell_word(std::string_view text);

/// The keys of a map.
template <typename Mapping>
Strings keys_of(const Mapping& mapping) {
  Strings keys;
  for (const auto& member : mapping) keys.emplace_back(member.first);
  return keys;
}

}  // namespace muster
