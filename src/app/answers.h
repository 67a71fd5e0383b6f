// Answers the questions that lowering asks, from AWS and from state.
#pragma once

#include "app/session.h"

namespace muster {

/// Adds an answer or an error to `answers` for each question. See kinds/facts.h.
void answer(Session& session, const List& questions, const std::string& account, Map& answers);

}  // namespace muster
