// Every file that one basket reads: itself, its includes and modules, and what `file()` names.
//
// A basket may come from someone else, so it reads only below its own folder and the working
// folder. What was read is kept: history stores it, and a saved plan is replayed from it.
#pragma once

#include "base/diagnostics.h"

namespace muster {

class Inputs {
 public:
  /// Reads from the disk.
  explicit Inputs(std::string basket_path);
  /// Reads only what `snapshot()` once gave.
  explicit Inputs(const Value& snapshot);

  const std::string& basket_path() const { return basket_path_; }

  /// A file that the operator named. Throws Error.
  const Source& open(const std::string& path);
  /// A file that a basket names, from the folder of the file `from`. Throws Error.
  const Source& open_beside(const std::string& from, const std::string& path);
  bool has_beside(const std::string& from, const std::string& path) const;

  Value snapshot() const;

 private:
  std::string basket_path_;
  bool replaying_ = false;
  std::size_t bytes_ = 0;
  std::map<std::string, Source> files_;
};

}  // namespace muster
