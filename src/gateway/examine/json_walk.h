#pragma once

#include <functional>

#include "base/result.h"

namespace redoubt::gateway {

// One value in a JSON document. Arrays add nothing to its path.
struct JsonVisit {
  enum class Kind : uint8_t { kText, kFalse, kOtherScalar, kObjectBegins, kObjectEnds };
  Kind kind = Kind::kText;
  const Strings& path;  // the keys that lead to it
  std::string_view text;
};

// What else to take from a document during its walk, so that nothing has to parse it again.
struct JsonTaps {
  // Called at each key, with the path that ends in it. This sees what a visit does not show: a key
  // whose value is null or an empty array.
  std::function<void(const Strings& path)> see_key;
  // Asked at each key, except within a value that is being copied.
  std::function<bool(const Strings& path)> wants_copy;
  // Gets the key's value as JSON in the journal's encoding, with its repeated keys.
  std::function<void(std::string json)> take_copy;
};

// Shows every value, those of repeated keys too, and keeps none: servers differ on which they use.
Result<> walk_json(std::string_view json, const std::function<void(const JsonVisit&)>& visit,
                   const JsonTaps& taps = {});

}  // namespace redoubt::gateway
