// Replaces the expressions in a tree with their values, and reports what fails in its place.
#pragma once

#include "basket/evaluator.h"
#include "basket/limits.h"
#include "basket/schema.h"

namespace muster {

using Names = std::shared_ptr<const Bindings>;

/// An expression's use of another entry's attribute. It is checked once all entries are known.
struct Mention {
  Reference reference;
  Span span;
};

class Expander {
 public:
  explicit Expander(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  /// A value that cannot be worked out comes back refused. Where `key` declares a list of objects,
  /// its items are repeated. The user's own data, which has no such key, is left as it is.
  Element expand(const Element& element, const Names& names, const Key* key = nullptr);

  /// Expands an item of a list of entries: none if `when` is false, and one for each member of
  /// `for_each`. `each` gets the copy without those two keys.
  void repeat(const Element& item, const Names& names, const Key& key,
              const std::function<void(Element)>& each);

  /// Counts work against limits::values. False once a limit has been passed.
  bool count(std::size_t weight, const Span& span);
  void stop(const Span& span, std::string message);
  /// A limit was passed and reported, so there is no point in going on.
  bool exhausted() const { return stopped_; }
  std::vector<Mention> take_mentions() { return std::move(mentions_); }

 private:
  Element interpolate(const Element& element, const Names& names);
  bool included(const Element& when, const Names& names);

  Diagnostics& diagnostics_;
  Budget budget_{4 * limits::values};  // operands count as well as results
  std::size_t values_ = 0;
  std::size_t entries_ = 0;
  bool stopped_ = false;
  std::vector<Mention> mentions_;
};

}  // namespace muster
