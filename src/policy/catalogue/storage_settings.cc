#include "policy/catalogue/storage_settings.h"

#include "policy/catalogue/paths.h"

namespace redoubt::policy::catalogue {
namespace {

constexpr std::string_view kCannedAclNames = "x-amz-acl x-goog-acl predefined*acl";
// Without dashes, which Google's JSON API leaves out.
constexpr std::string_view kUnsharedAcls =
    "private projectprivate bucketownerread bucketownerfullcontrol";

std::string_view setting_for(const std::string& name, std::string_view value) {
  if (matches_any(kCannedAclNames, name))
    return matches_any(kUnsharedAcls, replace_all(lower_case(trim(value)), "-", "")) ? "" : "acl";
  if (name.starts_with("x-amz-grant-")) return "acl";
  if (name == "x-amz-object-lock-legal-hold") return "legal-hold";
  return matches_any("x-amz-object-lock-* x-goog-object-lock-*", name) ? "retention" : "";
}

void add_setting(Strings& settings, std::string_view name, std::string_view value) {
  const std::string_view setting = setting_for(lower_case(name), value);
  if (!setting.empty() && !contains(settings, setting)) settings.emplace_back(setting);
}

}  // namespace

Strings settings_in_headers(const net::Headers& headers) {
  Strings settings;
  for (const net::Header& header : headers) add_setting(settings, header.name, header.value);
  return settings;
}

Strings settings_of_upload(const HttpRequest& request) {
  Strings settings = request.facts.storage_settings;
  const std::string target = request.target.str();
  for (const net::Parameter& parameter : net::parse_query(cut(target, '?').after))
    add_setting(settings, parameter.name, parameter.value);
  return settings;
}

}  // namespace redoubt::policy::catalogue
