// What muster remembers of each object, and the journal that makes it last.
#pragma once

#include "base/clock.h"
#include "resource/cloud.h"

namespace muster {

struct Record {
  enum class Phase {
    /// The create may or may not have been sent. Only a keyed object has its id by now.
    creating,
    /// AWS confirmed the create, but no listing has shown the object yet.
    made,
    seen,
    removing,
    /// The same, for an object that no listing had shown.
    removing_unseen,
  };

  /// The idempotency token of its create, and the record's own identity: while an object is being
  /// replaced, two records share an address.
  std::string token;
  std::string address;
  Family family;
  std::string id;
  std::string label;
  Phase phase = Phase::creating;
  Time created;
  Value applied;
  /// All that writes which did not finish were to apply. Null otherwise.
  Value intended;
  Value attributes;
  Strings uses;
  Strings shared;

  ObjectKey key() const { return {family, id}; }
  bool is_unseen() const { return phase == Phase::made || phase == Phase::removing_unseen; }
  bool operator==(const Record&) const = default;
};

/// By token.
using Records = std::map<std::string, Record>;

class Journal {
 public:
  virtual ~Journal() = default;
  /// Durable and atomic. When it throws, nothing more may be written to the cloud.
  virtual void commit(const std::vector<const Record*>& saved, const Strings& erased) = 0;
};

}  // namespace muster
