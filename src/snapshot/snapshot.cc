#include "snapshot/snapshot.h"

#include "image/origin.h"
#include "lifecycle/locked_sandbox.h"
#include "store/id_range.h"

namespace redoubt::snapshot {
namespace {

Result<image::Image> make_snapshot_image(const image::ImageJob& job,
                                         const std::optional<image::Image>& base,
                                         const store::SandboxRecord& record,
                                         const PackedChanges& changes) {
  image::Extension extension{.base = base ? &*base : nullptr,
                             .archive = changes.archive.get(),
                             .created_by = "redoubt snapshot",
                             .base_layers = changes.base_layers,
                             .uses_host_system = !base};
  image::ImageConfig& config = extension.config;
  if (base) config = TRY(image::config_of(*base));
  config.labels[image::kHomeLabel] = changes.home;
  config.labels[image::kWorkspaceLabel] = changes.workspace;
  if (!record.project.empty() || config.working_directory.size() <= 1)
    config.working_directory = changes.workspace;
  return image::extend_image(job, extension);
}

JsonObject journal_fields(const image::ImageJob& job, const SavedSnapshot& saved) {
  Strings left_out;
  for (const LeftOut& one : saved.changes.left_out) left_out.push_back(one.path);
  JsonObject fields;
  fields.text("image", job.name.str()).text("image_digest", saved.image.digest);
  return fields.texts("left_out", left_out);
}

}  // namespace

Result<SavedSnapshot> save_snapshot(const store::Host& host, const store::State& state,
                                    const std::string& id, const image::ImageJob& job) {
  auto locked = TRY(lifecycle::LockedSandbox::lock_frozen(
      host, state, id, lifecycle::LockedSandbox::IfUnfrozen::kRefuse));
  const store::StoredSandbox sandbox = TRY(store::StoredSandbox::open(state.directory(), id));
  const store::SandboxRecord& record = sandbox.record();
  if (record.finished) {
    return fail(concat("the sandbox ", record.name, " has ended, and its files are gone"),
                "give a sandbox a --name to keep it");
  }
  TRY(store::check_id_range(sandbox));
  std::optional<image::Image> base;
  if (!record.image_digest.empty()) {
    base = TRY(or_fix(job.store.find_digest(record.image_digest),
                      concat("pull or import its image again: ", record.image)));
  }
  SavedSnapshot saved{.was_running = locked->is_running(), .had_root = record.is_root};
  saved.changes = TRY(pack_changes(
      job, {.state = state, .sandbox = sandbox, .takes_home = true, .takes_workspace = true}));
  // The sandbox runs on while the archive is unpacked.
  locked.reset();

  const image::Image image = TRY(make_snapshot_image(job, base, record, saved.changes));
  saved.image = image.record;
  TRY(lifecycle::journal_announcer(state, id, "sandbox.snapshot")(journal_fields(job, saved)));
  TRY(image::add_origin(image, {image::ImageOrigin::Kind::kProject, record.project}));
  TRY(job.store.add_name(image, job.name));
  return saved;
}

}  // namespace redoubt::snapshot
