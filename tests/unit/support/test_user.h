#pragma once

#include "policy/decision.h"
#include "store/host.h"
#include "support/temporary_directory.h"

namespace redoubt {

// A made-up user, who has an empty home directory and works in the project ~/project.
class TestUser {
 public:
  TestUser();

  // A relative path is in the project, and "~/" is the home directory. Returns the absolute path.
  std::string write(const std::string& path, std::string_view bytes, mode_t mode = 0600) const;
  // Writes ~/policy.toml, and returns the flags that name it.
  policy::PolicyFlags policy_file(std::string_view text) const;
  void set_ceiling(std::string_view text) const { write(ceiling_path(), text); }
  std::string ceiling_path() const { return top_.path_of("ceiling.toml"); }

  // As a run loads it, but under this user's ceiling and not the machine's.
  Result<policy::Policy> load_policy(const policy::PolicyFlags& flags) const;
  // `request` is "METHOD URL", and `refs` are those that it pushes.
  policy::Action verdict(std::string_view request, const policy::PolicyFlags& flags = {},
                         const Strings& refs = {}) const;

  store::Host host;

 private:
  TemporaryDirectory top_;
};

}  // namespace redoubt
