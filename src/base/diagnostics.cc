#include "base/diagnostics.h"

#include <fmt/core.h>

#include "base/colour.h"
#include "base/text.h"

namespace muster {
namespace {

/// The line of `span`, and a marker under it. Long lines and UTF-16 are not shown.
std::string excerpt(const Span& span, bool colour) {
  const std::string line = replace_all(span.source->line(span.line), "\t", " ");
  if (line.empty() || line.size() > 300 || printable(line) != line) return "";
  const int room = static_cast<int>(line.size()) - span.column;
  const std::string marker = "^" + std::string(std::max(0, std::min(span.length - 1, room)), '~');
  return fmt::format("{}\n{:{}}{}\n", line, "", span.column - 1,
                     paint(colour, Colour::green, marker));
}

std::string_view name_of(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

}  // namespace

Source::Source(std::string name, std::string content)
    : path(std::move(name)), text(std::move(content)) {
  line_starts_.push_back(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  for (auto end = text.find('\n'); end != std::string::npos; end = text.find('\n', end + 1)) {
    line_starts_.push_back(end + 1);
  }
}

std::string_view Source::line(int number) const {
  if (number < 1 || number > line_count()) return "";
  // No searching here: a whole basket may be one line, and be asked for once for each value.
  const std::size_t end = number < line_count() ? line_starts_[number] - 1 : text.size();
  std::string_view found = std::string_view(text).substr(0, end).substr(line_starts_[number - 1]);
  if (found.ends_with('\r')) found.remove_suffix(1);
  return found;
}

std::string Span::position() const {
  return source ? fmt::format("{}:{}:{}", source->path, line, column) : "";
}

Diagnostic& Diagnostic::note(const Span& where, std::string text) {
  if (where.source) notes.emplace_back(where, std::move(text));
  return *this;
}

Diagnostic& Diagnostic::help(std::string text) {
  advice = std::move(text);
  return *this;
}

Diagnostic& Diagnostic::suggest(std::string_view word, const Strings& candidates) {
  if (discarded_) return *this;
  if (const auto near = closest(word, candidates)) {
    return help(fmt::format("did you mean `{}`?", *near));
  }
  if (candidates.empty() || candidates.size() > 12) return *this;
  return help("choose from: " + join(candidates, ", "));
}

const Source& Diagnostics::add_source(std::string path, std::string text) {
  const auto source = std::make_shared<Source>(std::move(path), std::move(text));
  keep_alive(source);
  return *source;
}

Diagnostic& Diagnostics::report(DiagnosticKind kind, const Span& span, std::string message) {
  const bool follows = !span.source && failed_;
  failed_ = failed_ || kind.severity == Severity::error;
  // Repeats of an entry mostly differ from their first digit on.
  std::string gist = message.substr(0, message.find_first_of("0123456789"));
  if (follows || found_.size() == limit ||
      !seen_.emplace(span.source, span.line, span.column, kind.name, std::move(gist)).second) {
    discard_ = {};
    discard_.discarded_ = true;
    return discard_;
  }
  Diagnostic& diagnostic = found_.emplace_back();
  diagnostic.kind = kind;
  diagnostic.span = span;
  diagnostic.message = std::move(message);
  return diagnostic;
}

std::vector<const Diagnostic*> Diagnostics::in_order() const {
  std::vector<const Diagnostic*> ordered;
  for (const Diagnostic& each : found_) ordered.push_back(&each);
  std::ranges::stable_sort(ordered, {}, [](const Diagnostic* each) {
    const Span& span = each->span;
    return std::tuple(span.source ? span.source->path : "", span.line, span.column);
  });
  return ordered;
}

std::string Diagnostics::render(bool colour) const {
  std::string text;
  const auto add = [&](const Span& span, const std::string& label, const std::string& message) {
    text += fmt::format("{}: {}: {}\n", paint(colour, Colour::bold, span.position()), label,
                        printable(message));
    if (span.source) text += excerpt(span, colour);
  };
  for (const Diagnostic* each : in_order()) {
    const Colour tint = each->kind.severity == Severity::error ? Colour::red : Colour::yellow;
    add(each->span, paint(colour, tint, name_of(each->kind.severity)),
        fmt::format("{} [{}]", each->message, each->kind.name));
    if (each->span.source && contains(each->span.source->line(each->span.line), "\u00A0")) {
      text += "note: this line holds a no-break space (U+00A0), which does not count as a space\n";
    }
    for (const auto& [span, note] : each->notes) add(span, "note", note);
    if (!each->advice.empty()) text += fmt::format("help: {}\n", printable(each->advice));
  }
  if (found_.size() == limit) text += fmt::format("only the first {} are shown\n", limit);
  return text;
}

Value Diagnostics::to_value() const {
  List all;
  for (const Diagnostic* each : in_order()) {
    all.emplace_back(Map{{"name", each->kind.name},
                         {"severity", name_of(each->kind.severity)},
                         {"file", each->span.source ? each->span.source->path : ""},
                         {"line", each->span.line},
                         {"column", each->span.column},
                         {"message", each->message},
                         {"help", each->advice}});
  }
  return all;
}

}  // namespace muster
