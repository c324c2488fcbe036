#include "workspace/hiding/file_role.h"

#include <algorithm>

#include "base/text.h"
#include "workspace/hiding/secret_words.h"

namespace redoubt::workspace {
namespace {

constexpr std::string_view kSettingsFormats =
    "ini cfg cnf conf config properties tfvars ovpn pubxml publishsettings xcconfig secrets "
    "secret credentials creds dsn udl nmconnection local";
constexpr std::string_view kDataFormats =
    "json jsonc json5 yaml yml toml xml plist hcl tf edn neon sh bash zsh fish ps1 bat cmd http "
    "rest service";
constexpr std::string_view kSourceFormats =
    "py rb php js mjs cjs ts jsx tsx go rs java kt kts gradle groovy scala cs c h cc cpp hpp swift "
    "m dart lua ex exs pl pm r vue svelte";
constexpr std::string_view kBackupEndings = "bak backup old orig save copy";

constexpr std::string_view kSecretsNames =
    "secret secrets credential credentials creds password passwords apikey apikeys "
    "accesskeys rootkey";
constexpr std::string_view kSettingsNames =
    "config configuration conf settings appsettings application database db local env environment "
    "prod production staging dev development mcp auth tfvars values vars parameters profiles "
    "override keys";
// A program of such a name is settings. With other words beside them, it is about settings.
constexpr std::string_view kSourceSettingsWords =
    "config configuration settings local localsettings wp env secret secrets credentials creds "
    "keys api prod production staging dev development inc db database arduino private my";
constexpr std::string_view kSampleNames =
    "example examples sample samples template tmpl tpl dist schema openapi swagger messages "
    "strings mock mocks fixture fixtures";
constexpr std::string_view kSampleDirectories =
    "test tests __tests__ spec specs testdata fixtures __fixtures__ __mocks__ __snapshots__ "
    "example examples samples locale locales i18n l10n lang translations";
constexpr std::string_view kTestNames = "test tests spec conftest";

bool any_listed(std::string_view list, const Strings& words) {
  return std::ranges::any_of(words, [&](const auto& word) { return is_listed(list, word); });
}

FileRole role_of_source(const Strings& words, bool among_samples) {
  if (among_samples || any_listed(kTestNames, words)) return FileRole::kSample;
  const auto is_settings = [](const auto& word) { return is_listed(kSourceSettingsWords, word); };
  return std::ranges::all_of(words, is_settings) ? FileRole::kData : FileRole::kText;
}

}  // namespace

FileTraits traits_of_file(std::string_view path) {
  using enum FileRole;
  const size_t start = path.rfind('/') + 1;
  std::string_view name = path.substr(start);
  if (name.ends_with('~')) name.remove_suffix(1);
  std::string format;
  while (format.empty() || is_listed(kBackupEndings, format)) {
    const size_t dot = name.rfind('.');
    format.clear();
    if (dot == std::string_view::npos || dot == 0) break;
    format = lower_case(name.substr(dot + 1));
    name = name.substr(0, dot);
  }
  const Strings words = words_of_name(name);
  const Strings directories = split(lower_case(path.substr(0, start)), '/');
  const bool among_samples = any_listed(kSampleDirectories, directories);
  if (is_listed(kSampleNames, format) || any_listed(kSampleNames, words)) return {.role = kSample};
  if (is_listed(kSourceFormats, format))
    return {.role = role_of_source(words, among_samples), .is_source = true};

  const bool is_dot_file = format.empty() && name.starts_with('.');
  const bool is_settings = is_dot_file || is_listed(kSettingsFormats, format);
  const bool is_data = is_listed(kDataFormats, format);
  const bool is_note = format.empty() || is_listed("txt csv token", format);
  const bool named_secrets =
      (!words.empty() && is_listed(kSecretsNames, words.back())) ||
      (!words.empty() && is_listed("secrets credentials", words.front())) ||
      is_listed("secret secrets credentials creds token", format) ||
      (!directories.empty() && is_listed("secrets .secrets", directories.back()));
  FileTraits traits{.has_bare_assignments = is_dot_file || is_listed("conf cfg", format)};
  traits.may_be_one_value = !among_samples && (is_note || is_settings) &&
                            (named_secrets || classify_name(name) >= SecretName::kToken);
  if (named_secrets && (is_settings || is_data || is_note)) {
    traits.role = among_samples ? kData : kSecrets;
  } else if (is_settings || (is_data && any_listed(kSettingsNames, words))) {
    traits.role = among_samples ? kData : kSettings;
  } else if (among_samples) {
    traits.role = kSample;
  } else if (traits.may_be_one_value || (is_data && !any_listed("lock shrinkwrap", words)) ||
             (format.empty() && any_listed(kSettingsNames, words))) {
    traits.role = kData;
  }
  return traits;
}

}  // namespace redoubt::workspace
