#pragma once

#include <set>

#include "builder/builder.h"
#include "image/unpack/assemble.h"
#include "policy/load.h"
#include "secrets/vault.h"
#include "workspace/mirror/mirror.h"

namespace redoubt::builder {

// Null is the empty image.
using ImageRef = std::shared_ptr<const image::Image>;

// What all steps of one build share: the project, its policy, and the store.
class Session {
 public:
  static Result<std::unique_ptr<Session>> open(const client::Sandboxes& sandboxes,
                                               const BuildOptions& options, std::string project,
                                               Observer& observer);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const client::Sandboxes& sandboxes() const { return sandboxes_; }
  const BuildOptions& options() const { return options_; }
  Observer& observer() const { return observer_; }
  const std::string& project() const { return project_; }
  const policy::Policy& policy() const { return policy_; }
  const secrets::Vault& vault() const { return vault_; }
  const image::ImageStore& store() const { return store_; }
  image::ImageJob job() const;

  // The project as a sandbox would see it, which does not change during the build.
  const workspace::Snapshot& snapshot() const { return *snapshot_; }
  std::string mirror_path() const;

  // For a sandbox that is discarded when it ends.
  client::RunRequest sandbox_request(rootfs::BuildStep step) const;

  // Has a sandbox go on from the steps' read budget and count of tokens. It has to start while the
  // result lasts, and this session can run no more steps.
  image::ImageDraft pass_budgets_to(client::RunRequest& request);

  // Null where the cache has nothing, or is not to be used.
  Result<ImageRef> recall(const std::string& key) const;
  Result<ImageRef> remember(const std::string& key, ImageRef image) const;
  // The image's files with this archive laid over them. It has no configuration to speak of.
  Result<ImageRef> add_layer(const ImageRef& base, int archive) const;

  // True the first time that this build asks with that text.
  bool is_first(const std::string& what) { return seen_.insert(what).second; }

 private:
  Session(const client::Sandboxes& sandboxes, const BuildOptions& options, std::string project,
          Observer& observer)
      : sandboxes_(sandboxes),
        options_(options),
        observer_(observer),
        project_(std::move(project)) {}
  Result<> take_snapshot();
  std::string read_ledger() const;

  const client::Sandboxes& sandboxes_;
  const BuildOptions& options_;
  Observer& observer_;
  std::string project_;
  policy::Policy policy_;
  secrets::Vault vault_;
  image::ImageStore store_;
  std::optional<image::ImageDraft> scratch_;
  std::optional<workspace::Mirror> mirror_;
  workspace::Snapshot::Ref snapshot_;
  std::set<std::string> seen_;
};

// Stands for an image's files, whatever its configuration.
std::string files_key(const ImageRef& image);

// A key of the cache, from anything that ipc/message.h can carry.
std::string digest_of_fields(const ipc::FieldWriter& fields);
template <typename... Parts>
std::string cache_key(std::string_view kind, const Parts&... parts) {
  ipc::FieldWriter fields{std::string(kind)};
  fields(parts...);
  return digest_of_fields(fields);
}

}  // namespace redoubt::builder
