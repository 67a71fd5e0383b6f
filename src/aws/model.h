// A service's API, as tools/prune_models.py writes it. A model does not change once it is built.
#pragma once

#include "base/value.h"

namespace muster::aws {

enum class Protocol { query, ec2, json, rest_json, rest_xml };

struct Shape;

struct Member {
  std::string name;
  std::string wire_name;   // in XML, JSON, a URI or a header
  std::string query_name;  // in a request of the EC2 protocol
  std::string location;    // "", "uri", "querystring", "header", "headers" or "statusCode"
  const Shape* shape = nullptr;
  bool flattened = false;
};

struct Shape {
  enum class Type { string, boolean, integer, real, timestamp, blob, structure, list, map };

  Type type = Type::string;
  /// A structure's members in order; a list's item; a map's key and value.
  std::vector<Member> members;
  std::string payload;
  Strings required;

  const Member* find(std::string_view name) const;
};

struct Operation {
  std::string name;
  std::string method;
  std::string uri;
  const Shape* input = nullptr;
  const Shape* output = nullptr;
  std::string root;  // the request's XML element, and its namespace
  std::string xml_namespace;
  std::string wrapper;  // the reply's XML element that holds the result
  std::string token;    // the member that makes a repeat harmless
  /// "tokens" maps request members to reply members; "more" and "first" are optional.
  Value paging;

  bool only_reads() const;
};

class Model {
 public:
  explicit Model(std::string_view json);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  /// Throws Error for one that was pruned.
  const Operation& operation(std::string_view name) const;

  Protocol protocol;
  std::string api_version;
  std::string endpoint_prefix;
  std::string signing_name;
  std::string service_id;
  std::string target_prefix;
  std::string json_version;

 private:
  Member read_member(const Value& given, std::string_view default_name);

  std::map<std::string, Shape, std::less<>> shapes_;
  std::map<std::string, Operation, std::less<>> operations_;
};

/// The built-in model of a service, by botocore's name for it. Parsed at first use.
const Model& model_of(std::string_view service);

}  // namespace muster::aws
