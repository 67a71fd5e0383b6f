// A deploy's records in memory. Changes gather here, so that many share one commit.
#pragma once

#include "resource/record.h"

namespace muster {

class Ledger {
 public:
  Ledger() = default;
  explicit Ledger(Records records) : records_(std::move(records)) {}

  const Records& records() const { return records_; }

  void save(const Record& record) {
    records_.insert_or_assign(record.token, record);
    changed_.insert(record.token);
  }

  void erase(const std::string& token) {
    if (records_.erase(token) > 0) changed_.insert(token);
  }

  void flush(Journal& journal);

 private:
  Records records_;
  std::set<std::string> changed_;
};

}  // namespace muster
