#include "aws/signer.h"

#include <fmt/core.h>

#include "base/crypto.h"
#include "base/text.h"

namespace muster::aws {
namespace {

std::string canonical_query(Fields query) {
  std::ranges::sort(query, {}, [](const auto& field) {
    return std::pair(escape(field.first), escape(field.second));
  });
  return encode_fields(query);
}

std::string single_spaced(std::string_view text) {
  Strings words = split(text, " ");
  std::erase(words, "");
  return join(words, " ");
}

}  // namespace

void sign(Request& request, const Credentials& credentials, std::string_view service,
          std::string_view region, Time now) {
  const std::string timestamp = format_time(now, "%Y%m%dT%H%M%SZ");
  const std::string body_hash = hex(sha256(request.body));
  request.headers["host"] = request.origin.substr(request.origin.find("://") + 3);
  request.headers["x-amz-date"] = timestamp;
  if (!credentials.token.empty()) request.headers["x-amz-security-token"] = credentials.token;
  if (service == "s3") request.headers["x-amz-content-sha256"] = body_hash;

  std::string header_lines;
  for (const auto& [name, value] : request.headers) {
    header_lines += fmt::format("{}:{}\n", name, single_spaced(value));
  }
  const std::string header_names = join(keys_of(request.headers), ";");
  // Every service but S3 escapes the path a second time.
  const std::string path = service == "s3" ? request.path : escape(request.path, "/");
  const std::string canonical = join(
      {request.method, path, canonical_query(request.query), header_lines, header_names, body_hash},
      "\n");

  const std::string scope =
      fmt::format("{}/{}/{}/aws4_request", timestamp.substr(0, 8), region, service);
  std::string key = "AWS4" + credentials.secret;
  for (const std::string& part : split(scope, "/")) key = hmac_sha256(key, part);
  const std::string statement =
      join({"AWS4-HMAC-SHA256", timestamp, scope, hex(sha256(canonical))}, "\n");
  request.headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                  credentials.key, scope, header_names, hex(hmac_sha256(key, statement)));
}

}  // namespace muster::aws
