#include "drivers/requests.h"

#include <fmt/core.h>

namespace muster {
namespace {

const std::string& path_of(const Property& property) {
  return property.send.empty() ? property.name : property.send;
}

const aws::Operation& operation_of(const ResourceType& type, const Call& call) {
  return aws::model_of(type.service).operation(call.name);
}

bool is_made_by_hook(const Call& call) { return call.run || call.run_all; }

Value finished(const ResourceType& type, const Call& call, const Write& write, Value request) {
  if (is_made_by_hook(call)) return request;
  const std::string& token = operation_of(type, call).token;
  if (!token.empty() && !write.token.empty()) request.slot(token) = write.token;
  if (call.prepare) call.prepare(write, request);
  return request;
}

}  // namespace

bool takes(const ResourceType& type, const Call& call, const Property& property) {
  const std::string& path = path_of(property);
  return !is_made_by_hook(call) &&
         operation_of(type, call).input->find(path.substr(0, path.find('.')));
}

Value create_request(const ResourceType& type, const Write& write) {
  Value request = Map();
  for (const Property& property : type.rules.properties) {
    const Value& value = write.desired[property.name];
    if (property.name == "Tags" || value.is_null() || !takes(type, type.create, property)) continue;
    request.slot_at(path_of(property)) = value;
  }
  if (type.tagging && type.tagging->attach)
    type.tagging->attach(type, write.desired["Tags"], request);
  return finished(type, type.create, write, std::move(request));
}

Value change_request(const ResourceType& type, const Call& call, const Write& write,
                     const std::vector<const Property*>& properties) {
  Value request = Map();
  if (type.rules.is_keyed()) {
    Map identity = write.live.attributes.map();
    for (const std::string& name : type.rules.key)
      identity.emplace(name, write.live.properties[name]);
    for (const auto& [name, value] : identity) {
      if (takes(type, call, {.name = name})) request.set(name, value);
    }
  } else {
    request.set(type.id_parameter, write.live.id);
  }
  for (const Property* property : properties) {
    const Value value = either(write.desired[property->name], property->unset);
    if (!value.is_null() && takes(type, call, *property))
      request.slot_at(path_of(*property)) = value;
  }
  return finished(type, call, write, std::move(request));
}

std::string vet_properties(const ResourceType& type, const Value& properties) {
  const std::string& parent = type.rules.parent.property;
  if (!parent.empty() && properties[parent].is_null())
    return fmt::format("`{}` is required", parent);
  if (is_made_by_hook(type.create)) return "";
  Write write{.token = "token",
              .desired = properties.substitute([](const Reference&) { return "1"; })};
  // muster supplies a key of its own.
  if (type.rules.find("PublicKeyMaterial")) write.desired.set("PublicKeyMaterial", "key");
  try {
    const Value request =
        type.create.combine ? type.create.combine({&write, 1}) : create_request(type, write);
    aws::encode_request(aws::model_of(type.service), operation_of(type, type.create), request);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace muster
