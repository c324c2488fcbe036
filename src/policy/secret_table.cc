#include "policy/secret_table.h"

#include "base/units.h"
#include "net/request_target.h"
#include "policy/toml_values.h"

namespace redoubt::policy {
namespace {

// A server stores, shows or routes by these, so no credential belongs in them.
constexpr std::string_view kUnfitHeaders[] = {
    "host",       "connection", "content-length", "content-type", "transfer-encoding",
    "user-agent", "referer",    "cookie"};

Result<std::string> parse_header_name(std::string_view text) {
  std::string name = lower_case(trim(text));
  if (net::is_http_token(name) && !contains(kUnfitHeaders, name)) return name;
  return fail("'header' does not name a header that can carry a key",
              "write its name alone, such as X-Service-Key");
}

Result<std::string> parse_parameter_name(std::string_view text) {
  if (net::is_http_token(text) && text.find_first_of("&%#+") == std::string_view::npos)
    return std::string(text);
  return fail("'query' does not name a parameter", "write its name alone, such as api_key");
}

// It may begin with a variable, as "$CODEX_HOME/auth.json" does. Where that is not set, the path
// stays as it is, and names no file.
Result<std::string> resolve_secret_file(std::string_view text, const PathContext& paths) {
  if (!text.starts_with('$')) return paths.resolve(text);
  const Halves halves = cut(text.substr(1), '/');
  const std::string start = variable(paths.variables, TRY(parse_variable_name(halves.before)));
  if (start.empty()) return std::string(text);
  return paths.resolve(concat(start, halves.found ? "/" : "", halves.after));
}

Result<SecretSource> read_source(const TomlView& table, const PathContext& paths) {
  using enum SecretSource::Kind;
  TRY(table.expect_table({"env", "file", "command", "field", "expires", "refresh"}));
  SecretSource source;
  int named = 0;
  if (const auto name = table.find("env")) {
    source = {kVariable, {TRY(read_value<std::string>(*name, parse_variable_name))}};
    ++named;
  }
  if (const auto path = table.find("file")) {
    source = {kFile, {TRY(located(resolve_secret_file(TRY(path->text()), paths), path->place()))}};
    ++named;
  }
  if (table.find("command")) {
    source = {kCommand, TRY(read_command(table, paths))};
    ++named;
  }
  if (named != 1)
    return table.error("'from' must name exactly one source", "keep one of env, file, command");
  TRY(read_key<std::string>(table, "field", as_written, source.field));
  TRY(read_key<std::string>(table, "expires", as_written, source.expires));
  TRY(read_key<uint64_t>(table, "refresh", parse_milliseconds, source.refresh_ms));
  if (!source.expires.empty() && source.field.empty()) {
    return table.error("'expires' names a field, and the key has none",
                       "add field = \"...\" for the key");
  }
  if (source.refresh_ms && source.kind != kCommand) {
    return table.error("only a command takes 'refresh'",
                       "remove it: a file is read again whenever it changes");
  }
  return source;
}

}  // namespace

Result<Strings> read_command(const TomlView& table, const PathContext& paths) {
  Strings words;
  TRY(refuse_empty(table, {"command"}));
  TRY(read_list<std::string>(table, "command", as_written, words));
  if (words.size() == 1 && has_text(words[0], " ") && !has_text(words[0], "/")) {
    return table.error("'command' is one word with spaces in it",
                       R"(write a list of words, such as ["gh", "auth", "token"])");
  }
  for (std::string& word : words) {
    if (word.starts_with("~/") || word.starts_with("./") || word.starts_with("../") ||
        (&word == words.data() && has_text(word, "/"))) {
      word = TRY(paths.resolve(word));
    }
  }
  return words;
}

Result<SecretGrant> read_secret_table(const TomlView& table, const PathContext& paths) {
  TRY(table.expect_table({"env", "from", "hosts", "header", "query", "allow_foreign", "one_of",
                          "optional", "remedy"}));
  SecretGrant secret{.origin = table.place()};
  secret.variable = TRY(read_value<std::string>(TRY(table.require("env")), parse_variable_name));
  secret.source.words = {secret.variable};
  if (const auto from = table.find("from")) secret.source = TRY(read_source(*from, paths));
  TRY(table.require("hosts"));
  TRY(refuse_empty(table, {"hosts"}));
  TRY(read_list<HostPattern>(table, "hosts", parse_secret_host, secret.hosts));
  TRY(read_key<std::string>(table, "header", parse_header_name, secret.header));
  TRY(read_key<std::string>(table, "query", parse_parameter_name, secret.query));
  TRY(read_flag(table, "allow_foreign", secret.allows_foreign));
  TRY(read_key<std::string>(table, "one_of", as_written, secret.one_of));
  TRY(read_flag(table, "optional", secret.is_optional));
  TRY(read_key<std::string>(table, "remedy", as_written, secret.remedy));
  return secret;
}

}  // namespace redoubt::policy
