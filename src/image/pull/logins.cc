#include "image/pull/logins.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/path.h"
#include "image/unpack/manifest.h"

namespace redoubt::image {
namespace {

constexpr std::string_view kDockerHubKey = "https://index.docker.io/v1/";

// A key is a registry, a URL of one, or a registry and the start of a repository's path.
std::string scope_of(std::string_view key) {
  if (const size_t scheme = key.find("://"); scheme != std::string_view::npos)
    key = cut(key.substr(scheme + 3), '/').before;
  return std::string(key == "index.docker.io" ? kDefaultRegistry : key);
}

Result<std::optional<Login>> ask_helper(const std::string& name, const std::string& registry,
                                        const Environment& environment) {
  const std::string program = "docker-credential-" + name;
  const std::string path = find_program(program, variable(environment, "PATH"));
  // Docker Desktop's setting outlives it, and public images need no login.
  if (path.empty() || has_text(name, "/")) return std::nullopt;
  const Fd question = TRY(memory_file(registry == kDefaultRegistry ? kDockerHubKey : registry));
  const ProgramOutput output = TRY(run_for_output({.path = path,
                                                   .arguments = {program, "get"},
                                                   .environment = environment,
                                                   .descriptors = {question.get(), -1, -1}},
                                                  kMaxDocumentSize));
  const auto json = JsonValue::parse(output.text);
  if (output.status != 0 || !json) return std::nullopt;
  const std::string& user = (*json)["Username"].text();
  const std::string& secret = (*json)["Secret"].text();
  if (secret.empty()) return std::nullopt;
  if (user == "<token>") return Login{.identity_token = secret};
  return Login{.basic = to_base64(concat(user, ":", secret))};
}

std::optional<Login> find_written(const JsonValue& entries, const ImageReference& image) {
  std::optional<Login> best;
  size_t longest = 0;
  for (const JsonValue& entry : entries.items()) {
    const std::string scope = scope_of(entry.key());
    std::string pair = from_base64(entry["auth"].text()).value_or("");
    if (pair.empty() && !entry["password"].text().empty())
      pair = concat(entry["username"].text(), ":", entry["password"].text());
    const std::string& token = entry["identitytoken"].text();
    if (scope.size() <= longest || (pair.empty() && token.empty()) ||
        !is_within(join_path(image.registry, image.repository), scope)) {
      continue;
    }
    longest = scope.size();
    best = Login{to_base64(pair), token};
  }
  return best;
}

}  // namespace

Result<std::optional<Login>> find_login(const LoginSources& sources, const ImageReference& image) {
  for (const std::string& path : sources.files) {
    if (!is_regular_file(path)) continue;
    const std::string text = TRY(decode_text(TRY(read_file(path)), path));
    if (trim(text).empty()) continue;
    // The parser's own message might quote a password.
    const auto json = parse_document(text);
    if (!json) return fail(path + " is not JSON", "repair it, or log in again");
    std::string helper = (*json)["credsStore"].text();
    for (const JsonValue& entry : (*json)["credHelpers"].items()) {
      if (scope_of(entry.key()) == image.registry) helper = entry.text();
    }
    std::optional<Login> login;
    if (!helper.empty()) login = TRY(ask_helper(helper, image.registry, sources.environment));
    if (!login) login = find_written((*json)["auths"], image);
    if (login) return login;
  }
  return std::nullopt;
}

}  // namespace redoubt::image
