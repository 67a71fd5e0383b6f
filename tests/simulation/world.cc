#include "simulation/world.h"

#include "base/text.h"

namespace muster {

void add(Graph& graph, const std::string& address, const std::string& type, Map properties) {
  if (type != "Rule" && type != "Link") properties["Tags"].set(tag::address, address);
  graph[address] = {
      .address = address, .family = {type}, .properties = compact(std::move(properties))};
}

Value id_of(const std::string& address) { return Reference{address, ""}; }

Survey World::everything() const {
  Survey survey{.owner = owner};
  for (const std::string& type : MemoryCloud::types()) survey.families[{type}];
  return survey;
}

Plan World::plan(const Graph& graph) {
  return make_plan(graph, records, observe(cloud, clock, everything(), records), cloud.catalog(),
                   members);
}

World::End World::up(const Graph& graph) {
  return run([&](const Engine& engine, Ledger& ledger) {
    return build(engine, approved = plan(graph), ledger);
  });
}

World::End World::down() {
  return run([&](const Engine& engine, Ledger& ledger) {
    return tear_down(engine, approved = plan({}), ledger, everything());
  });
}

World::End World::run(const std::function<Report(const Engine&, Ledger&)>& command) {
  Ledger ledger(records);
  notes.clear();
  End end = End::crashed;
  try {
    report = command({cloud, *this, *this, clock, random, *this, interrupted, owner}, ledger);
    end = report.unfinished.empty() ? End::done : End::failed;
  } catch (const Error& error) {
    notes.emplace_back(error.what());
    end = End::failed;
  } catch (const Crash&) {
    notes.emplace_back("crash");
  }
  for (const Job& job : std::exchange(jobs_, {})) {
    if (random.below(2) == 0) job();
  }
  events_until_crash = -1;
  return end;
}

std::size_t World::count(std::string_view type) const {
  return std::ranges::count_if(cloud.truth(owner.deploy), [&](const Object& each) {
    return type.empty() || each.family.type == type;
  });
}

void World::event() {
  if (events_until_crash >= 0 && events_until_crash-- == 0) throw Crash();
}

void World::commit(const std::vector<const Record*>& saved, const Strings& erased) {
  event();
  if (journal_is_full) throw Error("the disk is full");
  for (const Record* record : saved) records[record->token] = *record;
  for (const std::string& token : erased) records.erase(token);
}

void World::complete(Duration limit) {
  if (jobs_.empty()) return clock.sleep(limit);
  std::swap(jobs_.back(), jobs_[random.below(jobs_.size())]);
  const Job job = std::move(jobs_.back());
  jobs_.pop_back();
  clock.sleep(Duration(random.below(20)));
  const Completion completion = job();
  event();
  completion();
}

void World::change(const Step& step, Progress progress, const std::string& note) {
  const std::string line = step.record.address + ": " + note;
  if (progress != Progress::done && !note.empty() && !has(notes, line)) notes.push_back(line);
}

}  // namespace muster
