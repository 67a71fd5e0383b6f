#include "basket/inputs.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/crypto.h"
#include "base/error.h"
#include "base/files.h"
#include "basket/limits.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

std::string resolve(const std::string& from, const std::string& path) {
  return (fs::path(from).parent_path() / path).lexically_normal();
}

bool is_below(const fs::path& path, const fs::path& folder) {
  const fs::path relative = fs::weakly_canonical(fs::absolute(path))
                                .lexically_relative(fs::weakly_canonical(fs::absolute(folder)));
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

Inputs::Inputs(std::string basket_path) : basket_path_(std::move(basket_path)) {}

Inputs::Inputs(const Value& snapshot) : basket_path_(snapshot["basket"].text()), replaying_(true) {
  for (const auto& [path, content] : snapshot["files"].map()) {
    files_.try_emplace(path, path, from_base64(content.text()));
  }
}

const Source& Inputs::open(const std::string& path) {
  if (const auto found = files_.find(path); found != files_.end()) return found->second;
  if (replaying_) throw Error(fmt::format("{} was not saved with the basket", path));
  std::string text = read_file(path, limits::input_bytes);
  bytes_ += text.size();
  if (bytes_ > limits::input_bytes) {
    throw Error(fmt::format("with {}, the basket's files pass the limit of {} MB", path,
                            limits::input_bytes >> 20));
  }
  return files_.try_emplace(path, path, std::move(text)).first->second;
}

const Source& Inputs::open_beside(const std::string& from, const std::string& path) {
  const std::string full = resolve(from, path);
  if (replaying_ || files_.contains(full)) return open(full);
  try {
    if (!is_below(full, fs::absolute(basket_path_).parent_path()) && !is_below(full, ".")) {
      throw Error(
          fmt::format("{} is outside both the basket's folder and the working folder", path));
    }
    if (fs::is_other(full)) throw Error(fmt::format("{} is not a regular file", full));
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot read {}: {}", full, error.code().message()));
  }
  return open(full);
}

bool Inputs::has_beside(const std::string& from, const std::string& path) const {
  const std::string full = resolve(from, path);
  return replaying_ ? files_.contains(full) : file_exists(full);
}

Value Inputs::snapshot() const {
  Map files;
  for (const auto& [path, source] : files_) files.emplace(path, base64(source.text));
  return Map{{"basket", basket_path_}, {"files", files}};
}

}  // namespace muster
