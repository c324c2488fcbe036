#include "store/image_copies.h"

#include <algorithm>

#include "base/clock.h"
#include "base/path.h"
#include "confine/owner_access.h"
#include "image/derived_copies.h"
#include "image/owners_layer.h"

namespace redoubt::store {
namespace {

constexpr const char* kRemovedCopiesName = "copies";

bool may_need_copy(const SandboxRecord& sandbox, const image::DerivedCopy& copy,
                   const std::vector<image::ImageStore::Listed>& images) {
  if (sandbox.finished || sandbox.image_digest.empty()) return false;
  const std::string name = base_name(copy.path);
  if (sandbox.is_root
          ? !has_text(name, image::owners_layer_prefix(sandbox.own_uid, sandbox.own_gid))
          : has_text(name, "owners-"))
    return false;
  if (image::is_digest(copy.source)) return copy.source == sandbox.image_digest;
  // An image that is not listed is new, or a build's, and may have any layer.
  return std::ranges::all_of(images, [&](const image::ImageStore::Listed& one) {
    return one.record.digest != sandbox.image_digest || contains(one.record.stack, copy.source);
  });
}

Result<PrunedImageCopies> move_unused_copies(const State& state, const image::ImageStore& store,
                                             const StatePruning& pruning, const Directory& into) {
  const auto images = TRY(store.list()).images;
  const Directory locked = TRY(image::lock_derived_copies(store.directory(), true));
  const State::Listing sandboxes = TRY(state.list());
  PrunedImageCopies pruned;
  uint64_t unused_bytes = 0;
  for (const image::DerivedCopy& copy : image::all_derived_copies(locked)) {
    const bool is_needed =
        !sandboxes.unreadable.empty() ||
        std::ranges::any_of(sandboxes.records, [&](const SandboxRecord& sandbox) {
          return may_need_copy(sandbox, copy, images);
        });
    const uint64_t age_ms = std::abs(wall_clock_ns() - copy.used_ns) / 1'000'000;
    const bool is_over = age_ms >= pruning.retention.state_age_ms ||
                         unused_bytes + copy.bytes > pruning.retention.state_bytes;
    if (!is_needed && (pruning.removes_all || (is_over && age_ms >= pruning.grace_ms))) {
      if (locked.has(copy.path)) TRY(locked.move(copy.path, into, concat(pruned.removed)));
      TRY(locked.remove(copy.note));
      ++pruned.removed;
      continue;
    }
    ++pruned.kept;
    pruned.bytes_kept += copy.bytes;
    unused_bytes += is_needed ? 0 : copy.bytes;
  }
  return pruned;
}

}  // namespace

Result<PrunedImageCopies> prune_image_copies(const State& state, const StatePruning& pruning) {
  if (!state.directory().has("images")) return PrunedImageCopies();
  const image::ImageStore store = TRY(image::ImageStore::open(state.directory()));
  if (image::all_derived_copies(store.directory()).empty()) return PrunedImageCopies();
  const image::ImageDraft draft = TRY(store.begin());
  const Directory& own = draft.directory();
  auto pruned =
      move_unused_copies(state, store, pruning, TRY(own.make_subdirectory(kRemovedCopiesName)));
  TRY(confine::remove_as_any_owner(own, kRemovedCopiesName));
  return pruned;
}

}  // namespace redoubt::store
