#include "rootfs/etc/system_setting.h"

#include <algorithm>

#include "base/path.h"
#include "workspace/hiding/credential_content.h"
#include "workspace/hiding/credential_files.h"
#include "workspace/hiding/file_role.h"
#include "workspace/hiding/redaction.h"
#include "workspace/hiding/secret_words.h"

namespace redoubt::rootfs {
namespace {

constexpr std::string_view kReservedSettings[] = {
    // The machine's accounts and network identity.
    "passwd", "group", "shadow", "gshadow", "hostname", "hosts", "resolv.conf", "machine-id",
    // git's credential helpers and URL rewrites, and the administrator's ceiling.
    "gitconfig", "redoubt",
    // Some reset PATH in a login shell, and the user's ~/.profile is not there to set it again.
    "profile"};

// Tables that contain no settings. In the first, "kpasswd 464/tcp" would be taken for a password.
constexpr std::string_view kSystemTables[] = {"services", "protocols", "mime.types", "ld.so.cache"};

constexpr std::string_view kSecretPathWords =
    "secret secrets credential credentials creds credstore password passwords htpasswd passphrase "
    "token tokens cookie keytab psk private";

bool is_credential_of_kind(const std::string& path, std::string_view content) {
  switch (workspace::credential_kind(path)) {
    case workspace::CredentialKind::kNone:
      return false;
    case workspace::CredentialKind::kWhole:
      return true;
    case workspace::CredentialKind::kMaybeKey:
      return workspace::contains_private_key(path, content);
    case workspace::CredentialKind::kDotenv:
      return workspace::redact_dotenv(content) != content;
    case workspace::CredentialKind::kNpmrc:
      return workspace::redact_npmrc(content) != content;
    case workspace::CredentialKind::kGitConfig:
      return workspace::redact_git_config(content) != content;
  }
  return true;
}

bool is_named_as_secret(std::string_view path) {
  return std::ranges::any_of(workspace::words_of_name(path), [](const std::string& word) {
    return workspace::is_listed(kSecretPathWords, word);
  });
}

// Daemons have syntaxes of their own: "login a password b" for apt, "bindpw b" for LDAP, or a key
// and nothing else.
bool has_secret_among_words(std::string_view content) {
  constexpr std::string_view kSeparators = " \t\r\n\"';=";
  const std::string_view whole = trim(content);
  if (whole.find_first_of(" \t\n") == std::string_view::npos &&
      workspace::classify_value(whole) == workspace::SecretValue::kRandom) {
    return true;
  }
  std::string_view previous;
  for (size_t at = 0;
       (at = content.find_first_not_of(kSeparators, at)) != std::string_view::npos;) {
    const std::string_view word = content.substr(at, content.find_first_of(kSeparators, at) - at);
    const bool follows_name = previous.ends_with("password") || previous.ends_with("pw") ||
                              previous == "secret" || previous.ends_with("community");
    if (follows_name && workspace::classify_value(word) >= workspace::SecretValue::kPasswordLike)
      return true;
    previous = word;
    at += word.size();
  }
  return false;
}

}  // namespace

bool is_world_readable(const FileStatus& status) {
  const mode_t needed = S_ISDIR(status.st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
  return (status.st_mode & needed) == needed;
}

bool is_reserved_setting(std::string_view path) {
  return contains(kReservedSettings, cut(path, '/').before);
}

std::optional<std::string> redact_setting(std::string_view path, std::string_view content) {
  if (contains(kSystemTables, path)) return std::string(content);
  // /etc/npmrc is the system's ~/.npmrc. But "env" and "environment" are no dotenv files there.
  const std::string name = base_name(path);
  if (is_credential_of_kind(std::string(path), content) ||
      (!name.starts_with("env") && is_credential_of_kind("." + name, content))) {
    return std::nullopt;
  }
  // The credential search is more suspicious of settings files, and every file in /etc is one,
  // whatever its name.
  const workspace::FileTraits traits = workspace::traits_of_file(name);
  const bool name_tells = traits.role >= workspace::FileRole::kSettings || traits.may_be_one_value;
  const char* const usual_name = traits.is_source ? "settings.py" : "settings.conf";
  workspace::ContentVerdict verdict =
      workspace::judge_content(name_tells ? name : usual_name, content);
  return verdict.is_credential ? std::move(verdict.redacted) : std::string(content);
}

bool setting_has_credential(std::string_view path, std::string_view content) {
  return is_named_as_secret(path) || has_secret_among_words(content) ||
         redact_setting(path, content) != content;
}

}  // namespace redoubt::rootfs
