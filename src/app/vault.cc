#include "app/vault.h"

#include <fmt/core.h>

#include "base/crypto.h"

namespace muster {
namespace {

std::string key_file(const Session& session) {
  const Environment& environment = session.settings().environment;
  const std::string named = environment.get("MUSTER_KEY_FILE");
  return named.empty() ? environment.folder("XDG_CONFIG_HOME", ".config") + "/key" : named;
}

std::string read_key(const Session& session) {
  return from_base64(trim(read_file(key_file(session))));
}

std::string context_of(const Deploy& deploy, const std::string& name) {
  return deploy.id + " " + name;
}

}  // namespace

std::string public_key(Session& session, Lock& lock, const Deploy& deploy,
                       const std::string& type) {
  const std::string name = type == "rsa" ? "ssh-key-rsa" : "ssh-key";
  if (has(secret_names(session, deploy), name)) return read_secret(session, deploy, name + ".pub");
  if (!file_exists(key_file(session))) {
    write_file(key_file(session), base64(random_bytes(sealing_key_size)) + "\n", IfPresent::keep);
  }
  const std::string key = read_key(session);
  const SshKey made = generate_ssh_key(type);
  // The private half goes last, since its presence is what says that both are there.
  lock.save_secret(deploy.id, name + ".pub",
                   seal(key, context_of(deploy, name + ".pub"), made.public_line));
  lock.save_secret(deploy.id, name, seal(key, context_of(deploy, name), made.private_file));
  return made.public_line;
}

Strings secret_names(Session& session, const Deploy& deploy) {
  return keys_of(session.state().secrets(deploy.id));
}

std::string read_secret(Session& session, const Deploy& deploy, const std::string& name) {
  const auto secrets = session.state().secrets(deploy.id);
  if (!secrets.contains(name)) throw Error(fmt::format("{} has no secret `{}`", deploy.id, name));
  try {
    return unseal(read_key(session), context_of(deploy, name), secrets.at(name));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot open the secret `{}` with the key in {}: {}", name,
                            key_file(session), error.what()));
  }
}

}  // namespace muster
