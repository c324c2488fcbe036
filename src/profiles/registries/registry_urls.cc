#include "profiles/registries/registry_urls.h"

#include "base/path.h"
#include "net/request_target.h"
#include "profiles/endpoint.h"

namespace redoubt::profiles {
namespace {

constexpr std::string_view kNpmAudits[] = {"/-/npm/v1/security/advisories/bulk",
                                           "/-/npm/v1/security/audits",
                                           "/-/npm/v1/security/audits/quick"};

// Only stores that serve nothing but a registry's signed URLs. A cloud's general storage hosts are
// left out, since anybody can have a bucket there.
constexpr std::pair<std::string_view, std::string_view> kBlobStores[] = {
    {"npm.pkg.github.com", "pkg-npm.githubusercontent.com"},
    {"maven.pkg.github.com", "github-registry-files.githubusercontent.com"}};

// An index's files lie beside it, as /repository/NAME/packages does beside /repository/NAME/simple.
std::string registry_root(RegistryKind kind, const std::string& prefix) {
  const std::string last = base_name(prefix);
  const bool is_index =
      (kind == RegistryKind::kPython && (last == "simple" || last == "+simple")) ||
      (kind == RegistryKind::kCargo && last == "index");
  return is_index ? prefix.substr(0, prefix.size() - last.size() - 1) : prefix;
}

Strings read_paths(RegistryKind kind, const policy::ServiceEndpoint& registry) {
  const std::string root = registry_root(kind, registry.prefix);
  const std::string& host = registry.server.host;
  // A GitLab token can read the whole API, so one for a whole GitLab gets its packages alone.
  const bool is_gitlab = host == "gitlab.com" || root.starts_with("/api/v4") ||
                         (host.starts_with("gitlab.") && root.empty());
  if (kind == RegistryKind::kNpm && is_gitlab && !has_text(root, "/packages/npm")) {
    return {"/api/v4/packages/npm/**", "/api/v4/groups/*/-/packages/npm/**",
            "/api/v4/projects/*/packages/npm/**"};
  }
  Strings paths = {root + "/**"};
  // A server may decode the slash in GitLab's "group%2Fproject".
  if (const std::string decoded = replace_all(root, "%2F", "/"); decoded != root)
    paths.push_back(decoded + "/**");
  // GitLab serves a tarball from its project, whichever registry lists it.
  if (const size_t at = root.find("/api/v4/");
      at != std::string::npos && root.ends_with("/packages/npm")) {
    paths.push_back(root.substr(0, at) + "/api/v4/projects/*/packages/npm/**");
  }
  // Azure Artifacts names the project and the feed by their ids in a file's URL.
  if (kind == RegistryKind::kPython && has_text(root, "/_packaging/")) {
    const std::string owner = host == "pkgs.dev.azure.com" ? "/" + split(root, '/').at(0) : "";
    paths.push_back(owner + "/_packaging/*/pypi/download/**");
    paths.push_back(owner + "/*/_packaging/*/pypi/download/**");
  }
  if (host == "npm.pkg.github.com" && !root.empty()) paths.emplace_back("/download/**");
  return paths;
}

}  // namespace

UrlWithLogin split_login(std::string_view url) {
  const size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return {.url = std::string(url)};
  const size_t start = scheme_end + 3;
  const size_t at = cut(url.substr(start), '/').before.rfind('@');
  if (at == std::string_view::npos) return {.url = std::string(url)};
  const Halves login = cut(url.substr(start, at), ':');
  return {concat(url.substr(0, start), url.substr(start + at + 1)),
          net::decode_escapes(login.before), net::decode_escapes(login.after)};
}

bool is_web_url(std::string_view url) {
  const std::string lower = lower_case(url);
  return lower.starts_with("https://") || lower.starts_with("http://");
}

std::vector<policy::NetworkRule> registry_reads(RegistryKind kind,
                                                const policy::ServiceEndpoint& registry) {
  // Not exclusive: other requests to a host that serves more than this registry can still be
  // approved.
  policy::NetworkRule rule{.host = host_pattern_of(registry),
                           .ports = {registry.server.port},
                           .methods = {"GET", "HEAD"},
                           .paths = read_paths(kind, registry),
                           .origin = concat("profile ", registry.profile, ": ", registry.named_by)};
  rule.is_exclusive = rule.paths[0] == "/**";
  std::vector<policy::NetworkRule> rules = {rule};
  if (kind != RegistryKind::kNpm) return rules;
  const Strings roots = std::exchange(rule.paths, {});
  for (const std::string& root : roots) {
    for (const std::string_view audit : kNpmAudits)
      rule.paths.push_back(replace_all(root, "/**", audit));
  }
  rule.methods = {"POST"};
  rules.push_back(std::move(rule));
  return rules;
}

std::vector<policy::NetworkRule> blob_store_reads(const policy::ServiceEndpoint& registry) {
  constexpr uint16_t kTlsPort = 443;
  std::vector<policy::NetworkRule> rules;
  for (const auto& [host, store] : kBlobStores) {
    if (host != registry.server.host) continue;
    rules.push_back({.host = policy::HostPattern(net::HostName::parse(store).value()),
                     .ports = {kTlsPort},
                     .methods = {"GET", "HEAD"},
                     .origin = concat("profile ", registry.profile, ": ", registry.named_by)});
  }
  return rules;
}

}  // namespace redoubt::profiles
