#pragma once

#include <string_view>
#include <vector>

#include "workspace/hiding/file_role.h"

// Reads "name, then value" as JSON, YAML, TOML, INI, XML, HCL, shell scripts, command lines and
// connection strings spell it. It is no parser: a parser would refuse a template or a file with a
// slip, skip the comments where people leave old keys, and not say where a value's bytes are.
namespace redoubt::workspace {

struct AssignedValue {
  std::string_view text;  // a part of the file, without its quotes
  bool is_bare = false;   // it has none, so JSON and TOML take it for a number
};

// Each word that could be a setting's name, as a part of the text.
std::vector<std::string_view> names_in(std::string_view text);

// What is assigned to `name`, which is a part of `text`: nothing, one value, or those of a list.
std::vector<AssignedValue> values_assigned_to(std::string_view name, std::string_view text,
                                              const FileTraits& traits);

// The lines after the one that has `position`, for as long as they are indented more than it is.
std::string_view indented_block(std::string_view text, size_t position);

}  // namespace redoubt::workspace
