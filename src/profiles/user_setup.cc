#include "profiles/user_setup.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/file.h"
#include "base/path.h"
#include "rootfs/layout.h"
#include "secrets/fields.h"

namespace redoubt::profiles {
namespace {

// ~/.claude.json grows with use.
constexpr size_t kMaxUserSettingsSize = 64 * kMiB;
constexpr std::string_view kEndpointWords[] = {"base_url",       "baseurl",      "claude_code_use_",
                                               "model_provider", "\"provider\"", "vertex"};

bool may_name_endpoint(std::string_view text) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(kEndpointWords,
                             [&](std::string_view word) { return has_text(lower, word); });
}

Result<std::string> read_users_text(const UserSetup& user, const std::string& path) {
  if (!is_regular_file(path)) return std::string();
  const std::string bytes = TRY(
      or_fix(read_file(path, kMaxUserSettingsSize), "make it readable: it may name your endpoint"));
  std::string text = TRY(decode_text(bytes, path, InvalidUtf8::kKeep));
  if (!user.is_projects(path)) return text;
  if (!may_name_endpoint(text)) return std::string();
  return fail(concat(user.shown(path), " lies in the project, and a project cannot choose where ",
                     "your key goes"),
              "keep your settings outside the project, or name the endpoint in a variable alone");
}

// Stands for "${" until the text is formatted, and then becomes an escape of it.
constexpr std::string_view kDollarMark = "\x01{";

void mark_dollars(JsonValue& setting) {
  setting.replace_text(replace_all(setting.text(), "${", kDollarMark));
  for (JsonValue& item : setting.mutable_items()) mark_dollars(item);
}

}  // namespace

UserValue UserSetup::variable(const Strings& names) const {
  for (const std::string& name : names) {
    const std::string value(trim(redoubt::variable(host.environment, name)));
    if (!value.empty()) return {value, "$" + name};
  }
  return {};
}

Result<UserSettings> UserSetup::read_settings(const std::string& path,
                                              const rootfs::SettingsFilter& keeps) const {
  const std::string text = TRY(read_users_text(*this, path));
  if (trim(text).empty()) return UserSettings{path};
  Result<JsonValue> settings = rootfs::parse_settings(path, text, keeps);
  if (!settings && may_name_endpoint(text)) {
    TRY(decode_text(text, path));
    return fail(shown(path) + " cannot be parsed, and may name the endpoint that your key is for",
                "correct its syntax");
  }
  return UserSettings{path, std::move(settings).value_or(JsonValue())};
}

Result<UserValue> UserSetup::read_dotenv(const std::string& path, const std::string& name) const {
  return UserValue{
      TRY(located(secrets::read_field(TRY(read_users_text(*this, path)), name), shown(path))),
      concat(name, " in ", shown(path))};
}

bool UserSetup::is_projects(const std::string& path) const {
  return !project.empty() &&
         (is_within(path, project) ||
          (file_status(path) && rootfs::Layout().follow(path, project).empty()));
}

std::string UserSetup::shown(const std::string& path) const {
  return is_within(path, host.home) ? join_path("~", relative_path(path, host.home)) : path;
}

void UserSetup::notice(std::string line) const {
  if (!contains(context.notices, line)) context.notices.push_back(std::move(line));
}

bool is_switched_on(std::string_view value) {
  return contains(Strings{"1", "true", "yes", "on"}, lower_case(trim(value)));
}

void drop_secrets_in_unused_directory(policy::Policy& profile, const std::string& usual,
                                      const std::string& chosen) {
  if (chosen == usual) return;
  std::erase_if(profile.secrets, [&](const policy::SecretGrant& secret) {
    return secret.source.kind == policy::SecretSource::Kind::kFile &&
           parent_path(secret.source.words[0]) == usual;
  });
}

Result<> add_to_home_file(policy::Policy& profile, const std::string& path,
                          const JsonValue& settings) {
  std::string& text = profile.home_files[path];
  JsonValue whole = text.empty() ? JsonValue() : TRY(rootfs::parse_settings(path, text));
  JsonValue marked = settings;
  mark_dollars(marked);
  rootfs::merge_settings(whole, marked);
  text = replace_all(rootfs::format_settings(path, whole), "\\u0001{", "\\u0024{");
  return {};
}

}  // namespace redoubt::profiles
