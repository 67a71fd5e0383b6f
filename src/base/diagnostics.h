// Mistakes in what the user wrote. They are collected, so that one run reports them all.
#pragma once

#include <deque>
#include <memory>
#include <set>
#include <tuple>

#include "base/value.h"

namespace muster {

/// A file, or a command-line argument, that spans point into.
struct Source {
  Source(std::string name, std::string content);

  /// Without its ending. Counts from 1, and is empty past the last.
  std::string_view line(int number) const;
  int line_count() const { return static_cast<int>(line_starts_.size()); }

  std::string path;
  std::string text;

 private:
  std::vector<std::uint32_t> line_starts_;
};

/// A stretch of one line. Lines and columns count characters from 1.
struct Span {
  const Source* source = nullptr;
  int line = 0;
  int column = 0;
  int length = 0;

  /// "file:line:column".
  std::string position() const;
};

enum class Severity { error, warning };

/// The name is stable: scripts may match on it, and each has a file test.
struct DiagnosticKind {
  std::string_view name;
  Severity severity = Severity::error;
};

struct Diagnostic {
  DiagnosticKind kind;
  Span span;
  std::string message;
  std::vector<std::pair<Span, std::string>> notes;
  std::string advice;

  Diagnostic& note(const Span& where, std::string text);
  Diagnostic& help(std::string text);
  /// Asks "did you mean" if a candidate is near `word`; otherwise lists a few candidates.
  Diagnostic& suggest(std::string_view word, const Strings& candidates);

 private:
  friend class Diagnostics;
  bool discarded_ = false;
};

class Diagnostics {
 public:
  static constexpr std::size_t limit = 200;

  /// Keeps `text` alive for the spans that will point into it.
  const Source& add_source(std::string path, std::string text);

  /// The same, for whatever owns other sources.
  void keep_alive(std::shared_ptr<const void> owner) { owners_.push_back(std::move(owner)); }

  /// A mistake is kept once however often `for_each` repeats it. One with no position follows from
  /// a value that was already refused, and is dropped.
  Diagnostic& report(DiagnosticKind kind, const Span& span, std::string message);

  bool failed() const { return failed_; }
  /// In the manner of a compiler, in the order of the source.
  std::string render(bool colour) const;
  Value to_value() const;

 private:
  std::vector<const Diagnostic*> in_order() const;

  std::vector<std::shared_ptr<const void>> owners_;
  std::deque<Diagnostic> found_;
  std::set<std::tuple<const Source*, int, int, std::string_view, std::string>> seen_;
  Diagnostic discard_;
  bool failed_ = false;
};

}  // namespace muster
