#include "engine/ledger.h"

namespace muster {

void Ledger::flush(Journal& journal) {
  if (changed_.empty()) return;
  std::vector<const Record*> saved;
  Strings erased;
  for (const std::string& token : changed_) {
    if (const auto found = records_.find(token); found != records_.end()) {
      saved.push_back(&found->second);
    } else {
      erased.push_back(token);
    }
  }
  journal.commit(saved, erased);
  changed_.clear();
}

}  // namespace muster
