#include "aws/http.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>

#include "base/text.h"

namespace muster::aws {

std::string Request::url() const {
  return origin + path + (query.empty() ? "" : "?") + encode_fields(query);
}

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string escape(std::string_view text, std::string_view keep) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || contains("-_.~", {&c, 1}) || contains(keep, {&c, 1})) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

std::string unescape(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return plain;
}

std::string encode_fields(const Fields& fields) {
  Strings pairs;
  for (const auto& [name, value] : fields) pairs.push_back(escape(name) + "=" + escape(value));
  return join(pairs, "&");
}

}  // namespace muster::aws
