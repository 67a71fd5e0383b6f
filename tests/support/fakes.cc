#include "support/fakes.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/json.h"
#include "base/process.h"

namespace muster {

void PrintTo(const Value& value, std::ostream* out) { *out << to_json(value); }

aws::Response FakeTransport::send(const aws::Request& request) {
  const std::lock_guard lock(mutex_);
  requests.push_back(request);
  aws::Response response = handler ? handler(request) : script.front();
  if (script.size() > 1) script.pop_front();
  if (response.status == 0)
    throw aws::TransportError(aws::TransportError::Stage::unanswered, "hung up");
  return response;
}

aws::Response xml_error(int status, std::string_view code, std::string_view message) {
  return {status,
          {},
          fmt::format(
              "<ErrorResponse><Error><Code>{}</Code><Message>{}</Message></Error></ErrorResponse>",
              code, message)};
}

Scratch::Scratch()
    : path_(std::filesystem::temp_directory_path() / "muster-XXXXXX"),
      former_(std::filesystem::current_path()) {
  if (!mkdtemp(path_.data())) throw system_error("cannot make " + path_);
  std::filesystem::current_path(path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::current_path(former_, ignored);
  std::filesystem::remove_all(path_, ignored);
}

std::string error_from(const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

void expect_file(const std::string& path, const std::string& actual) {
  if (!Environment::current().get("UPDATE_EXPECTED").empty()) std::ofstream(path) << actual;
  EXPECT_EQ(read_file(path), actual) << path << " is out of date; `./dev expect` rewrites it";
}

}  // namespace muster
