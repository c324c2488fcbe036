#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/directory.h"

namespace redoubt::journal {

// The key that signs journals' checkpoints and seals their records. It stays in the state
// directory.
class SigningKey {
 public:
  static Result<SigningKey> load(const Directory& state);
  static Result<SigningKey> load_or_create(const Directory& state);

  // Ed25519, in base64. Signatures are deterministic.
  std::string sign(std::string_view message) const;
  // Keyed BLAKE2b, in hex. Unlike a signature, it is cheap enough for every record.
  static constexpr size_t kSealDigits = 32;
  std::string seal(std::string_view journal_id, std::string_view message) const;

 private:
  std::array<unsigned char, 64> secret_{};
  std::array<unsigned char, 32> sealing_secret_{};
};

}  // namespace redoubt::journal
