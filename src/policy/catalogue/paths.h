#pragma once

#include "net/host_name.h"

// How the catalogue reads a method and a path before it looks them up.
namespace redoubt::policy::catalogue {

bool is_plain_read(std::string_view method);

// `patterns` are separated by spaces.
bool matches_any(std::string_view patterns, std::string_view text);
bool any_fits(std::string_view patterns, const Strings& paths);
bool all_fit(std::string_view patterns, const Strings& paths);

// In lower case, and without a trailing slash.
std::string loosened(std::string_view path);
// Each loosened, and without ".json": Rails, and so GitHub and GitLab, take "/keys.json" for
// "/keys".
Strings loose_readings(const Strings& readings);

// GitLab names a project by its path, as one segment: /projects/acme%2Fservices%2Fapi/issues. This
// returns the readings of the path with a plain name in that place.
Strings with_project_as_one_segment(const Strings& readings);

bool is_github(const net::HostName& host);
// The paths as api.github.com would have them: without the prefix of GitHub Enterprise or Gitea,
// and with a repository named by two segments and not by its number. Others are left out.
Strings forge_paths(const net::HostName& host, const Strings& paths);

}  // namespace redoubt::policy::catalogue
