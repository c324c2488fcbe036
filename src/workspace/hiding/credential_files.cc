#include "workspace/hiding/credential_files.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"

namespace redoubt::workspace {
namespace {

using Words = std::string_view;

constexpr Words kNames[] = {
    ".netrc",     "_netrc",      ".git-credentials", ".pgpass",      ".pypirc",
    ".s3cfg",     ".boto",       ".terraformrc",     ".vault-token", "kubeconfig",
    ".dockercfg", ".my.cnf",     "id_rsa",           "id_dsa",       "id_ecdsa",
    "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",    ".htpasswd",    "terraform.rc"};
constexpr Words kExtensions[] = {"p12", "pfx", "jks", "keystore", "ppk", "tfstate", "kubeconfig"};
constexpr Words kKeyExtensions[] = {"pem", "key", "p8", "pk8", "asc"};
constexpr Words kJsonNames[] = {"credentials.json", ".credentials.json", "credentials.tfrc.json",
                                "application_default_credentials.json", "accesstokens.json"};
// A JSON file so named may be a cloud service account's key.
constexpr Words kJsonHints[] = {"service", "key", "credential", "secret", "adminsdk", "gcp"};
constexpr Words kPaths[] = {
    ".aws/credentials",        ".aws/config",        ".kube/config",     ".docker/config.json",
    ".cargo/credentials.toml", ".cargo/credentials", ".gem/credentials", ".config/gh/hosts.yml",
    "gcloud/credentials.db"};
constexpr Words kDirectories[] = {".ssh/",     ".gnupg/",   ".azure/",
                                  ".aws/sso/", ".aws/cli/", ".config/gcloud/"};
constexpr Words kExampleWords[] = {"example", "examples", "sample",   "template", "tpl",
                                   "tmpl",    "dist",     "defaults", "schema"};
constexpr Words kSourceExtensions[] = {"js", "ts", "mjs", "cjs", "py", "rb", "go", "md"};

constexpr Words kStages[] = {"local",   "dev",  "development", "test",
                             "staging", "prod", "production"};
constexpr Words kBackupExtensions[] = {"bak",  "backup", "old", "orig",
                                       "save", "copy",   "swp", "swo"};

bool has_directory(std::string_view path, std::string_view directory) {
  for (size_t at = 0; (at = path.find(directory, at)) != std::string_view::npos; ++at) {
    if (at == 0 || path[at - 1] == '/') return true;
  }
  return false;
}

// ".env.local.example" or "example.env", and not "sample-service.env".
bool is_example(std::string_view name) {
  if (name.ends_with(".env") && name.size() > 4) name.remove_suffix(4);
  return contains(kExampleWords, name.substr(name.find_last_of(".-_") + 1));
}

bool is_dotenv(std::string_view name, std::string_view extension) {
  const bool named =
      extension == "env" || name.starts_with(".envrc") || name.starts_with(".dev.vars") ||
      name == ".flaskenv" || (name.starts_with(".env") && (name[4] < 'a' || name[4] > 'z')) ||
      (contains(kStages, extension) && (name.starts_with("env.") || has_text(name, ".env.")));
  return named && !contains(kSourceExtensions, extension) && !is_example(name);
}

CredentialKind kind_by_name(std::string_view name) {
  using enum CredentialKind;
  const size_t dot = name.rfind('.');
  const std::string_view extension = dot == std::string_view::npos ? "" : name.substr(dot + 1);
  // What people and their editors leave beside a file holds the same.
  if (name.ends_with('~')) return kind_by_name(name.substr(0, name.size() - 1));
  if (name.size() > 2 && name.starts_with('#') && name.ends_with('#'))
    return kind_by_name(name.substr(1, name.size() - 2));
  if (dot > 0 && contains(kBackupExtensions, extension)) {
    const std::string_view original = name.substr(0, dot);
    if (!extension.starts_with("sw")) return kind_by_name(original);
    const CredentialKind kind = std::max(kind_by_name(original), kind_by_name(original.substr(1)));
    return kind == kNone || kind == kMaybeKey ? kind : kWhole;
  }
  if (is_dotenv(name, extension)) return kDotenv;
  if (name == ".gitconfig" || name == ".lfsconfig") return kGitConfig;
  if (name == ".npmrc" || name == ".yarnrc.yml" || name == ".yarnrc") return kNpmrc;
  if (contains(kNames, name) || contains(kExtensions, extension) || has_text(name, ".tfstate.")) {
    return kWhole;
  }
  if (extension == "json") {
    if (contains(kJsonNames, name) || name.starts_with("client_secret")) return kWhole;
    const auto hinted = [&](std::string_view hint) { return has_text(name, hint); };
    return std::ranges::any_of(kJsonHints, hinted) ? kMaybeKey : kNone;
  }
  const bool named_as_key =
      extension.empty() && (name.starts_with("id_") || name.ends_with("key") ||
                            name.ends_with("_rsa") || name.ends_with("25519"));
  return named_as_key || contains(kKeyExtensions, extension) ? kMaybeKey : kNone;
}

// `inner` is what follows ".git/".
CredentialKind kind_in_git_directory(std::string_view inner, std::string_view name) {
  using enum CredentialKind;
  // A branch may have any name.
  for (const Words space : {"refs/heads/", "refs/tags/", "refs/remotes/", "refs/redoubt/"}) {
    if (has_directory(inner, space)) return kNone;
  }
  if (name.starts_with("config") || name.ends_with("config") || name.ends_with(".inc"))
    return kGitConfig;
  return has_text(name, "credentials") ? kWhole : kind_by_name(name);
}

}  // namespace

CredentialKind credential_kind(std::string_view path) {
  using enum CredentialKind;
  const std::string name = lower_case(path.substr(path.rfind('/') + 1));
  if (path.starts_with('.') || has_text(path, "/.") || name.ends_with(".db")) {
    if (has_directory(path, ".git/"))
      return kind_in_git_directory(path.substr(path.rfind(".git/") + 5), name);
    if (has_directory(path, ".envs/") && !is_example(name)) return kDotenv;
    const auto ends_path = [&](Words tail) {
      return path.ends_with(tail) && has_directory(path, tail);
    };
    const auto contains_path = [&](Words directory) { return has_directory(path, directory); };
    if (std::ranges::any_of(kPaths, ends_path) ||
        std::ranges::any_of(kDirectories, contains_path)) {
      return kWhole;
    }
  }
  // That of a bare repository.
  if (name == "config" && path.ends_with(".git/config")) return kGitConfig;
  return kind_by_name(name);
}

bool contains_private_key(std::string_view path, std::string_view content) {
  if (has_text(content, "PRIVATE KEY-----") || has_text(content, "PRIVATE KEY BLOCK-----"))
    return true;
  // A short .key file that does not say it is public is a bare key, as Rails's master.key is.
  const std::string name = lower_case(path.substr(path.rfind('/') + 1));
  return (name.ends_with(".key") || name.ends_with(".key~") ||
          (has_text(name, ".key.") && !name.ends_with(".json"))) &&
         !content.empty() && content.size() <= 4096 && !has_text(content, "-----BEGIN");
}

bool pattern_covers(std::string_view pattern, std::string_view path) {
  if (pattern.ends_with('/')) pattern.remove_suffix(1);
  Strings wanted = split(pattern, '/');
  if (!has_text(pattern, "/")) wanted.insert(wanted.begin(), "**");
  const Strings parts = split(path, '/');
  // For each number of the path's first parts, whether the pattern so far matches just those.
  std::vector<bool> matched(parts.size() + 1);
  matched[0] = true;
  for (const std::string& segment : wanted) {
    std::vector<bool> next(matched.size());
    for (size_t i = 0; i < next.size(); ++i) {
      if (segment == "**") {
        next[i] = matched[i] || (i > 0 && next[i - 1]);
      } else if (i > 0 && matched[i - 1]) {
        next[i] = segment == parts[i - 1] || fnmatch(segment.c_str(), parts[i - 1].c_str(), 0) == 0;
      }
    }
    matched = std::move(next);
  }
  return contains(matched, true);
}

}  // namespace redoubt::workspace
