#include "basket/expander.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr DiagnosticKind bad_when{"bad-when"};
constexpr DiagnosticKind bad_for_each{"bad-for-each"};

/// Where `extent` of a scalar's text stands in the file. Quoting and folding shift the text, so
/// this finds the same `${{` in the file, and counts on from there.
Span locate(const Element& scalar, Extent extent) {
  const std::string text = scalar.text();
  const std::size_t open = text.rfind("${{", extent.offset);
  Span span = scalar.span;
  if (open == std::string::npos || !span.source) return span;

  std::size_t to_skip = 0;
  for (auto at = text.find("${{"); at < open; at = text.find("${{", at + 1)) ++to_skip;
  const std::string_view written = std::string_view(text).substr(open, extent.offset - open);
  for (int number = span.line; number <= span.source->line_count(); ++number) {
    const std::string_view line = span.source->line(number);
    auto at = line.find("${{", number == span.line ? span.column - 1 : 0);
    for (; at != std::string_view::npos; at = line.find("${{", at + 1)) {
      if (to_skip-- > 0) continue;
      const bool verbatim = line.substr(at).starts_with(written);
      const auto column =
          std::ranges::count_if(line.substr(0, at + (verbatim ? written.size() : 0)),
                                [](char byte) { return (byte & 0xC0) != 0x80; });
      return {span.source, number, static_cast<int>(column) + 1,
              verbatim ? static_cast<int>(extent.length) : 3};
    }
  }
  return span;
}

Value evaluate_for_node(const Expression& expression, const Names& names, const Value& node,
                        Budget& budget) {
  return evaluate(expression, {.outer = names, .names = {{"node", node}}}, budget);
}

const Element& for_each_of(const Element& item) { return item.first_of({"for_each", "for-each"}); }

bool is_repeated(const Element& item) { return item["when"].given() || for_each_of(item).given(); }

/// A scalar has nothing in it to repeat, so its key is not looked for.
const Key* key_of(const Element& member, const Key* holder) {
  return holder && !member.children.empty() ? holder->member(member.key) : nullptr;
}

}  // namespace

void Expander::stop(const Span& span, std::string message) {
  if (!std::exchange(stopped_, true))
    diagnostics_.report(limits::exceeded, span, std::move(message));
}

bool Expander::count(std::size_t weight, const Span& span) {
  values_ += weight;
  if (values_ > limits::values) {
    stop(span, fmt::format("the basket expands to more than {} values", limits::values));
  }
  return !stopped_;
}

Element Expander::expand(const Element& element, const Names& names, const Key* key) {
  Element result{.form = element.form, .plain = element.plain, .span = element.span};
  const std::string text = element.text();
  if (!count(limits::weight_of_text(text.size()), element.span)) {
    result.form = Element::Form::refused;
  } else if (contains(text, "${{")) {
    result = interpolate(element, names);
  } else {
    result.scalar = element.scalar;
    result.children.reserve(element.children.size());
    const bool of_objects = element.is_list() && key && key->type == Key::Type::object;
    for (const Element& child : element) {
      if (of_objects && is_repeated(child)) {
        repeat(child, names, *key,
               [&](Element made) { result.children.push_back(std::move(made)); });
      } else {
        result.children.push_back(expand(child, names, of_objects ? key : key_of(child, key)));
      }
    }
  }
  result.key = element.key;
  result.key_span = element.key_span;
  // Keys may be computed too, as in a map of tags or of outputs.
  if (contains(result.key, "${{")) {
    result.key = interpolate(Element::from(result.key, result.key_span), names).text();
    if (result.key.empty()) result.form = Element::Form::refused;
  }
  return result;
}

Element Expander::interpolate(const Element& element, const Names& names) {
  try {
    Expression expression = parse_interpolation(element.text());
    const bool per_node = expression.mentions("node");
    const Value value = per_node ? evaluate_for_node(expression, names,
                                                     Map{{"index", 0}, {"name", "node"}}, budget_)
                                 : evaluate(expression, *names, budget_);
    for (Reference& reference : value.references()) {
      mentions_.push_back({std::move(reference), element.span});
    }
    if (!count(weight_of(value) - 1, element.span)) {
      return {.form = Element::Form::refused, .span = element.span};
    }
    Element result = Element::from(value, element.span);
    if (per_node) {
      result.per_node = std::make_shared<std::function<Value(const Value&)>>(
          [expression = std::move(expression), names,
           position = element.span.position()](const Value& node) {
            try {
              Budget budget(limits::values);
              return evaluate_for_node(expression, names, node, budget);
            } catch (const ExpressionError& error) {
              throw Error(fmt::format("{}: for node {}: {}", position, node["index"].text(),
                                      error.message));
            }
          });
    }
    return result;
  } catch (const ExpressionError& error) {
    if (error.kind.name == limits::exceeded.name) {
      stop(element.span, error.message);
    } else if (!error.message.empty()) {
      diagnostics_.report(error.kind, locate(element, error.extent), error.message)
          .help(error.help);
    }
    return {.form = Element::Form::refused, .span = element.span};
  }
}

bool Expander::included(const Element& when, const Names& names) {
  if (!when.given()) return true;
  const Element condition = expand(when, names);
  const auto flag = parse_boolean(condition.text());
  if (!flag && condition.form != Element::Form::refused) {
    diagnostics_
        .report(bad_when, when.span,
                fmt::format("`when` must be true or false, not {}", condition.type_name()))
        .help("a condition is written ${{ count > 1 }}");
  }
  return flag.value_or(false);
}

void Expander::repeat(const Element& item, const Names& names, const Key& key,
                      const std::function<void(Element)>& each) {
  const Element& for_each = for_each_of(item);
  const auto emit = [&](const Names& visible) {
    if (!included(item["when"], visible)) return;
    if (!item.is_map()) return each(expand(item, visible));
    Element entry{.form = Element::Form::map, .span = item.span};
    for (const Element& member : item) {
      if (member.key == "when" || &member == &for_each) continue;
      entry.children.push_back(expand(member, visible, key_of(member, &key)));
    }
    if (!stopped_) each(std::move(entry));
  };

  // With `when` false, a collection that it guards must not be looked at.
  const bool guarded = !contains(item["when"].text(), "each");
  if (for_each.given() && guarded && !included(item["when"], names)) return;
  const Element members = for_each.given() ? expand(for_each, names) : Element();
  entries_ += for_each.given() ? members.children.size() : 1;
  if (entries_ > limits::entries) {
    stop(item.span, fmt::format("the basket expands to more than {} entries", limits::entries));
  }
  if (stopped_) return;
  if (!for_each.given()) return emit(names);
  if (members.is_scalar()) {
    diagnostics_
        .report(bad_for_each, for_each.span,
                fmt::format("`for_each` takes a list or a map, not {}", members.type_name()))
        .help("to repeat an entry n times, use ${{ range(n) }}");
  }
  for (int index = 0; const Element& member : members) {
    const Value name = members.is_map() ? Value(member.key) : Value(index++);
    emit(std::make_shared<Bindings>(Bindings{
        .outer = names, .names = {{"each", Map{{"key", name}, {"value", member.value()}}}}}));
    if (stopped_) return;
  }
}

}  // namespace muster
