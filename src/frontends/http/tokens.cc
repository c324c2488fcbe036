#include "frontends/http/tokens.h"

#include <sys/file.h>
#include <unistd.h>

#include <sodium/utils.h>

#include "base/crypto.h"
#include "store/sandbox_record.h"

namespace redoubt::http {
namespace {

constexpr const char* kTokensName = "tokens.v1";
constexpr std::string_view kTokenPrefix = "rdbt_";
constexpr size_t kTokenBytes = 32;

std::string new_token() {
  return concat(kTokenPrefix, to_hex(random_bytes(kTokenBytes)));
}

bool is_whole_token(std::string_view text) {
  return text.starts_with(kTokenPrefix) && text.size() == kTokenPrefix.size() + (2 * kTokenBytes) &&
         text.find_first_not_of("0123456789abcdef", kTokenPrefix.size()) == std::string_view::npos;
}

bool is_same_token(std::string_view given, std::string_view own) {
  return is_whole_token(own) && given.size() == own.size() &&
         sodium_memcmp(given.data(), own.data(), own.size()) == 0;
}

Result<> check_token_name(const std::string& name) {
  const auto checked = store::check_sandbox_name(name);
  if (checked) return {};
  return fail_input(concat("'", name, "' cannot be a token's name"), checked.error().fix);
}

Result<std::string> read_stored_token(const Directory& tokens, const std::string& name) {
  std::string token(trim(TRY(tokens.read(name))));
  if (is_whole_token(token)) return token;
  return fail(tokens.path_of(name) + " is damaged", "redoubt serve --revoke " + name);
}

}  // namespace

Result<TokenStore> TokenStore::open(const Directory& state) {
  TokenStore store;
  const bool is_new = !state.has(kTokensName);
  store.directory_ = TRY(state.make_subdirectory(kTokensName));
  if (is_new) TRY(state.flush());
  return store;
}

TokenStore TokenStore::in_memory(const std::string& run_token_name) {
  TokenStore store;
  store.unstored_ = {{run_token_name, new_token()}, {kApproverName, new_token()}};
  return store;
}

Result<std::string> TokenStore::token_named(const std::string& name) const {
  if (!unstored_.empty()) return unstored_.at(name);
  TRY(check_token_name(name));
  const Directory locked = TRY(Directory::open(directory_.path()));
  TRY(check(TEMP_FAILURE_RETRY(flock(locked.fd(), LOCK_EX)), "cannot lock ", locked.path()));
  if (!locked.has(name)) TRY(locked.replace_durably(name, new_token() + "\n"));
  return read_stored_token(locked, name);
}

Result<> TokenStore::revoke(const std::string& name) const {
  TRY(check_token_name(name));
  if (directory_.has(name)) {
    TRY(directory_.remove(name));
    // Otherwise a power cut could bring the token back.
    return directory_.flush();
  }
  return fail(concat("there is no token named '", name, "'"),
              "their names are those of the files in " + directory_.path());
}

Result<std::map<std::string, std::string>> TokenStore::all() const {
  if (!unstored_.empty()) return unstored_;
  std::map<std::string, std::string> tokens;
  for (const DirectoryEntry& entry : TRY(TRY(Directory::open(directory_.path())).entries())) {
    if (!store::check_sandbox_name(entry.name)) continue;
    if (auto token = read_stored_token(directory_, entry.name))
      tokens[entry.name] = std::move(*token);
  }
  return tokens;
}

Result<std::optional<ApiCaller>> TokenStore::identify(std::string_view token) const {
  if (!is_whole_token(token)) return std::nullopt;
  for (const auto& [name, own] : TRY(all())) {
    if (is_same_token(token, own)) return ApiCaller{name};
  }
  return std::nullopt;
}

std::vector<Error> TokenStore::find_damage(const Directory& state) {
  const auto tokens = state.subdirectory(kTokensName);
  std::vector<Error> damage;
  for (const DirectoryEntry& entry :
       tokens.and_then(&Directory::entries).value_or(std::vector<DirectoryEntry>())) {
    if (!store::check_sandbox_name(entry.name)) continue;
    if (const auto token = read_stored_token(*tokens, entry.name); !token)
      damage.push_back(token.error());
  }
  return damage;
}

}  // namespace redoubt::http
