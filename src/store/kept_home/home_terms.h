#pragma once

#include "base/directory.h"
#include "store/kept_home/home_listing.h"

namespace redoubt::store {

// How one sandbox uses a kept home. It is stored with the sandbox, since `apply`, `discard` and the
// recovery of a killed run have no policy.
struct HomeTerms {
  std::string key;
  std::string project;
  KeptSelection selection;
  Strings shown_caches;  // those that it has been given since its work was last accepted

  static Result<HomeTerms> load(const Directory& directory);
  Result<> save(const Directory& directory) const;
};

// The policy's paths and those of the sandbox's earlier runs, within the ceiling, and without the
// `program_directories` and the settings that the policy writes. What is left out is in `notices`.
KeptSelection select_kept_paths(const policy::Policy& policy,
                                const std::vector<policy::KeptPath>& earlier,
                                const Strings& program_directories, Strings& notices);

}  // namespace redoubt::store
