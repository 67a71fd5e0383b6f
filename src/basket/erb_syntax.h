// Splits a file into text and the ERB tags that Mu's baskets use. Anything else is an error.
#pragma once

#include "basket/expression.h"

namespace muster {

constexpr DiagnosticKind unsupported_ruby{"unsupported-ruby"};

struct Piece {
  enum class Form { text, print, assign, open, elsif, otherwise, end };

  Form form;
  Span span;
  std::string_view text;  // for `assign`, the variable
  Expression expression;  // `unless` has its negation here
  /// For `open`, `elsif` and `otherwise`: the next piece of the same conditional.
  std::size_t next = 0;
};

/// Mistakes are reported, and then the result is empty.
std::vector<Piece> parse_erb(const Source& source, Diagnostics& diagnostics);

/// How to say it without Ruby.
constexpr std::string_view ruby_advice =
    "muster runs no Ruby. Compute a value with ${{ expression }}, choose entries with `when`, and "
    "repeat them with `for_each: ${{ list }}`";

/// Moves `span` past `text`.
void advance(Span& span, std::string_view text);

}  // namespace muster
