#include "workspace/worker/apply/apply.h"

#include <algorithm>

#include "workspace/worker/apply/file_applier.h"
#include "workspace/worker/apply/to_branch.h"
#include "workspace/worker/git/signing.h"
#include "workspace/worker/git/trees.h"
#include "workspace/worker/review/digest.h"

namespace redoubt::workspace {
namespace {

void append_to(Strings& list, Strings more) {
  std::ranges::move(more, std::back_inserter(list));
}

class Applier {
 public:
  Applier(const Review& review, const ApplyRequest& request, const ApplyContext& context)
      : review_(review),
        request_(request),
        context_(context),
        log_(context.history, context.layers[0]->store(), context.record) {}

  // Order matters: nothing can fail for want of a key or an object once a file has been replaced,
  // and the baseline moves only past what is on the disk.
  Result<ApplyReport> run() {
    choice_ = TRY(request_.branch.empty()
                      ? choose(review_, request_, context_, report_)
                      : choose_branch(review_, request_, context_, for_branch_, report_));
    for (ChosenImport& import : choice_.imports) TRY(prepare_commits(import));
    TRY(announce());
    const AppliedFiles files = TRY(apply_files(choice_, log_, report_));
    took_a_step_ = files.took_a_step;
    for (ChosenImport& import : choice_.imports) {
      if (const auto moved = files.is_out_of_space ? fail("the disk is full") : move_refs(import);
          !moved) {
        report_.failures.push_back({import.repository->on_host(), moved.error().message});
        import.plan = {};
      }
    }
    const auto recorded = move_baselines(files);
    if (!recorded) {
      const bool is_full = recorded.error().errno_value == ENOSPC;
      report_.failures.push_back(
          {context_.record.sandbox,
           recorded.error().message +
               (is_full ? "; free some space, and apply again to finish" : "")});
    }
    if (recorded && !files.is_out_of_space) report_.id = TRY(log_.finish(took_a_step_));
    return std::move(report_);
  }

 private:
  Result<> prepare_commits(ChosenImport& import) {
    const Repository& repository = *import.repository;
    std::vector<GitStep>& steps = import.plan.steps;
    TRY(located(store_objects(repository, steps, context_.git), "nothing was applied"));
    Baseline& baseline = repository.layer->baseline();
    const auto before = baseline.landed;
    // A commit of the project's may point at a submodule's, whose id therefore has to stay.
    if (request_.signs && repository.work_tree.empty()) {
      std::map<std::string, std::string> signed_as;
      for (const auto& [commit, other] : baseline.landed) {
        if (commit.starts_with(kSignedMark))
          signed_as.emplace(commit.substr(kSignedMark.size()), other);
      }
      TRY(sign_commits(repository, steps, context_.git, signed_as));
      for (const auto& [commit, other] : signed_as)
        baseline.landed[concat(kSignedMark, commit)] = other;
    }
    for (const GitStep& step : steps) {
      const RefUpdate* update = repository.update_of(step.name);
      if (update != nullptr && step.to != update->ours) baseline.landed[update->ours] = step.to;
      if (update != nullptr && !request_.branch.empty()) baseline.landed[step.name] = step.to;
    }
    // The next apply must know these for the sandbox's own, should this one be cut short.
    return baseline.landed == before || !repository.shared_commit.empty() ? Result<>()
                                                                          : baseline.save();
  }

  Result<> announce() const {
    Announcement what;
    for (const ChosenFile& chosen : choice_.files) {
      if (chosen.change->implied) continue;
      what.files.push_back({chosen.change->name, std::string(chosen.change->kind())});
      if (chosen.content.is_file() || chosen.content.is_link()) {
        const std::string fingerprint = TRY(chosen.content.fingerprint());
        what.files.back().sha256 = fingerprint.substr(fingerprint.rfind(' ') + 1);
      }
    }
    for (const ChosenImport& import : choice_.imports) {
      for (const GitStep& step : import.plan.steps) {
        if (step.name != "index") what.refs.emplace_back(step.name, step.to);
      }
    }
    if (what.files.empty() && what.refs.empty()) return {};
    what.digest = digest_of(review_, {});
    return context_.announce(what);
  }

  Result<> move_refs(ChosenImport& import) {
    const Repository& repository = *import.repository;
    ImportPlan& plan = import.plan;
    const bool moves_work_tree = std::ranges::count(plan.steps, "index", &GitStep::name) > 0;
    for (const std::string& path : repository.commit_paths) {
      if (moves_work_tree && choice_.staying.contains(path))
        return fail(concat("its commits wait for ", path, "; apply again to finish"));
    }
    for (const GitStep& step : plan.steps) {
      if (!step.is_redoubts_own()) TRY(log_.note(step));
    }
    TRY(log_.flush());
    for (const GitStep& step : plan.steps) {
      TRY(perform(step, context_.git));
      took_a_step_ = took_a_step_ || !step.is_redoubts_own();
    }
    append_to(report_.notes, std::move(plan.landed));
    append_to(report_.waiting, std::move(plan.waiting));
    append_to(report_.branches_to_rewrite, std::move(plan.branches_to_rewrite));
    for (const std::string& what : repository.left_behind)
      report_.notes.push_back("not applied: " + what);
    return {};
  }

  Result<> move_base(const Change& change, bool is_logged) {
    Baseline& baseline = change.layer->baseline();
    const std::string& path = change.path_in_sandbox();
    if (is_logged) {
      const bool host_had_it = !change.is_merged && change.conflict.empty();
      TRY(log_.note(
          {.is_git_directory = change.layer->is_git_directory(),
           .name = path,
           .before = TRY(change.base.fingerprint()),
           .after = TRY(change.own.fingerprint())},
          host_had_it || change.base.entry.size > kMaxMergeSize ? nullptr : &change.base));
    }
    baseline.written_blind.erase(path);
    baseline.discarded.erase(path);
    return baseline.set(path, change.own, change.ignored_with.empty());
  }

  // The files of a branch that has landed apart from the work tree are applied, in their commits.
  Result<> adopt_branch(const Repository& repository, bool is_logged) {
    Layer& project = *context_.layers[0];
    if (repository.objects == nullptr) return {};
    TRY(adopt_commit(project, repository, repository.base.commit(), repository.ours.commit()));
    for (const Change& change : review_.changes) {
      const Version now =
          change.layer == &project ? project.baseline().at(change.path) : change.base;
      if (is_logged && !same_version(now, change.base))
        TRY(log_.note({.name = change.path,
                       .before = TRY(change.base.fingerprint()),
                       .after = TRY(now.fingerprint())}));
    }
    return {};
  }

  Result<> move_baselines(const AppliedFiles& files) {
    if (!request_.branch.empty()) return {};
    const bool is_logged = took_a_step_ || log_.is_resumed();
    for (const ChosenFile* file : files.done) TRY(move_base(*file->change, is_logged));
    for (const Change& change : review_.settled) {
      if (!change.is_on_other_branch) TRY(move_base(change, is_logged));
    }
    for (const auto& [repository, plan] : choice_.imports) {
      if (plan.lands_apart) TRY(adopt_branch(*repository, is_logged));
      for (const auto& [ref, value] : plan.new_bases) {
        const std::string before = repository->base.value_of(ref);
        if (before == value) continue;
        if (is_logged)
          TRY(log_.note(
              {repository->layer->is_git_directory(), repository->own, true, ref, before, value}));
        repository->layer->baseline().refs[repository->own][ref] = value;
      }
    }
    TRY(log_.flush());
    for (const auto& layer : context_.layers) TRY(layer->baseline().save());
    return {};
  }

  static constexpr std::string_view kSignedMark = "signed ";

  const Review& review_;
  const ApplyRequest& request_;
  const ApplyContext& context_;
  UndoLog log_;
  Repository for_branch_;
  Choice choice_;
  bool took_a_step_ = false;
  ApplyReport report_;
};

}  // namespace

Result<ApplyReport> apply_review(const Review& review, const ApplyRequest& request,
                                 const ApplyContext& context) {
  if (!request.expected_digest.empty())
    TRY(check_digest(review, request.expected_digest, request.paths, request.declined));
  ApplyReport report = TRY(Applier(review, request, context).run());
  for (const LeftOut& entry : review.left_out) {
    if (!is_selected(request.paths, entry.path)) continue;
    if (entry.may_be_work) {
      report.failures.push_back({entry.path, entry.reason});
    } else {
      report.notes.push_back(concat(entry.path, " is left out: ", entry.reason));
    }
  }
  return report;
}

}  // namespace redoubt::workspace
