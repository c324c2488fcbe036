#pragma once

#include <optional>

#include "base/json.h"
#include "tools/scan/syntax/located.h"

// YAML, JSON and TOML as one kind of tree, so that no format depends on which it is written in.
// Members keep their order and their repeated keys.
namespace redoubt::scan {

// A scalar of any type, and its line.
Word word_of(const JsonValue& value);
// The scalars of a list. A scalar stands for a list of one.
Words words_of(const JsonValue& value);

struct Documents {
  std::vector<JsonValue> roots;  // those before the fault, if there is one
  std::optional<Fault> fault;
};

// Aliases and merge keys are resolved, and keep the lines of their anchors. Scalars are all texts.
Documents read_yaml(const std::string& text);
// With comments and trailing commas, and any number of values one after another.
Documents read_json(const std::string& text);
Documents read_toml(const std::string& text);

// Splits an error from the policy parser into its line and its message, without anything quoted
// from the file.
Fault fault_of_policy_error(const Error& error);

constexpr size_t kMaxValues = 500'000;
constexpr size_t kMaxDepth = 100;
Fault too_many_values(size_t line);
Fault too_deep(size_t line);

}  // namespace redoubt::scan
