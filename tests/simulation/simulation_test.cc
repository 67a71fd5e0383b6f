// Random baskets, edits, faults and crashes, with the promises checked after every run.
// HISTORIES says how many to try, and FIRST_SEED where to start.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/json.h"
#include "base/process.h"
#include "simulation/world.h"

namespace muster {
namespace {

using End = World::End;

/// A basket as a few dials, so that turning one is a small edit.
class Dials {
 public:
  explicit Dials(Random& random) : random_(random) {}

  void turn_some() {
    for (auto turns = 1 + random_.below(5); turns > 0 && !dials_.empty(); --turns) {
      dials_.erase(std::next(dials_.begin(), static_cast<int>(random_.below(dials_.size()))));
    }
  }

  Graph graph(const std::string& prefix) {
    Graph made;
    Strings subs;
    for (const std::string net : {"a.0/net", "a.1/net"}) {
      if (dial(net, 5) == 0) continue;
      add(made, net, "Net", {{"Block", dial(net + " block", 2)}, {"Flag", maybe(net + " flag")}});
      add_inside(made, net, subs);
    }
    Strings names;
    for (int i = 0; i < 3; ++i) {
      const std::string address = fmt::format("b.{}/named", i);
      if (dial(address, 4) == 0) continue;
      const Value sub =
          subs.empty() ? Value() : id_of(subs[dial(address + " sub", 8) % subs.size()]);
      add(made, address, "Named",
          {{"Name", fmt::format("{}{}-{}", prefix, i, dial(address + " name", 2))},
           {"Kind", dial(address + " kind", 2)},
           {"SubId", sub},
           {"Flag", maybe(address + " flag")}});
      for (const std::string& other : names) {
        if (dial(address + other, 2) == 0) continue;
        add(made, address + "/to/" + other, "Link",
            {{"FromId", id_of(address)}, {"ToId", id_of(other)}});
        add(made, other + "/to/" + address, "Link",
            {{"FromId", id_of(other)}, {"ToId", id_of(address)}});
      }
      names.push_back(address);
    }
    return made;
  }

 private:
  int dial(const std::string& name, int positions) {
    return dials_.try_emplace(name, random_.below(positions)).first->second;
  }

  Value maybe(const std::string& name) { return dial(name, 3) == 0 ? Value() : dial(name, 3); }

  void add_inside(Graph& made, const std::string& net, Strings& subs) {
    for (int i = 0; i < 2; ++i) {
      // Turning this dial makes the two swap their blocks, and the rules their ports.
      const int slot = (i + dial(net + " swap", 2)) % 2;
      const std::string sub = fmt::format("{}/sub{}", net, i);
      const std::string rule = fmt::format("{}/rule{}", net, i);
      if (dial(rule, 3) > 0)
        add(made, rule, "Rule",
            {{"NetId", id_of(net)}, {"Port", slot}, {"Note", maybe(rule + " note")}});
      if (dial(sub, 4) == 0) continue;
      add(made, sub, "Sub",
          {{"NetId", id_of(net)}, {"Block", slot}, {"Zone", dial(sub + " zone", 2)}});
      if (dial(sub + " gate", 2) > 0) add(made, sub + "/gate", "Gate", {{"SubId", id_of(sub)}});
      subs.push_back(sub);
    }
  }

  Random& random_;
  std::map<std::string, int> dials_;
};

std::string picture(const Objects& objects) {
  Map all;
  for (const Object& each : objects) all[each.id] = each.properties;
  return to_json(all);
}

class History {
 public:
  explicit History(std::uint64_t seed) : world_(seed), dials_(world_.random) {}

  /// What went wrong, or "".
  std::string play() {
    try {
      settle_neighbour();
      world_.cloud.before_write = [this](const Write& write) { check_write(write); };
      lag_ = std::array<Duration, 4>{0s, 0s, 3s, 200s}[below(4)];
      for (auto runs = 1 + below(5); runs > 0; --runs) stormy_run();
      calm_ending();
    } catch (const std::logic_error& broken) {
      fault_ = broken.what();
    }
    return fault_.empty() ? ""
                          : fmt::format("{}\n{}\n{}", fault_, join(log_, "\n"),
                                        picture(world_.cloud.truth("OURS")));
  }

 private:
  int below(int bound) { return static_cast<int>(world_.random.below(bound)); }

  void promise(bool kept, const std::string& what) const {
    if (!kept || !fault_.empty()) throw std::logic_error(fault_.empty() ? what : fault_);
  }

  End logged(const char* command, End end) {
    log_.push_back(
        fmt::format("{} ended {}: {}", command, static_cast<int>(end), join(world_.notes, "; ")));
    return end;
  }

  void settle_neighbour() {
    world_.owner.deploy = "THEIRS";
    promise(world_.up(Dials(world_.random).graph("their")) == End::done, "the neighbour is built");
    neighbour_ = picture(world_.cloud.truth("THEIRS"));
    world_.owner.deploy = "OURS";
    world_.records.clear();
  }

  /// Runs inside the cloud, where an exception would be taken for a failed call.
  void check_write(const Write& write) {
    const auto& steps = world_.approved.steps;
    const bool planned = std::ranges::any_of(steps, [&](const Step& step) {
      if (write.action == Action::remove)
        return step.action == Action::remove && step.live.id == write.live.id;
      return step.record.address == write.address &&
             (step.action == write.action || step.action == Action::create);
    });
    const bool stray = write.action == Action::remove && write.live.marks.deploy == "OURS";
    if (!planned && !stray) fault_ = "the plan did not show a write to " + write.address;
    const bool journaled = std::ranges::any_of(world_.records, [&](const auto& each) {
      return write.action == Action::create ? each.first == write.token
                                            : each.second.id == write.live.id;
    });
    if (!journaled) fault_ = "no intent was committed before a write to " + write.address;
  }

  void stormy_run() {
    const bool rough = below(3) > 0;
    world_.cloud.weather = {lag_,
                            30s * below(2),
                            rough ? below(15) : 0,
                            rough ? below(25) : 0,
                            rough ? below(20) : 0,
                            below(4) == 0 ? 5 : 0};
    if (below(2) == 0) world_.events_until_crash = below(60);
    if (below(2) == 0) dials_.turn_some();
    world_.clock.sleep(std::array<Duration, 3>{0s, 10s, 10min}[below(3)]);
    // What was deleted stays listed for a moment, and no look can tell.
    if (lag_ > 0s) world_.clock.sleep(3s);

    // With a longer lag, an unanswered create can surface after the command. The next one sees it.
    const bool conclusive = lag_ < settling_time;
    if (below(4) == 0) {
      const bool done = logged("down", world_.down()) == End::done;
      promise(!done || !conclusive || world_.count() == 0, "a `down` that succeeded left nothing");
    } else {
      const Graph graph = dials_.graph("our");
      const bool done = logged("up", world_.up(graph)) == End::done;
      promise(!done || !conclusive || world_.count() == graph.size(),
              "an `up` that succeeded left one of everything");
    }
    promise(picture(world_.cloud.truth("THEIRS")) == neighbour_, "the neighbour is untouched");
  }

  /// A recent intent is kept even when nothing has come of it.
  std::size_t recorded_objects() const {
    return std::ranges::count_if(world_.records, [](const auto& each) {
      return each.second.phase != Record::Phase::creating;
    });
  }

  void calm_ending() {
    world_.cloud.weather = {};
    world_.clock.sleep(below(2) == 0 ? consistency_window : std::max<Duration>(lag_, 30s) + 3s);
    if (below(3) > 0) {
      const Graph graph = dials_.graph("our");
      promise(logged("last up", world_.up(graph)) == End::done, "one `up` finishes the job");
      promise(world_.count() == graph.size(), "there is one of everything");
      promise(recorded_objects() == graph.size(), "there is one record of everything");
      promise(world_.plan(graph).steps.empty(), "a second `up` has nothing to do");
      if (below(4) == 0) {
        world_.records.clear();
        promise(world_.plan(graph).steps.empty(), "everything is recognised with no state");
      }
    }
    if (world_.records.empty()) world_.members = Members::all;
    promise(logged("last down", world_.down()) == End::done, "one `down` finishes the job");
    promise(world_.count() == 0 && recorded_objects() == 0, "nothing is left");
    promise(picture(world_.cloud.truth("THEIRS")) == neighbour_, "the neighbour is untouched");
  }

  World world_;
  Dials dials_;
  Duration lag_ = 0s;
  std::string neighbour_;
  std::string fault_;
  Strings log_;
};

TEST(Simulation, KeepsThePromises) {
  const Environment environment = Environment::current();
  const std::int64_t first = parse_integer(environment.get("FIRST_SEED")).value_or(0);
  const std::int64_t count = parse_integer(environment.get("HISTORIES")).value_or(1000);
  int failures = 0;
  for (std::int64_t seed = first; seed < first + count && failures < 5; ++seed) {
    const std::string fault = History(seed).play();
    if (fault.empty()) continue;
    ++failures;
    ADD_FAILURE() << "FIRST_SEED=" << seed << " HISTORIES=1 breaks a promise: " << fault;
  }
}

}  // namespace
}  // namespace muster
