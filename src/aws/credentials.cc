#include "aws/credentials.h"

#include <fmt/core.h>

#include "base/json.h"

namespace muster::aws {
namespace {

Credentials from_document(const std::string& json) {
  const Value given = parse_json(json);
  if (given["AccessKeyId"].is_empty() || given["SecretAccessKey"].is_empty()) {
    throw Error("the source of AWS credentials gave no keys");
  }
  return {given["AccessKeyId"].text(), given["SecretAccessKey"].text(),
          either(given["SessionToken"], given["Token"]).text(),
          parse_time(given["Expiration"].text()).value_or(Time::max())};
}

std::optional<Credentials> from_keys(std::string_view key, std::string_view secret,
                                     std::string_view token) {
  if (key.empty() && secret.empty()) return std::nullopt;
  if (key.empty() || secret.empty()) {
    throw Error("an AWS access key id and its secret key must be set together");
  }
  return Credentials{std::string(trim(key)), std::string(trim(secret)), std::string(trim(token))};
}

std::optional<Credentials> from_section(Section section) {
  return from_keys(section["aws_access_key_id"], section["aws_secret_access_key"],
                   section["aws_session_token"]);
}

}  // namespace

Credentials CredentialSource::get() {
  const std::lock_guard lock(mutex_);
  const Time now = clock_.now();
  if (now < refresh_at_) return current_;
  try {
    current_ = fetch();
  } catch (const Error&) {
    // An early refresh that fails is no reason to stop while the old ones still work.
    if (current_.key.empty() || now >= current_.expires) throw;
  }
  refresh_at_ = std::min(std::max(current_.expires - 5min, now + 30s), current_.expires);
  return current_;
}

bool CredentialSource::replace(const Credentials& expired) {
  const auto differ = [&](const Credentials& other) {
    return other.key != expired.key || other.token != expired.token;
  };
  {
    const std::lock_guard lock(mutex_);
    if (!differ(current_)) refresh_at_ = Time::min();
  }
  return differ(get());
}

Credentials CredentialSource::fetch() {
  const Environment& environment = config_.environment();
  const bool use_environment = !config_.profile_was_asked_for();
  if (use_environment) {
    if (auto found = from_keys(environment.get("AWS_ACCESS_KEY_ID"),
                               environment.get("AWS_SECRET_ACCESS_KEY"),
                               environment.get("AWS_SESSION_TOKEN"))) {
      return *found;
    }
  }

  const auto files = config_.read_config_and_credentials();
  const auto profile_has = [&](const char* key) {
    return files.first.contains(key) || files.second.contains(key);
  };
  for (const char* key : {"role_arn", "sso_session", "sso_start_url"}) {
    if (profile_has(key)) return from_aws_program(key);
  }
  if (use_environment && !environment.get("AWS_WEB_IDENTITY_TOKEN_FILE").empty()) {
    return from_aws_program("AWS_WEB_IDENTITY_TOKEN_FILE");
  }
  if (auto found = from_section(files.second)) return *found;
  for (const char* key : {"login_session", "credential_process"}) {
    if (profile_has(key)) return from_aws_program(key);
  }
  if (auto found = from_section(files.first)) return *found;
  if (auto found = from_container()) return *found;
  if (auto found = from_instance()) return *found;
  throw Error(
      "found no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, name a profile "
      "with --profile, or try muster without an account by adding --sandbox");
}

Credentials CredentialSource::from_aws_program(const std::string& why) {
  Strings command = {"aws", "configure", "export-credentials", "--format", "process"};
  if (config_.profile_was_asked_for()) command.push_back("--profile=" + config_.profile());
  try {
    return from_document(run_(command));
  } catch (const Error& error) {
    throw Error(
        fmt::format("credentials from `{}` need version 2 of the AWS CLI: {}", why, error.what()));
  }
}

std::string CredentialSource::ask(const std::string& method, const std::string& url,
                                  Headers headers) {
  const Response response = transport_.send({.method = method,
                                             .origin = url,
                                             .headers = std::move(headers),
                                             .timeout = 2s,
                                             .direct = true});
  if (response.status != 200) throw Error(fmt::format("{} answered {}", url, response.status));
  return response.body;
}

std::optional<Credentials> CredentialSource::from_container() {
  const Environment& environment = config_.environment();
  const std::string relative = environment.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const std::string url = relative.empty() ? environment.get("AWS_CONTAINER_CREDENTIALS_FULL_URI")
                                           : "http://169.254.170.2" + relative;
  if (url.empty()) return std::nullopt;
  // The token goes in the clear only to this machine, or to the agents of ECS and EKS.
  if (!matches(
          url,
          R"(https://.+|http://(localhost|127(\.\d+){3}|169\.254\.170\.23?|\[::1\]|\[fd00:ec2::23\])(:\d+)?(/.*)?)")) {
    throw Error(fmt::format(
        "container credentials cannot come from {}: it is neither https nor local", url));
  }
  const std::string file = environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  const std::string token(
      trim(file.empty() ? environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN") : read_file(file)));
  if (printable(token) != token) throw Error("the container's authorization token is not one line");
  return from_document(
      ask("GET", url, token.empty() ? Headers() : Headers{{"authorization", token}}));
}

std::optional<Credentials> CredentialSource::from_instance() {
  if (lower(config_.environment().get("AWS_EC2_METADATA_DISABLED")) == "true") return std::nullopt;
  std::string service =
      config_.setting("AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
  if (service.empty()) service = "http://169.254.169.254";
  if (service.ends_with('/')) service.pop_back();
  try {
    const Headers session = {
        {"x-aws-ec2-metadata-token",
         std::string(trim(ask("PUT", service + "/latest/api/token",
                              {{"x-aws-ec2-metadata-token-ttl-seconds", "60"}})))}};
    const std::string roles = service + "/latest/meta-data/iam/security-credentials/";
    return from_document(
        ask("GET", roles + escape(trim(ask("GET", roles, session)), "+=,@"), session));
  } catch (const Error&) {
    return std::nullopt;  // this is not an instance, or it has no role
  }
}

}  // namespace muster::aws
