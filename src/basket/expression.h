// The syntax of what stands between ${{ and }}.
#pragma once

#include "base/diagnostics.h"

namespace muster {

/// A stretch of the text that was parsed, in bytes.
struct Extent {
  std::size_t offset = 0;
  std::size_t length = 1;
};

struct Expression {
  enum class Form : std::uint8_t {
    literal,
    name,
    index,  // a[b], and a.b
    call,
    operation,  // `name` is the operator; "?" has three operands
    list,
    map,   // keys and values alternate
    text,  // operands to be joined
  };

  Form form = Form::literal;
  Extent extent;
  std::string name;
  Value literal;
  std::vector<Expression> operands;
  int height = 0;  // of the tree, which is bounded so that recursion is safe

  bool mentions(std::string_view variable) const;
};

/// Thrown by parsing and evaluating. The caller knows where the text stands, and reports it.
struct ExpressionError {
  DiagnosticKind kind;
  Extent extent;
  std::string message;  // empty if the cause was already reported
  std::string help;
};

/// ERB tags use a few of Ruby's spellings: `$name`, `nil`, `and`, `x.upcase`, `x.nil?`.
enum class Dialect { muster, ruby };

/// Parses text with ${{ }} in it. Text that is one expression and nothing else keeps its type.
Expression parse_interpolation(std::string_view text);

/// Parses all of `text` from `offset` on as one expression.
Expression parse_expression(std::string_view text, std::size_t offset, Dialect dialect);

}  // namespace muster
