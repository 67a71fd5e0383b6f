// Gives expressions their values. It runs no code of the user's and changes nothing.
#pragma once

#include <memory>
#include <optional>

#include "basket/expression.h"

namespace muster {

/// The names that an expression can see, and what it may ask of the file that holds it.
struct Bindings {
  std::shared_ptr<const Bindings> outer;
  /// A kind, such as `vpcs`, is bound to a Reference whose address ends with a dot. Selecting from
  /// it completes the address, and selecting further extends the attribute.
  Map names;
  /// Names whose own definition was reported. Using one fails without another message.
  std::set<std::string, std::less<>> refused;
  /// Reads a file that `file()` or `template()` names. Throws Error.
  std::function<std::string(const std::string& path)> read;
  /// Functions beyond the library's. Gives nothing for one that it does not know.
  std::function<std::optional<Value>(const std::string& name, const List& arguments)> extra;
};

/// What a value counts for against limits::values.
std::size_t weight_of(const Value& value);

/// What evaluating may still spend, in the units of limits::values. One basket shares one.
class Budget {
 public:
  explicit Budget(std::size_t units) : left_(units) {}
  /// Throws ExpressionError when it runs out.
  void spend(std::size_t units);
  void spend_on(const Value& value) { spend(weight_of(value)); }
  bool exhausted() const { return exhausted_; }

 private:
  std::size_t left_;
  bool exhausted_ = false;
};

/// Throws ExpressionError. In Ruby's dialect an unknown name is null, and all else but false is
/// true.
Value evaluate(const Expression& expression, const Bindings& bindings, Budget& budget,
               Dialect dialect = Dialect::muster);

}  // namespace muster
