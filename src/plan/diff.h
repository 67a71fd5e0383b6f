// The three-way comparison of what is wanted, what is live, and what we set before. The third is
// what tells a field that the basket dropped from one that was never ours.
#pragma once

#include "resource/record.h"

namespace muster {

struct Difference {
  std::string property;
  std::string path;  // the property, or a dotted way into it
  Value before;
  Value after;
  bool replaces = false;
};

using Differences = std::vector<Difference>;

/// A value that is not known yet differs from everything.
Differences diff(const TypeRules& rules, const Value& desired, const Value& live,
                 const Value& previous);

/// The object's properties, with those that AWS does not tell, or that others may change, taken
/// from the record. With nothing recorded they are taken to be as desired.
Value effective_properties(const TypeRules& rules, const Object& object, const Record& record,
                           const Value& desired);

/// Maps are merged at every depth. Otherwise `over` wins, unless it is null.
Value overlay(const Value& under, const Value& over);

/// Everything that we have or may have set on the record's object.
Value ever_set(const Record& record);

bool any_replaces(const Differences& differences);
Strings changed_properties(const Differences& differences);

}  // namespace muster
