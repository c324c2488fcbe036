#pragma once

#include "policy/rule_edits.h"
#include "store/host.h"

namespace redoubt::supervisor {

// The policy of a running sandbox: what its files and flags granted, and the edits since. Only what
// is decided anew for each action can change; the rest took effect at the start.
class RunningPolicy {
 public:
  // Reads the files and flags of the start again.
  using Reload = std::function<Result<policy::LoadedPolicy>()>;

  // `current` is changed in place, and must outlive this.
  RunningPolicy(const store::Host& host, std::string project, const policy::PolicyFlags& flags,
                policy::Policy& current, Reload reload)
      : host_(host),
        project_(std::move(project)),
        flags_(flags),
        current_(current),
        reload_(std::move(reload)) {}

  struct Proposal {
    policy::Policy base;  // without the edits
    std::vector<policy::RuleEdit> edits;
    policy::Policy policy;
    Strings needs_restart;
    Strings notices;
  };
  // Changes nothing. The ceiling is always read again, and with `reload` every file, with trust
  // checked as at a start.
  Result<Proposal> propose(const std::vector<policy::RuleEdit>& edits, bool reload) const;
  void adopt(Proposal proposal);
  // For a fork: takes the edits of its original as they are.
  Result<> inherit(const std::vector<policy::RuleEdit>& edits);

  const policy::Policy& current() const { return current_; }
  const std::vector<policy::RuleEdit>& edits() const { return edits_; }

 private:
  Result<> reread(Proposal& proposal) const;

  const store::Host& host_;
  std::string project_;
  const policy::PolicyFlags& flags_;
  policy::Policy& current_;
  Reload reload_;
  std::optional<policy::Policy> base_;  // from the first change on
  std::vector<policy::RuleEdit> edits_;
};

}  // namespace redoubt::supervisor
