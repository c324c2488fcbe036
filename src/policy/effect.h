#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace redoubt::policy {

// Why a request is irreversible.
struct Effect {
  enum class Kind : uint8_t {
    kNone,
    kKnownCall,  // one that the catalogue lists by its method and path
    kOperation,  // named in the body or a header, so the same path serves other operations too
    kDelete,     // a DELETE about which nothing more is known
    kPush,
    kUnvetted,  // at an API that the catalogue knows, and not among its harmless operations
  };
  Kind kind = Kind::kNone;
  std::string what;  // for a person and the journal, as in "merging a pull request"

  explicit operator bool() const { return kind != Kind::kNone; }
};

// The "effect" of a push in the journal, where the policy learner reads it back.
constexpr std::string_view kPushEffect = "a git push";

}  // namespace redoubt::policy
