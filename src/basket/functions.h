// The functions that expressions may call.
#pragma once

#include "basket/evaluator.h"

namespace muster {

struct Invocation {
  const List& arguments;
  Budget& budget;
  std::function<std::string(const std::string& path)> read;
  std::function<Value(const std::string& path, const Map& names)> render;
};

struct Function {
  std::string_view name;
  std::string_view usage;
  std::string_view doc;
  /// A letter for each argument: text, integer, list, map, any known value, or `*` for the rest.
  /// Capitals are optional.
  std::string_view takes;
  Value (*body)(const Invocation&);

  /// Throws Error for unsuitable arguments.
  Value call(const Invocation& invocation) const;
};

const std::vector<Function>& functions();
const Function* find_function(std::string_view name);
Strings function_names();

}  // namespace muster
