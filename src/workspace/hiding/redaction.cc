#include "workspace/hiding/redaction.h"

#include <algorithm>
#include <span>

#include "base/encoding.h"

namespace redoubt::workspace {
namespace {

constexpr std::string_view kPlaceholder = "redoubt-hidden";

constexpr std::string_view kSecretWords[] = {"pass", "pw",   "secret", "token",  "key", "auth",
                                             "cred", "salt", "pin",    "cookie", "otp", "seed"};
constexpr std::string_view kHarmlessWords[] = {
    "",        "true",       "false", "yes",     "no",    "on",    "off",   "null", "none",
    "debug",   "info",       "warn",  "warning", "error", "trace", "local", "dev",  "development",
    "staging", "production", "prod",  "test",    "utc",   "en",    "en-us", "utf8", "utf-8"};
constexpr std::string_view kLocalHosts[] = {"localhost", "127.0.0.1", "0.0.0.0", "[::1]", "::1"};

bool mentions(std::string_view text, std::span<const std::string_view> words) {
  const std::string folded = lower_case(text);
  return std::ranges::any_of(words, [&](std::string_view word) { return has_text(folded, word); });
}

bool has_any_of(std::string_view text, char first, char last) {
  return std::ranges::any_of(text, [&](char byte) { return byte >= first && byte <= last; });
}

// A UUID, or a long run of letters and digits.
bool looks_random(std::string_view text) {
  if (text.size() >= 32 && text.find_first_not_of("0123456789abcdefABCDEF-") == std::string::npos)
    return true;
  for (auto at = text.begin(); at != text.end();) {
    const std::string_view run(at, std::find_if_not(at, text.end(), is_alphanumeric));
    const bool is_mixed =
        has_any_of(run, '0', '9') || (has_any_of(run, 'a', 'z') && has_any_of(run, 'A', 'Z'));
    if (run.size() >= 16 && is_mixed) return true;
    at = run.end() == text.end() ? text.end() : run.end() + 1;
  }
  return false;
}

bool is_port(std::string_view text) {
  return text.size() <= 5 && parse_unsigned(text);
}

// A database's name or "/api/v1", and not a token that stands in a path.
bool is_plain_path(std::string_view path) {
  return std::ranges::all_of(split(path, '/'), [](const std::string& segment) {
    return segment.size() <= 24 &&
           segment.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-.0123456789") ==
               std::string::npos &&
           std::ranges::count_if(segment, [](char byte) { return byte >= '0' && byte <= '9'; }) <=
               2;
  });
}

bool is_local_place(std::string_view place) {
  const Halves path = cut(place, '/');
  const size_t colon = path.before.rfind(':');
  const bool has_port = colon != std::string_view::npos && is_port(path.before.substr(colon + 1));
  return is_plain_path(path.after) &&
         (contains(kLocalHosts, path.before) ||
          (has_port && contains(kLocalHosts, path.before.substr(0, colon))));
}

// A URL stays one, so that an app that parses it still starts.
std::string redact_url(std::string_view scheme, std::string_view rest) {
  const size_t at = rest.rfind('@');
  const std::string_view place = cut(rest.substr(at + 1), '?').before;
  if (!is_local_place(place)) return concat(scheme, "://", kPlaceholder, ".invalid");
  if (at == std::string_view::npos) return concat(scheme, "://", place);
  const Halves login = cut(rest.substr(0, at), ':');
  // Over HTTP, a name without a password is a token.
  const bool is_name = is_plain_path(login.before) && !lower_case(scheme).starts_with("http");
  const std::string_view user = is_name ? login.before : kPlaceholder;
  return concat(scheme, "://", user, login.found ? concat(":", kPlaceholder) : "", "@", place);
}

std::string redact_value(std::string_view key, std::string_view value) {
  const std::string folded = lower_case(value);
  if (folded.empty() || folded == "true" || folded == "false") return std::string(value);
  if (const size_t end = value.find("://");
      end <= 24 && folded.find_first_not_of("abcdefghijklmnopqrstuvwxyz+:2") == end + 1) {
    return redact_url(value.substr(0, end), value.substr(end + 3));
  }
  const bool harmless = contains(kHarmlessWords, folded) || is_port(value) || is_local_place(value);
  const std::string name = lower_case(key);
  const bool named_secret =
      mentions(key, kSecretWords) && !name.ends_with("_port") && !name.ends_with("_host");
  if (harmless && !named_secret) return std::string(value);
  // A number stays one, for an app that parses it.
  return std::string(parse_unsigned(value) ? "0" : kPlaceholder);
}

struct Assignment {
  std::string_view key;  // empty where the line is none
  bool is_exported = false;
  size_t value_at = 0;
};

// "KEY=value", with or without "export", or "KEY: value".
Assignment find_assignment(std::string_view line) {
  const size_t end = std::min(line.find('='), line.find(": "));
  if (end == std::string_view::npos) return {};
  Assignment found{.key = trim(line.substr(0, end)), .value_at = end + 1};
  found.is_exported = found.key.starts_with("export ") || found.key.starts_with("export\t");
  if (found.is_exported) found.key = trim(found.key.substr(6));
  const bool is_name = std::ranges::all_of(found.key, [](char byte) {
    return is_alphanumeric(byte) || byte == '_' || byte == '.' || byte == '-';
  });
  // The last line of a key in base64 ends in "=" too.
  const std::string_view value = trim(line.substr(end + 1));
  const bool is_camel_case = has_any_of(found.key, 'a', 'z') && has_any_of(found.key, 'A', 'Z') &&
                             !has_text(found.key, "_");
  const bool is_padding =
      value.starts_with('=') ||
      (value.size() <= 2 && value.find_first_not_of("\"'`,\\") == std::string::npos &&
       (is_camel_case || looks_random(found.key)));
  return is_name && !is_padding ? found : Assignment();
}

struct Value {
  std::string_view text;
  bool has_more = false;  // a comment follows, or something else that is no part of it
};

// Takes a value, which may be quoted and span lines, and the rest of its last line.
Value take_value(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string_view value = cut(text, '\n').before;
  size_t end = 0;
  if (!text.empty() && contains(std::string_view("\"'`"), text[0])) {
    for (end = 1; end < text.size() && text[end] != text[0];) {
      end += text[end] == '\\' && text[0] == '"' ? 2 : 1;
    }
    const bool is_closed = end < text.size();
    value = is_closed ? text.substr(1, end - 1) : value.substr(1);
    end = value.size() + (is_closed ? 2 : 1);
  } else if (has_text(value, "-----BEGIN")) {
    end = std::min(text.find("-----END"), text.size());
  } else {
    for (end = value.size(); end < text.size() && text.substr(0, end).ends_with('\\');) {
      end = std::min(text.find('\n', end + 1), text.size());
    }
    value = text.substr(0, end);
    value = trim(value.substr(0, std::min(value.find(" #"), value.find("\t#"))));
    if (!has_text(text.substr(0, end), "\n")) end = value.size();
  }
  const Halves rest = cut(text.substr(end), '\n');
  text = rest.after;
  return {.text = value, .has_more = !trim(rest.before).empty()};
}

// Where the login of a URL ends, in the text that follows its "://".
size_t end_of_login(std::string_view rest) {
  const std::string_view place = rest.substr(0, rest.find_first_of(" \t\""));
  const std::string_view authority = cut(place, '/').before;
  // A password may hold a slash or a space, and a path an "@", as a scoped package's does.
  const bool has_password = has_text(authority, ":") && !is_port(cut(authority, ':').after);
  if (has_text(authority, "@") || !has_password) return authority.rfind('@');
  return (has_text(place, "@") ? place : rest).rfind('@');
}

// Of each URL, the login and the query go. A user's name is no secret to ssh.
std::string without_url_secrets(std::string line) {
  for (size_t at = 0; (at = line.find("://", at)) != std::string::npos;) {
    const bool is_ssh = std::string_view(line).substr(0, at).ends_with("ssh");
    at += 3;
    const size_t login = end_of_login(std::string_view(line).substr(at));
    if (login != std::string::npos && (!is_ssh || has_text(line.substr(at, login), ":"))) {
      line.erase(at, login + 1);
    }
    const size_t end = std::min(line.find_first_of(" \t\"'", at), line.size());
    if (const size_t query = line.find('?', at); query < end) line.erase(query, end - query);
  }
  // A proxy needs no scheme.
  const size_t value = line.find('=');
  const size_t login = line.rfind('@');
  if (has_text(lower_case(line.substr(0, value)), "proxy") && login != std::string::npos &&
      value < login) {
    const size_t first = line.find_first_not_of(" \t\"'", value + 1);
    line.erase(first, login + 1 - first);
  }
  return line;
}

// People leave old keys in comments.
std::string without_comment(std::string line) {
  bool is_quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && (i == 0 || line[i - 1] != '\\')) is_quoted = !is_quoted;
    const bool may_begin =
        !is_quoted && (i == 0 || contains(std::string_view(" \t]"), line[i - 1]));
    if (may_begin && (line[i] == '#' || line[i] == ';')) line.resize(i);
  }
  return line;
}

// Takes a line, with those that a backslash or YAML's indentation joins to it.
std::string_view take_setting(std::string_view& text) {
  const auto indentation = [](std::string_view line) { return line.find_first_not_of(' '); };
  const std::string_view first = cut(text, '\n').before;
  const bool is_folded = has_text(lower_case(first), "npmauth");
  size_t end = first.size();
  while (end < text.size()) {
    const std::string_view next = cut(text.substr(end + 1), '\n').before;
    const bool is_deeper = is_folded && !next.empty() && indentation(next) > indentation(first);
    if (!is_deeper && !text.substr(0, end).ends_with('\\')) break;
    end += 1 + next.size();
  }
  const std::string_view setting = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return setting;
}

// `redact` gives what is to be shown of one setting, which has no comment and no URL's secrets.
std::string redact_settings(std::string_view bytes, std::string (*redact)(const std::string&)) {
  const Result<std::string> text = decode_text(bytes, "", InvalidUtf8::kKeep);
  if (!text) return {};
  std::string kept;
  bool changed = false;
  for (std::string_view rest = *text; !rest.empty();) {
    const std::string setting = replace_all(std::string(take_setting(rest)), "\\\n", "");
    const std::string shown = redact(without_comment(without_url_secrets(setting)));
    changed = changed || shown != setting;
    if (shown == setting || !trim(shown).empty()) kept += shown + "\n";
  }
  return changed ? kept : std::string(bytes);
}

bool has_known_token(std::string_view text) {
  constexpr std::string_view kSigns[] = {"ghp_",        "gho_",   "ghs_",           "ghu_",
                                         "github_pat_", "glpat-", "authorization:", "bearer ",
                                         "token:",      "token=", "password=",      "sshpass",
                                         "private key"};
  return mentions(text, kSigns);
}

// Such a line holds nothing, and is how a brokered token gets used.
bool only_names_a_variable(std::string_view setting) {
  const Halves halves = cut(setting, has_text(setting, "=") ? '=' : ':');
  std::string value(trim(halves.after));
  std::erase_if(value, [](char byte) { return byte == '"' || byte == '\''; });
  const auto is_of_a_name = [](char byte) {
    return is_alphanumeric(byte) || byte == '_' || byte == '?';
  };
  return value.starts_with("${") && value.ends_with('}') &&
         std::all_of(value.begin() + 2, value.end() - 1, is_of_a_name);
}

std::string redact_npm_setting(const std::string& setting) {
  constexpr std::string_view kTokenKeys[] = {"_auth", "npmauth", "password", "token", "secret"};
  const Halves halves = cut(setting, '=');
  if (mentions(halves.before, kTokenKeys) || has_known_token(halves.after)) {
    if (!only_names_a_variable(setting)) return {};
  } else if (setting.find_first_of(":/") == std::string::npos &&
             trim(halves.after).find_first_not_of('=') == std::string::npos &&
             looks_random(trim(halves.before))) {
    return {};
  }
  // Some registries have the token in their path.
  std::string shown = setting;
  const size_t host = setting.find("//");
  if (host == std::string::npos) return shown;
  for (const std::string& segment : split(cut(setting.substr(host + 2), '/').after, '/')) {
    if (looks_random(segment) && !has_text(segment, "${"))
      shown = replace_all(shown, segment, kPlaceholder);
  }
  return shown;
}

std::string redact_git_setting(const std::string& setting) {
  constexpr std::string_view kTokenKeys[] = {"extraheader", "helper",        "pass",    "token",
                                             "secret",      "apikey",        "api-key", "accesskey",
                                             "cookie",      "authorization", "oauth",   "username"};
  // A setting may follow its section's name on one line.
  const size_t quoted = setting.find("\"]");
  const size_t header = !trim(setting).starts_with('[') ? 0
                        : quoted != std::string::npos   ? quoted + 2
                                                        : setting.find(']') + 1;
  const Halves halves = cut(std::string_view(setting).substr(header), '=');
  const bool is_secret =
      mentions(halves.before, kTokenKeys) || has_known_token(halves.after) ||
      equal_ignoring_case(trim(halves.before), "key") ||
      (!halves.found && has_any_of(halves.before, '0', '9') && looks_random(halves.before));
  return is_secret ? setting.substr(0, header) : setting;
}

}  // namespace

std::string redact_dotenv(std::string_view bytes) {
  const Result<std::string> text = decode_text(bytes, "", InvalidUtf8::kKeep);
  if (!text) return {};
  std::string kept;
  bool changed = false;
  for (std::string_view rest = *text; !rest.empty();) {
    const Halves line = cut(rest, '\n');
    const Assignment assignment = find_assignment(line.before);
    if (assignment.key.empty()) {
      changed = changed || !trim(line.before).empty();
      rest = line.after;
      continue;
    }
    rest.remove_prefix(assignment.value_at);
    const Value value = take_value(rest);
    const std::string shown = redact_value(assignment.key, value.text);
    changed = changed || shown != value.text || value.has_more;
    kept += concat(assignment.is_exported ? "export " : "", assignment.key, "=", shown, "\n");
  }
  return changed ? kept : std::string(bytes);
}

std::string redact_npmrc(std::string_view bytes) {
  return redact_settings(bytes, redact_npm_setting);
}

std::string redact_git_config(std::string_view bytes) {
  return redact_settings(bytes, redact_git_setting);
}

}  // namespace redoubt::workspace
