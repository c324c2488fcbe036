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

// Shows every value, those of repeated keys too, and keeps none: servers differ on which they use.
Result<> walk_json(std::string_view json, const std::function<void(const JsonVisit&)>& visit);

// Takes values out of a document during its walk, so that nothing has to parse it again.
struct JsonCopier {
  // Asked at each key, except within a value that is being copied.
  std::function<bool(const Strings& path)> wants;
  // Gets the key's value as JSON in the journal's encoding, with its repeated keys.
  std::function<void(std::string json)> take;
};
Result<> walk_json(std::string_view json, const std::function<void(const JsonVisit&)>& visit,
                   const JsonCopier& copier);

// Whether an object has twice a key for which `watched` gives a name, which is what is compared.
// This sees what walk_json does not show: a key whose value is null or an empty array.
bool repeats_key(std::string_view json,
                 const std::function<std::string(std::string_view)>& watched);

// JavaScript writes half of a surrogate pair where a text was cut within one. Servers take that and
// this parser does not, so each lone half becomes U+FFFD.
std::string without_surrogates(std::string_view json);

}  // namespace redoubt::gateway
