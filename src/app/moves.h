// `moved`: an entry has a new name, and keeps its objects.
#pragma once

#include "engine/ledger.h"

namespace muster {

class Moves {
 public:
  /// Old entry address to new. Chains are followed.
  explicit Moves(std::map<std::string, std::string> moves) : moves_(std::move(moves)) {}

  /// Readdresses the records, and pins each moved entry's first name so that its cloud names stay.
  /// Throws Error if the new name has objects of its own.
  void apply(Ledger& ledger, Map& pins) const;
  /// Readdresses objects that state does not know, whose tags still have the old name.
  void apply(Objects& objects, const Records& records) const;

 private:
  std::string moved(const std::string& address) const;

  std::map<std::string, std::string> moves_;
};

}  // namespace muster
