#include "profiles/registries/netrc.h"
#include "secrets/fields.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kGoSettings = ".config/go/env";
// Without these, the names of private modules would go to the public proxy.
constexpr const char* kGoPrivacyKeys[] = {"GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB"};

// GOPROXY's entries are separated by "," or "|", which say when the next one is tried.
std::string go_proxies_inside(Registries& registries, std::string_view list,
                              const policy::SecretSource& source, const UserFile& netrc) {
  std::string inside;
  while (!list.empty()) {
    const size_t end = std::min(list.find_first_of(",|"), list.size());
    std::string entry(trim(list.substr(0, end)));
    if (has_text(entry, ".") && !has_text(entry, "://") && !entry.starts_with('/'))
      entry.insert(0, "https://");
    if (is_web_url(entry) && !(entry + "/").starts_with("https://proxy.golang.org/"))
      entry = registries.add(entry, source, netrc_login(netrc, entry)).url_with_login();
    inside += concat(entry, list.substr(end, 1));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return inside;
}

}  // namespace

Result<> fit_go_registries(Registries& registries) {
  if (registries.is_written_by_policy(kGoSettings)) return {};
  const store::Host& host = registries.user().host;
  const UserFile file = TRY(registries.read(registries.path_from(
      "GOENV", host.directory_from("XDG_CONFIG_HOME", ".config") + "/go/env")));
  const auto value_of = [&](const std::string& key) {
    const std::string value = registries.variable(key);
    return value.empty() ? secrets::read_field(file.text, key).value_or("") : value;
  };
  std::string text;
  for (const char* key : kGoPrivacyKeys) {
    if (!value_of(key).empty()) text += concat(key, "=", value_of(key), "\n");
  }
  if (const std::string proxies = value_of("GOPROXY"); !proxies.empty()) {
    const policy::SecretSource source = registries.variable("GOPROXY").empty()
                                            ? file_source(file.path, "GOPROXY")
                                            : variable_source("GOPROXY");
    text += concat(
        "GOPROXY=", go_proxies_inside(registries, proxies, source, TRY(read_netrc(registries))),
        "\n");
  }
  if (!text.empty()) registries.profile().home_files[kGoSettings] = text;
  return {};
}

}  // namespace redoubt::profiles
