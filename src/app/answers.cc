#include "app/answers.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/parallel.h"
#include "drivers/account.h"

namespace muster {
namespace {

Value entry_of_another(const std::vector<Deploy>& deploys, const Value& question,
                       const std::string& account) {
  const std::string address = question["kind"].text() + "." + question["name"].text();
  const std::string wanted = question["deploy"].text();
  std::map<std::string, Value> found;
  for (const Deploy& deploy : deploys) {
    const bool meant = wanted == "*" ? deploy.account == account : wanted == deploy.id;
    if (meant && deploy.status != "retiring" && deploy.exports[address].is_map())
      found.emplace(deploy.id, deploy.exports[address]);
  }
  if (found.size() == 1) return found.begin()->second;
  if (found.size() > 1)
    throw Error(fmt::format("several deploys have {}: {}", address, join(keys_of(found), ", ")));
  if (wanted == "*") throw Error(fmt::format("no deploy in state has {}", address));
  const bool known = std::ranges::count(deploys, wanted, &Deploy::id) > 0;
  throw Error(known ? fmt::format("{} has no {}", wanted, address)
                    : fmt::format("state has no deploy {}", wanted));
}

}  // namespace

void answer(Session& session, const List& questions, const std::string& account, Map& answers) {
  const auto about_entry = [](const Value& question) { return question["about"] == "entry"; };
  const auto deploys = std::ranges::any_of(questions, about_entry) ? session.state().deploys()
                                                                   : std::vector<Deploy>();
  List found(questions.size());
  parallel_for(questions.size(), [&](std::size_t i) {
    const Value& question = questions[i];
    try {
      found[i].slot("value") =
          about_entry(question) ? entry_of_another(deploys, question, account)
                                : look_up(session.cloud().api(question["region"].text()), question);
    } catch (const aws::CallError& error) {
      // Only an answer about the thing itself is the basket's mistake.
      if (!says_absent(error) && !error.refusal.code.ends_with("Malformed")) throw;
      found[i].slot("error") = error.what();
    } catch (const Error& error) {
      found[i].slot("error") = error.what();
    }
  });
  for (std::size_t i = 0; i < questions.size(); ++i)
    answers[to_json(questions[i])] = std::move(found[i]);
}

}  // namespace muster
