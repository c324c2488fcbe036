#include "builder/grants.h"

#include <algorithm>

#include "base/path.h"
#include "base/unicode.h"
#include "image/origin.h"
#include "rootfs/build_step_plan.h"

namespace redoubt::builder {
namespace {

using OriginKind = image::ImageOrigin::Kind;

std::string how_it_came(const std::vector<image::ImageOrigin>& origins) {
  if (origins.empty()) return "has no recorded origin";
  if (origins[0].kind == OriginKind::kPullWithLogin) return "was pulled with your login";
  return origins[0].place.empty() ? "is a snapshot of a sandbox without a project"
                                  : "was made in " + origins[0].place;
}

}  // namespace

bool may_use_login(const Strings& grants, const std::string& repository) {
  return std::ranges::any_of(grants, [&](const std::string& grant) {
    return !grant.empty() && is_within(repository, lower_case(grant));
  });
}

Result<> check_image_use(const image::ImageStore& store, const BuildOptions& options,
                         const std::string& project, const image::Image& image,
                         const std::string& name) {
  const auto is_open = [&](const image::ImageOrigin& origin) {
    if (origin.kind == OriginKind::kPullWithLogin)
      return may_use_login(options.logins, origin.place);
    return origin.kind != OriginKind::kProject || origin.place == project;
  };
  const auto is_this_image = [&](const std::string& granted) {
    const auto found = store.find(granted);
    return found && found->record.digest == image.record.digest;
  };
  const std::vector<image::ImageOrigin> origins = image::origins_of(image);
  if (std::ranges::any_of(origins, is_open) ||
      std::ranges::any_of(options.granted_images, is_this_image))
    return {};
  return fail(ErrorKind::kDenied, concat("the stored image ", name, " ", how_it_came(origins)),
              "if this project may read all that is in it: --use-image " + shell_word(name));
}

Strings policy_inputs(const policy::Policy& policy, const std::string& project) {
  Strings inputs = policy.read;
  // The project is hidden in what is read.
  if (!inputs.empty()) inputs.push_back("project " + project);
  for (const policy::SecretGrant& secret : policy.secrets) {
    inputs.push_back(concat("secret ", secret.variable, " ", join(secret.source.words, " ")));
    for (const policy::HostPattern& host : secret.hosts) inputs.push_back("for " + host.str());
  }
  for (const auto& [from, to] : policy.routes) inputs.push_back(concat(from.str(), " ", to.str()));
  for (const auto& [name, value] : policy.set_variables) inputs.push_back(concat(name, "=", value));
  for (const auto& [path, text] : policy.home_files) {
    if (!rootfs::variable_for_home_file(path).empty()) inputs.push_back(concat(path, " ", text));
  }
  return inputs;
}

}  // namespace redoubt::builder
