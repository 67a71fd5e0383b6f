// What state holds, and how each thing is written as JSON. The field names are stored data: a
// change to them needs a migration in schema.cc.
#pragma once

#include "resource/record.h"

namespace muster {

struct Deploy {
  std::string id;
  std::string app;
  std::string env;
  std::string account;
  std::string region;
  std::string profile;  // the basket's `credentials`
  std::string owner;
  /// "building" until an `up` has finished, then "ready". "retiring" once a `down` has begun.
  std::string status;
  Time created;
  Time updated;
  /// Every region that it has ever had a resource in.
  Strings regions;
  Value pins;
  Value admins;
  Value outputs;
  Value exports;

  Marks marks() const { return {id, app, env}; }
};

/// One `up`, `down` or `recover`.
struct Run {
  std::int64_t number = 0;
  std::string deploy;
  std::string command;
  std::string who;
  Time started;
  Time ended;
  /// "unfinished" until it ends, so also after a crash. Then "done", "failed" or "interrupted".
  std::string result;
  Value counts;
  Strings parameters;
  /// The digest of the basket's files, which are stored apart.
  std::string basket;
};

/// There is one deploy for each slot, and locks are by slot. Letter case does not count.
std::string slot_of(std::string_view app, std::string_view env);

Value to_value(const Deploy& deploy);
Value to_value(const Record& record);
Value to_value(const Run& run);
Deploy deploy_from(const Value& value);
Record record_from(const Value& value);
Run run_from(const Value& value);

}  // namespace muster
