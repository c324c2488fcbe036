#include "builder/session.h"

#include "base/crypto.h"
#include "base/path.h"
#include "base/version.h"
#include "image/unpack/extend.h"
#include "profiles/users_policy.h"
#include "rootfs/rootfs_plan.h"

namespace redoubt::builder {

Result<std::unique_ptr<Session>> Session::open(const client::Sandboxes& sandboxes,
                                               const BuildOptions& options, std::string project,
                                               Observer& observer) {
  std::unique_ptr<Session> session(new Session(sandboxes, options, std::move(project), observer));
  const store::Host& host = sandboxes.host();
  policy::LoadedPolicy loaded = TRY(as_bad_input(profiles::load_owners_policy(
      host, session->project_, options.sandbox.policy, options.sandbox.owner)));
  for (std::string& notice : loaded.notices) observer.on_notice({std::move(notice)});
  session->policy_ = std::move(loaded.policy);
  session->vault_ =
      TRY(secrets::Vault::open(session->policy_.secrets, host.environment, session->project_));
  session->store_ =
      TRY(image::ImageStore::open(sandboxes.state().directory(), options.sandbox.owner));
  session->scratch_.emplace(TRY(session->store_.begin()));
  TRY(located(session->take_snapshot(), "cannot mirror " + session->project_));
  return session;
}

Session::~Session() {
  if (!mirror_ || !mirror_->has_grown()) return;
  ignore_failure(mirror_->remove_unused([&] {
    return store::StoredSandbox::all_stores(sandboxes_.state().directory())
        .map([&](const Strings& stores) {
          return workspace::snapshots_in_use(stores, base_name(mirror_path()));
        });
  }));
}

Result<> Session::take_snapshot() {
  workspace::MirrorRequest request{.rules = {.hide = policy_.hide, .show = policy_.show}};
  for (std::string& pattern : rootfs::secret_files_in(policy_, project_))
    request.rules.hide.push_back(std::move(pattern));
  mirror_ = TRY(workspace::Mirror::open(sandboxes_.state().directory(), base_name(mirror_path())));
  const workspace::HostGit git(sandboxes_.host().environment, project_);
  snapshot_ = TRY(mirror_->take(TRY(Directory::open(project_)), project_, git, request));
  return {};
}

std::string Session::mirror_path() const {
  return sandboxes_.state().directory().path_of(
      join_path(workspace::kMirrorsName, workspace::Mirror::name_for(project_, project_)));
}

image::ImageJob Session::job() const {
  return {.store = store_,
          .most_bytes = policy_.limits.disk_bytes.value_or(image::kDefaultImageBytes),
          .progress = std::bind_front(&Observer::on_progress, &observer_)};
}

client::RunRequest Session::sandbox_request(rootfs::BuildStep step) const {
  using enum approvals::ApprovalMode;
  const client::RunRequest& given = options_.sandbox;
  const bool is_unattended = !observer_.can_ask() && policy_.approval_command.empty() &&
                             (given.approvals == kAuto || given.approvals == kTerminal);
  step.project = project_;
  client::RunRequest request{.policy = given.policy,
                             .no_workspace = true,
                             .backend = given.backend,
                             .accel = given.accel,
                             .kernel = given.kernel,
                             .approvals = is_unattended ? kDeny : given.approvals,
                             .discard_at_exit = true,
                             .owner = given.owner,
                             .read_ledger = read_ledger(),
                             .build_step = std::move(step)};
  request.policy.live = false;
  request.policy.never_live = true;
  return request;
}

std::string Session::read_ledger() const {
  const std::string& given = options_.sandbox.read_ledger;
  return given.empty() ? scratch_->directory().path_of("reads") : given;
}

image::ImageDraft Session::pass_budgets_to(client::RunRequest& request) {
  request.read_ledger = read_ledger();
  return std::move(*scratch_);
}

Result<ImageRef> Session::recall(const std::string& key) const {
  std::optional<image::Image> found = options_.uses_cache ? TRY(store_.recall(key)) : std::nullopt;
  return found ? std::make_shared<const image::Image>(std::move(*found)) : nullptr;
}

Result<ImageRef> Session::remember(const std::string& key, ImageRef image) const {
  if (image) TRY(store_.remember(key, *image));
  return image;
}

Result<ImageRef> Session::add_layer(const ImageRef& base, int archive) const {
  const image::Extension extension{.base = base.get(), .archive = archive};
  return std::make_shared<const image::Image>(TRY(image::extend_image(job(), extension)));
}

std::string files_key(const ImageRef& image) {
  return image ? join(image->record.layers, " ") : "";
}

// Another release may make something else of the same step.
std::string digest_of_fields(const ipc::FieldWriter& fields) {
  return sha256_hex(concat(kVersion, " ", fields.bytes()));
}

}  // namespace redoubt::builder
