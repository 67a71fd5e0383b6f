// A cloud in memory that is as unhelpful as AWS, with one type for each way of being awkward:
//
//   Net    no token and no unique name, so a repeated create makes a twin
//   Sub    in a Net; its block is exclusive; slow to come and to go
//   Gate   in a Sub; takes a token
//   Named  its unique name is its id; holds a Sub that it can change
//   Rule   a keyed member of a Net that goes with it; written in batches
//   Link   a keyed member of a Named that holds another, and must be deleted itself
#pragma once

#include "base/random.h"
#include "resource/cloud.h"

namespace muster {

struct Weather {
  /// The longest that a new object is denied, or a deleted one still listed.
  Duration lag = 0s;
  Duration slowness = 0s;
  // Each is a percentage of calls.
  int lost_requests = 0;
  int lost_replies = 0;
  int throttles = 0;
  int refusals = 0;
};

class MemoryCloud final : public Cloud {
 public:
  MemoryCloud(Clock& clock, Random& random) : clock_(clock), random_(random) {}

  const TypeRules& rules(std::string_view type) const override;
  Objects look(const Survey& survey) override;
  Objects poll(const Marks& owner, const Objects& objects) override;
  std::string batch_key(const Write& write) const override;
  std::vector<Outcome> write(const Marks& owner, std::span<const Write> writes) override;

  static Strings types();
  /// What really exists for a deploy, whatever listings say. Members count as their parent's.
  Objects truth(const std::string& deploy) const;

  Weather weather;
  /// Lag is exactly `weather.lag`, not anything up to it.
  bool steady = false;
  /// May throw a Failure in place of the write.
  std::function<void(const Write&)> before_write;
  /// May throw a Failure in place of the reply.
  std::function<void(const Write&)> after_write;

 private:
  struct Stored {
    Object object;
    std::string token;
    Time listed_from;
    Time ready_from;
    Time gone_from = Time::max();
    Time listed_until = Time::max();
  };

  bool chance(int percent) { return static_cast<int>(random_.below(100)) < percent; }
  Duration up_to(Duration most) {
    return steady ? most : Duration(random_.below(most.count() + 1));
  }
  bool exists(const Stored& stored) const { return clock_.now() < stored.gone_from; }
  Stored* find(const std::string& id);
  Object as_listed(const Stored& stored) const;
  void require_referents(const Value& properties);
  Object create(const Marks& owner, const Write& write);
  Object update(const Write& write);
  Object remove(const Write& write);

  Clock& clock_;
  Random& random_;
  std::vector<Stored> stored_;
  int serial_ = 0;
};

}  // namespace muster
