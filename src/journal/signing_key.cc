#include "journal/signing_key.h"

#include <cstdio>

#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/crypto_kdf_blake2b.h>
#include <sodium/crypto_sign_ed25519.h>

#include "base/crypto.h"

namespace redoubt::journal {
namespace {

// The name carries the format: a 32-byte seed.
constexpr const char* kKeyFile = "journal-key.v1";

const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

Result<SigningKey> SigningKey::load(const Directory& state) {
  const std::string seed = TRY(state.read(kKeyFile));
  // A crash can leave a file of the right size that is all zeros, and anybody could sign with that.
  if (seed.size() != crypto_sign_ed25519_SEEDBYTES ||
      seed.find_first_not_of('\0') == std::string::npos) {
    return fail(state.path_of(kKeyFile) + " is damaged",
                "restore it, or remove it; journals signed with it will then not verify");
  }
  SigningKey key;
  std::array<unsigned char, crypto_sign_ed25519_PUBLICKEYBYTES> public_key{};
  crypto_sign_ed25519_seed_keypair(public_key.data(), key.secret_.data(), as_bytes(seed));
  crypto_kdf_blake2b_derive_from_key(key.sealing_secret_.data(), key.sealing_secret_.size(), 1,
                                     "journals", as_bytes(seed));
  return key;
}

Result<SigningKey> SigningKey::load_or_create(const Directory& state) {
  if (auto key = load(state); key || !key.error().is_not_found()) return key;
  const std::string draft = concat(kKeyFile, ".", to_hex(random_bytes(8)));
  auto made = state.replace_durably(draft, random_bytes(crypto_sign_ed25519_SEEDBYTES));
  if (made) made = state.move(draft, state, kKeyFile, RENAME_NOREPLACE);
  ignore_failure(state.remove(draft));
  if (!made && made.error().errno_value != EEXIST) return Failure(made.error());
  TRY(state.flush());
  return load(state);
}

std::string SigningKey::sign(std::string_view message) const {
  std::string signature(crypto_sign_ed25519_BYTES, '\0');
  crypto_sign_ed25519_detached(reinterpret_cast<unsigned char*>(signature.data()), nullptr,
                               as_bytes(message), message.size(), secret_.data());
  return to_base64(signature);
}

std::string SigningKey::seal(std::string_view journal_id, std::string_view message) const {
  std::array<char, kSealDigits / 2> tag{};
  crypto_generichash_blake2b_state state;
  crypto_generichash_blake2b_init(&state, sealing_secret_.data(), sealing_secret_.size(),
                                  tag.size());
  for (const std::string_view part : {journal_id, std::string_view("\n"), message})
    crypto_generichash_blake2b_update(&state, as_bytes(part), part.size());
  crypto_generichash_blake2b_final(&state, reinterpret_cast<unsigned char*>(tag.data()),
                                   tag.size());
  return to_hex({tag.data(), tag.size()});
}

}  // namespace redoubt::journal
