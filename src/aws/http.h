// HTTP, as much of it as AWS needs.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/clock.h"
#include "base/error.h"

namespace muster::aws {

/// Names are in lower case.
using Headers = std::map<std::string, std::string>;
using Fields = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  std::string origin;  // scheme://host[:port]
  std::string path;    // escaped
  Fields query;        // not escaped
  Headers headers;
  std::string body;
  Duration timeout = 60s;
  bool direct = false;  // never through a proxy

  std::string url() const;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;

  std::string header(const std::string& name) const;
};

class TransportError : public Error {
 public:
  enum class Stage {
    hopeless,  // a bad URL or certificate
    unsent,
    unanswered,
  };

  TransportError(Stage when, const std::string& message) : Error(message), stage(when) {}

  Stage stage;
};

/// Safe to call from many threads. It sends a request at most once.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual Response send(const Request& request) = 0;
};

/// Reuses connections and verifies TLS, against `ca_bundle` or else the system's certificates.
std::unique_ptr<Transport> make_curl_transport(std::string ca_bundle);

/// Escapes all but unreserved characters, and those in `keep`.
std::string escape(std::string_view text, std::string_view keep = "");
std::string unescape(std::string_view text);
/// name=value&name=value
std::string encode_fields(const Fields& fields);

}  // namespace muster::aws
