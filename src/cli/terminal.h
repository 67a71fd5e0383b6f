// The three standard streams.
#pragma once

#include "base/colour.h"
#include "base/process.h"

namespace muster {

class Stream {
 public:
  Stream(int descriptor, const Environment& environment);

  /// A terminal that can move its cursor.
  bool is_live() const { return live_; }
  bool has_colour() const { return colour_; }
  std::size_t width() const;
  std::string paint(Colour colour, std::string_view text) const {
    return muster::paint(colour_, colour, text);
  }
  /// A reader that has gone away must not end a run halfway, so failures are only remembered.
  void write(std::string_view text) const;
  bool failed() const { return failed_; }

 private:
  int descriptor_;
  bool live_;
  bool colour_;
  mutable bool failed_ = false;
};

/// Asks on `prompts`, and reads the answer. Throws Error if there is no terminal to ask on.
bool ask_yes_or_no(const Stream& prompts, std::string_view question);

/// Rows as aligned columns.
std::string as_table(const std::vector<Strings>& rows);

}  // namespace muster
