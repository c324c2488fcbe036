#pragma once

#include "client/types.h"

namespace redoubt::cli {

// Why the command ended, unless that was its own doing.
void say_cause(const client::Ending& ending, const Strings& command);
// What a run changed, asked of the network, and was not shown. Silent where there is none of that.
void say_refusals(const journal::Traffic& traffic, const std::string& name);
void say_summary(const client::RunOutcome& outcome);
// For a program, as --summary writes it. `status` is the one that redoubt exits with.
std::string summary_json(const store::State& state, const client::RunOutcome& outcome, int status);
void say_next_steps(const store::SandboxRecord& record, bool was_live = false);

}  // namespace redoubt::cli
