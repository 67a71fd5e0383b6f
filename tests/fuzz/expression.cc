// Parses and evaluates text with ${{ }} in it.

#include "base/error.h"
#include "base/json.h"
#include "basket/evaluator.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace muster;
  const std::string text(data, size);
  static const Map names = {{"n", 3},
                            {"t", "text"},
                            {"m", parse_json(R"({"a": [1, 2.5, null]})")},
                            {"vpcs", Reference{"vpcs.", ""}}};
  const Bindings bindings{.names = names, .read = [&](const std::string& path) {
                            return path == "self" ? text : path;
                          }};
  try {
    Budget budget(10'000);
    to_json(evaluate(parse_interpolation(text), bindings, budget));
  } catch (const ExpressionError& error) {
    require(error.extent.offset <= size, "an error points into its text");
  }
  return 0;
}
