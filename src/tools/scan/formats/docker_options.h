#pragma once

#include "tools/scan/container.h"
#include "tools/scan/syntax/document.h"
#include "tools/scan/syntax/shell.h"

// The options of `docker run`, whose spelling most of the other formats borrow.
namespace redoubt::scan {

// `name` is the long option, without its dashes. One that says nothing of isolation is ignored.
void apply_option(std::string_view name, const Word& value, Container& container);

struct OptionKey {
  std::string_view key;
  std::string_view option;
};
// Applies the members of a map that stand for options: each element of a list, and each member of a
// map as KEY=VALUE.
void apply_members(const JsonValue& map, std::initializer_list<OptionKey> keys,
                   Container& container);

// Applies options from index `at` on, and gives the index of the first word that is not one.
size_t apply_options(const Words& words, size_t at, Container& container);

// False, with nothing changed, unless it is a `docker run` or the like of another engine.
bool read_docker_run(const ShellCommand& command, Container& container);

// A command that is written as a list of arguments, or as one text for a shell.
Words arguments_of(const JsonValue& command);
void append(Words& words, const Words& more);
// A copy in which the variables of every value are expanded.
JsonValue expanded(JsonValue node, Variables& variables);

}  // namespace redoubt::scan
