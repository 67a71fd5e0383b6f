// Loads a basket, through its ERB, its YAML and its expressions, and renders the diagnostics.

#include "base/crypto.h"
#include "basket/basket.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace muster;
  static const Grammar grammar{
      {keys::text("appname", "")},
      {keys::object("things", "",
                    {keys::text("name", "").required(), keys::integer("size", "").list(),
                     keys::map("any", "").late()})}};
  const Map files = {{"basket.yaml", base64({data, size})},
                     {"part.yaml", base64("---\nname: <%= p %>\nsize: 1\n")},
                     {"part.inc", base64("- name: x\n")}};
  Inputs inputs(Value(Map{{"basket", "basket.yaml"}, {"files", files}}));
  Diagnostics diagnostics;
  load_basket(inputs, {parse_argument("p=a, b", diagnostics)}, {.env = "dev"}, grammar,
              Depth::everything, diagnostics);
  diagnostics.render(true);
  return 0;
}
