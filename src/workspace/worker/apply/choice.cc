#include "workspace/worker/apply/choice.h"

#include <algorithm>

#include "base/path.h"
#include "workspace/host_run_files.h"

namespace redoubt::workspace {
namespace {

bool is_named(const Strings& paths, const Change& change) {
  return !paths.empty() && is_selected(paths, change.name);
}

// An editor, a language server or a dev server runs these as soon as they are saved.
bool waits_in_live_mode(const std::string& path) {
  return !why_noteworthy(path).empty() || !dependency_tree_of(path).empty();
}

class Chooser {
 public:
  Chooser(const Review& review, const ApplyRequest& request, const ApplyContext& context,
          ApplyReport& report)
      : review_(review),
        request_(request),
        context_(context),
        report_(report),
        trust_(request, context.layers, report),
        paths_(with_groups(review, request.paths)),
        overwrite_(with_groups(review, request.overwrite)) {}

  Result<Choice> run() {
    TRY(choose_files());
    keep_groups_whole();
    if (request_.paths.empty()) plan_imports();
    PathSet going;
    for (const auto& [name, file] : going_) going.insert(name);
    for (const Change& change : review_.changes) {
      if (going_.contains(change.name)) {
        choice_.files.push_back(going_[change.name]);
      } else if (change.implied && change.result.is_directory() && has_within(going, change.name)) {
        choice_.files.push_back({&change, change.result});
      }
    }
    return std::move(choice_);
  }

 private:
  bool is_live() const { return !request_.live_run.empty(); }

  // Nothing where it stays.
  Result<std::optional<ChosenFile>> decide(const Change& change) {
    if (!trust_.admits(change) || (is_live() && waits_in_live_mode(change.path)))
      return std::nullopt;
    if (change.conflict.empty()) return ChosenFile{&change, change.result};
    if (is_named(overwrite_, change)) return ChosenFile{&change, change.own};
    if (const auto text = request_.resolved.find(change.name); text != request_.resolved.end())
      return ChosenFile{&change,
                        TRY(change.layer->keep_in_scratch(text->second, change.host.entry.mode))};
    if (change.marked.exists() && is_named(request_.markers, change))
      return ChosenFile{&change, change.marked, true};
    report_conflict(change, change.conflict, report_);
    return std::nullopt;
  }

  Result<> choose_files() {
    std::string blocked;  // a directory that cannot be made, and so neither can what is in it
    for (const Change& change : review_.changes) {
      const bool needs_room = change.result.is_directory() && !change.host.is_directory();
      const auto leads_to = [&](const std::string& path) { return is_within(path, change.name); };
      if (!is_selected(paths_, change.name) &&
          !(needs_room && std::ranges::any_of(paths_, leads_to)))
        continue;
      // A new directory is made only for the sake of what goes into it.
      if (change.implied && needs_room && change.conflict.empty()) continue;
      const bool is_blocked = (!blocked.empty() && is_within(change.name, blocked)) ||
                              (change.is_on_other_branch && paths_.empty());
      if (auto file = is_blocked ? std::nullopt : TRY(decide(change))) {
        going_.emplace(change.name, std::move(*file));
        continue;
      }
      choice_.staying.insert(change.name);
      if (!is_blocked && needs_room && change.host.exists()) blocked = change.name;
    }
    // A file cannot take the place of a directory that keeps something.
    for (const Change& change : review_.changes) {
      if (!change.host.is_directory() || change.result.is_directory() || !change.result.exists() ||
          !going_.contains(change.name) || is_emptied(change, change.path)) {
        continue;
      }
      hold_back(change);
      report_conflict(change, "a directory with files that stay is in its place", report_);
    }
    return {};
  }

  bool is_emptied(const Change& top, const std::string& directory) const {
    return std::ranges::all_of(
        DiskTree(top.layer->host()).names_in(directory), [&](const std::string& name) {
          const std::string path = join_path(directory, name);
          return going_.contains(join_path(top.name, relative_path(path, top.path))) &&
                 is_emptied(top, path);
        });
  }

  void hold_back(const Change& change) {
    going_.erase(change.name);
    choice_.staying.insert(change.name);
  }

  void keep_groups_whole() {
    PathSet broken;
    for (const Change& change : review_.changes) {
      if (!change.group.empty() && choice_.staying.contains(change.name))
        broken.insert(change.group);
    }
    for (const Change& change : review_.changes) {
      if (broken.contains(change.group)) hold_back(change);
    }
  }

  Strings missing_files(const Repository& repository) const {
    Strings missing;
    for (const std::string& path : repository.commit_paths) {
      if (choice_.staying.contains(path) || (is_live() && !dependency_tree_of(path).empty()))
        missing.push_back(path);
    }
    return missing;
  }

  // A commit that points into a submodule lands only with the commit that it points at.
  void plan_imports() {
    std::multimap<size_t, const Repository*, std::greater<>> by_depth;
    for (const Repository& repository : review_.repositories)
      by_depth.emplace(repository.work_tree.size(), &repository);
    ImportTerms terms{.project = review_.project->host().path(),
                      .sandbox = context_.record.sandbox,
                      .is_trusted = [this](const std::string& path) { return trust_.covers(path); },
                      .rewrites = request_.rewrites,
                      .is_live = is_live()};
    for (const auto& [depth, repository] : by_depth) {
      if (!repository->problem.empty()) {
        report_.failures.push_back(
            {repository->on_host(), "its commits cannot be brought back: " + repository->problem});
        continue;
      }
      terms.missing_files = missing_files(*repository);
      ImportPlan plan = plan_import(*repository, context_.git, terms);
      terms.landing.merge(plan.landing);
      for (const std::string& path : plan.paths_to_trust) trust_.ask_for(path);
      if (!plan.files_wait.empty()) hold_back_files(*repository, plan);
      choice_.imports.push_back({repository, std::move(plan)});
    }
  }

  void hold_back_files(const Repository& repository, ImportPlan& plan) {
    size_t count = 0;
    for (const Change& change : review_.changes) {
      if (review_.repository_of(change) != &repository) continue;
      if (!change.implied && (going_.contains(change.name) || change.is_on_other_branch)) ++count;
      hold_back(change);
    }
    // Where the branch lands, what is then left of them is only known afterwards.
    if (count > 0 && !plan.lands_apart)
      plan.waiting.push_back(concat(counted(count, "file"), " not applied: ", plan.files_wait));
  }

  const Review& review_;
  const ApplyRequest& request_;
  const ApplyContext& context_;
  ApplyReport& report_;
  Trust trust_;
  Strings paths_;
  Strings overwrite_;
  std::map<std::string, ChosenFile> going_;
  Choice choice_;
};

}  // namespace

bool Trust::is_hidden(const std::string& name) const {
  if (!name.starts_with('/')) return layers_[0]->is_or_was_hidden(name);
  const Layer& outside = *layers_.back();
  return outside.is_or_was_hidden(relative_path(name, outside.host().path()));
}

bool Trust::covers(const std::string& name) const {
  if (request_.declined.contains(name)) return false;
  // Trusting a directory does not reach a hidden file: that has to be named.
  if (is_hidden(name)) return contains(request_.trusted, name);
  return !request_.trusted.empty() && is_selected(request_.trusted, name);
}

bool Trust::ask_for(const std::string& name) {
  if (!asked_.insert(name).second) return false;
  (is_hidden(name) ? report_.hidden_paths_to_trust : report_.paths_to_trust).push_back(name);
  return true;
}

bool Trust::admits(const Change& change) {
  const std::string& name = change.ignored_with.empty() ? change.name : change.ignored_with;
  const bool is_declined =
      request_.declined.contains(name) || request_.declined.contains(change.name);
  if (change.hold.empty() || (!is_declined && covers(change.name))) return !is_declined;
  if (!change.implied && ask_for(name)) report_.held.push_back({name, change.hold});
  return false;
}

void report_conflict(const Change& change, std::string reason, ApplyReport& report) {
  const auto is_there = [](const Version& version) {
    return version.exists() && version.has_content();
  };
  if (is_there(change.base)) reason += "; both began from " + change.base.location();
  if (is_there(change.own)) reason += "; the sandbox's is " + change.own.location();
  report.has_conflicting_lines = report.has_conflicting_lines || change.marked.exists();
  report.conflicts.push_back({change.name, std::move(reason)});
}

Result<Choice> choose(const Review& review, const ApplyRequest& request,
                      const ApplyContext& context, ApplyReport& report) {
  return Chooser(review, request, context, report).run();
}

}  // namespace redoubt::workspace
