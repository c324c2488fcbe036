#pragma once

#include <string_view>

#include "base/result.h"

// redoubt's own messages. They go to standard error, and whatever they quote is escaped here.
namespace redoubt {

void say(std::string_view line);
// An indented line that belongs to the one before.
void say_more(std::string_view line);
void say(const Error& error);

}  // namespace redoubt
