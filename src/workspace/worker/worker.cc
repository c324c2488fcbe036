// The workspace worker is the only process that parses what a sandbox wrote in its workspace. It
// does one job for a Workspace, confined to that project and that sandbox, and is then killed.
#include "workspace/worker/worker.h"

#include <unistd.h>

#include "confine/worker.h"
#include "workspace/worker/confinement.h"
#include "workspace/worker/history/undo.h"
#include "workspace/worker/operations.h"
#include "workspace/worker/review/directory_review.h"
#include "workspace/worker/review/views.h"

namespace redoubt::workspace {
namespace {

class JobRunner {
 public:
  JobRunner(Parent& parent, protocol::Setup setup, Directory state)
      : parent_(parent),
        setup_(std::move(setup)),
        state_(std::move(state)),
        git_(current_environment(), setup_.spec.roots.empty() ? "" : setup_.spec.roots[0].host,
             &parent),
        view_(Fd(protocol::kViewFd), "/"),
        layers_({setup_.spec, state_, git_, parent, setup_.is_running,
                 setup_.has_view ? &view_ : nullptr}) {}

  // Gives the frame of the outcome.
  template <typename... Jobs>
  Result<ipc::Frame> run_one_of(const ipc::Frame& job) {
    Result<ipc::Frame> outcome = fail("the workspace worker has no such job");
    (
        [&] {
          if (job.type == Jobs::kType) outcome = run<Jobs>(job);
        }(),
        ...);
    return outcome;
  }

 private:
  template <typename Job>
  Result<ipc::Frame> run(const ipc::Frame& frame) {
    const Job job = TRY(ipc::decode<Job>(frame));
    JobNeeds needs{.writes = Job::kWrites, .view = setup_.has_view ? &view_ : nullptr};
    if constexpr (requires { job.ids; }) needs.applies = job.ids;
    if constexpr (std::is_same_v<Job, protocol::DiffDirectory>) needs.directory = &job;
    TRY(confine_to_workspace(setup_, state_, git_, needs));
    return protocol::LongChannel::frame_of(protocol::Outcome<Job>{TRY(perform(job))});
  }

  Result<Review> full_review(const Strings& elsewhere = {}, bool keeps_for_elsewhere = false) {
    if (setup_.spec.roots.empty() || !is_prepared(setup_.spec.roots[0])) return Review();
    Review review = TRY(layers_.review(ReviewDepth::kFull));
    review.elsewhere = elsewhere;
    review.keeps_for_elsewhere = keeps_for_elsewhere;
    return review;
  }

  Result<ChangeSummary> perform(const protocol::Summarise& /*job*/) {
    return summary_of(TRY(layers_.review(ReviewDepth::kSummary)));
  }

  Result<ChangeSummary> perform(const protocol::Diff& job) {
    Review review = TRY(full_review(job.elsewhere, job.keeps_for_elsewhere));
    ChangeSummary summary = summary_of(review);
    TRY(write_diff(review, job.request,
                   [&](std::string_view text) { return parent_.write(text); }));
    TRY(parent_.flush());
    return summary;
  }

  Result<ChangeSummary> perform(const protocol::DiffDirectory& job) {
    ChangeSummary summary = TRY(write_directory_diff(
        job, git_, [&](std::string_view text) { return parent_.write(text); }));
    TRY(parent_.flush());
    return summary;
  }

  Result<ReviewOutline> perform(const protocol::Outline& job) {
    return outline_of(TRY(full_review(job.elsewhere, job.keeps_for_elsewhere)));
  }

  Result<Conflicts> perform(const protocol::FindConflicts& job) {
    return conflicts_of(TRY(full_review()), job.paths);
  }

  Result<std::optional<SyncReport>> perform(const protocol::Resume& /*job*/) {
    return layers_.resume();
  }

  Result<SyncReport> perform(const protocol::Sync& /*job*/) { return layers_.sync(); }

  Result<FollowReport> perform(const protocol::Follow& job) {
    FollowReport report = job.syncs ? TRY(layers_.follow(protocol::kWatchesFd)) : FollowReport();
    if (job.watches_view && !report.is_unsettled)
      TRY(layers_.watch_views(protocol::kWatchesFd, report.watches));
    return report;
  }

  Result<size_t> perform(const protocol::Drop& job) { return layers_.drop(job.paths); }

  Result<ApplyReport> perform(const protocol::Apply& job) { return layers_.apply(job.request); }

  Result<ApplyReport> perform(const protocol::Undo& job) {
    return layers_.undo(TRY(History(state_).find(job.id)));
  }

  Result<std::vector<ApplySummary>> perform(const protocol::SummariseApplies& job) const {
    const History history(state_);
    std::vector<ApplySummary> summaries;
    for (const std::string& id : job.ids) {
      const auto summary = history.find(id).and_then(
          [&](const ApplyRecord& record) { return summarise_apply(history, record); });
      summaries.push_back(
          summary ? *summary
                  : ApplySummary{.problem = summary.error().message, .fix = summary.error().fix});
    }
    return summaries;
  }

  Parent& parent_;
  protocol::Setup setup_;
  Directory state_;
  HostGit git_;
  Directory view_;
  LayerOperations layers_;
};

// The scratch files are gone when this returns, since the parent ends the worker at its reply.
Result<ipc::Frame> do_job(Parent& parent) {
  using namespace protocol;
  Setup setup = TRY(ipc::decode<Setup>(TRY(parent.channel().receive_frame())));
  const ipc::Frame job = TRY(parent.channel().receive_frame());
  Directory state = TRY(Directory::open(setup.state));
  return JobRunner(parent, std::move(setup), std::move(state))
      .run_one_of<Summarise, Diff, Outline, FindConflicts, Resume, Sync, Follow, Drop, Apply, Undo,
                  SummariseApplies, DiffDirectory>(job);
}

}  // namespace

int run_worker() {
  ipc::Channel channel = confine::begin_worker("redoubt-review");
  Parent parent(channel);
  const auto outcome = do_job(parent);
  const Result<> sent = outcome ? parent.channel().send_frame(*outcome)
                                : parent.channel().send(ipc::Failed::from(outcome.error()));
  // Without the handlers at exit, which would try what the filter refuses.
  _exit(sent ? 0 : 1);
}

}  // namespace redoubt::workspace
