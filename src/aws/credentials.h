// Finds credentials where AWS's own tools do, in their order. Keys, container roles and instance
// roles are read here; role chains, SSO and credential processes are left to the `aws` program.
#pragma once

#include <mutex>

#include "aws/config.h"
#include "aws/http.h"

namespace muster::aws {

struct Credentials {
  std::string key;
  std::string secret;
  std::string token;
  Time expires = Time::max();
};

class CredentialSource {
 public:
  CredentialSource(const Config& config, Transport& transport, Clock& clock, ProcessRunner run)
      : config_(config), transport_(transport), clock_(clock), run_(std::move(run)) {}

  /// Fetched at first use, and again shortly before they expire. Throws Error if there are none.
  Credentials get();
  /// AWS said that `expired` have expired. True if there are now others to try.
  bool replace(const Credentials& expired);

 private:
  Credentials fetch();
  Credentials from_aws_program(const std::string& why);
  std::optional<Credentials> from_container();
  std::optional<Credentials> from_instance();
  std::string ask(const std::string& method, const std::string& url, Headers headers);

  const Config& config_;
  Transport& transport_;
  Clock& clock_;
  ProcessRunner run_;
  std::mutex mutex_;
  Credentials current_;
  Time refresh_at_ = Time::min();
};

}  // namespace muster::aws
