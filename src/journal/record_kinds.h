#pragma once

#include <span>
#include <string>

#include "base/json.h"

namespace redoubt::journal {

// A type of record, and how to describe it to a person.
struct RecordKind {
  std::string_view type;
  std::string_view label;
  std::string (*describe)(const JsonValue&);  // its result is not yet escaped
};

std::span<const RecordKind> record_kinds();
// Null for a type that this release does not know.
const RecordKind* kind_of(std::string_view type);

}  // namespace redoubt::journal
