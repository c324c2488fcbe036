#include "snapshot/change_walk.h"

#include <algorithm>

#include "base/path.h"
#include "base/units.h"
#include "image/tree_copy.h"
#include "image/unpack/budget.h"
#include "snapshot/entry_filter.h"

namespace redoubt::snapshot {
namespace {

using image::LayerEntry;
using image::LayerStack;
using Found = LayerStack::Found;
using Kind = LayerEntry::Kind;

Result<LayerStack> open_stored(const Strings& paths) {
  LayerStack stack;
  for (const std::string& path : paths) TRY(stack.add_stored(TRY(Directory::open(path))));
  return stack;
}

bool has_same_owner(const LayerEntry& left, const LayerEntry& right) {
  return left.kind == right.kind && left.uid == right.uid && left.gid == right.gid &&
         left.mode == right.mode;
}

bool has_same_status(const LayerEntry& left, const LayerEntry& right) {
  return has_same_owner(left, right) && left.size == right.size && left.target == right.target &&
         nanoseconds(left.modified) == nanoseconds(right.modified);
}

Result<bool> has_same_content(const Fd& left, const Fd& right) {
  std::string one(64 * kKiB, '\0');
  std::string other = one;
  while (true) {
    const size_t size = TRY(read_some(left.get(), one.data(), one.size()));
    if (TRY(read_some(right.get(), other.data(), other.size())) != size || one != other)
      return false;
    if (size == 0) return true;
  }
}

// One directory: as the sandbox has it, as its image has it, and as the base has it.
struct Place {
  std::string path;
  LayerStack now;
  LayerStack image;
  LayerStack base;
  LayerEntry entry;
};

class ChangeWalk {
 public:
  ChangeWalk(const PackPlan& plan, std::map<std::string, LayerStack> trees, const LayerStack& image,
             image::ArchiveWriter& writer, const std::function<Result<>(uint64_t)>& on_progress)
      : plan_(plan),
        trees_(std::move(trees)),
        filter_(plan, trees_.at(""), image),
        writer_(writer),
        on_progress_(on_progress) {}

  Result<> walk(const Place& place) {
    for (const std::string& name : TRY(names_in(place))) {
      const std::string path = join_path(place.path, name);
      const auto found = TRY(place.now.find(name));
      if (leads_to_tree(path) || (found && found->entry.kind == Kind::kDirectory)) {
        TRY(visit_directory(place, name, found));
      } else if (found) {
        TRY(located(visit_leaf(place, *found), "/" + path));
      } else if (place.base.has(name)) {
        TRY(begin_entry(0));
        TRY(writer_.add_whiteout(path));
      }
    }
    return {};
  }

  PackReport take_report() { return std::move(report_); }

 private:
  bool leads_to_tree(const std::string& path) const {
    return std::ranges::any_of(trees_,
                               [&](const auto& tree) { return is_within(tree.first, path); });
  }

  Result<Strings> names_in(const Place& place) const {
    Strings names = TRY(image::differing_names(place.now, place.base));
    for (const auto& [target, stack] : trees_) {
      for (std::string at = target; !at.empty(); at = parent_path(at)) {
        if (parent_path(at) == place.path && !contains(names, base_name(at)))
          names.push_back(base_name(at));
      }
    }
    return names;
  }

  // The entry with the owner and mode that it has in an image.
  Result<LayerEntry> describe(const Place& place, const Found& found) const {
    LayerEntry entry = found.entry;
    entry.path = join_path(place.path, entry.path);
    if (found.is_stored) return entry;
    if (plan_.ids) {
      entry.uid = plan_.ids->users.inside(entry.uid).value_or(plan_.ids->users.own);
      entry.gid = plan_.ids->groups.inside(entry.gid).value_or(plan_.ids->groups.own);
      return entry;
    }
    const auto was = TRY(place.image.find(found.entry.path));
    const LayerEntry& model = was && was->entry.kind == entry.kind ? was->entry : place.entry;
    entry.uid = model.uid;
    entry.gid = model.gid;
    // A sandbox without root can neither see nor give a set-id bit.
    const bool has_stored_mode = was && was->status.st_mode == found.status.st_mode;
    entry.mode = has_stored_mode ? was->entry.mode : entry.mode & 01777;
    return entry;
  }

  // A mount hides the directory that it is on, which keeps what the image says of it.
  Result<LayerEntry> describe_directory(const Place& place, const std::string& name,
                                        const std::optional<Found>& found) const {
    const std::string path = join_path(place.path, name);
    if (!trees_.contains(path) && found && found->entry.kind == Kind::kDirectory)
      return describe(place, *found);
    const auto was = TRY(place.image.find(name));
    LayerEntry entry{.kind = Kind::kDirectory, .mode = 0755};
    if (was && was->entry.kind == Kind::kDirectory) {
      entry = was->entry;
    } else if (trees_.contains(path) && plan_.ids) {
      entry.uid = plan_.ids->users.own;
      entry.gid = plan_.ids->groups.own;
    }
    entry.path = path;
    return entry;
  }

  Result<> visit_directory(const Place& place, const std::string& name,
                           const std::optional<Found>& found) {
    const std::string path = join_path(place.path, name);
    const bool is_images = found && found->is_stored;
    const std::string reason = leads_to_tree(path) || is_images ? "" : filter_.why_withheld(path);
    if (!reason.empty()) return name_left_out(path, reason);
    Place inner{.path = path};
    inner.now = trees_.contains(path) ? trees_.at(path) : TRY(place.now.subdirectory(name));
    inner.image = TRY(place.image.subdirectory(name));
    inner.base = TRY(place.base.subdirectory(name));
    inner.entry = TRY(describe_directory(place, name, found));

    const auto before = TRY(place.base.find(name));
    const bool was_directory = before && before->entry.kind == Kind::kDirectory;
    const bool is_changed =
        filter_.is_scaffolding(path) && !is_images
            ? (was_directory ? !has_same_owner(before->entry, inner.entry) : !inner.image.empty())
            : !before || !has_same_status(before->entry, inner.entry);
    pending_.push_back(inner.entry);
    if (is_changed) TRY(write_pending());
    TRY(walk(inner));
    if (!pending_.empty()) pending_.pop_back();
    return {};
  }

  static Result<bool> is_unchanged(const Place& place, const Found& found,
                                   const LayerEntry& entry) {
    const std::string& name = found.entry.path;
    const auto before = TRY(place.base.find(name));
    if (!before || !has_same_status(before->entry, entry)) return false;
    if (entry.kind != Kind::kFile || before->status.st_ino == found.status.st_ino) return true;
    const Fd file = TRY(place.now.open_regular(name));
    return has_same_content(file, TRY(place.base.open_regular(name)));
  }

  Result<Verdict> judge(const Place& place, const Found& found, const LayerEntry& entry) {
    if (found.is_stored) return Verdict();
    std::string reason = entry.kind == Kind::kSpecial ? "an image has no sockets, FIFOs or devices"
                                                      : filter_.why_withheld(entry.path);
    if (!reason.empty()) return Verdict{.is_taken = false, .reason = std::move(reason)};
    if (entry.kind == Kind::kLink) return filter_.judge_link(entry.path, entry.target);
    return filter_.judge_file(entry.path, TRY(place.now.open_regular(found.entry.path)).get(),
                              entry.size);
  }

  Result<> visit_leaf(const Place& place, const Found& found) {
    LayerEntry entry = TRY(describe(place, found));
    if (entry.size > plan_.most_bytes - std::min(plan_.most_bytes, report_.bytes)) {
      return fail("with it, the changes take more than " + format_bytes(plan_.most_bytes),
                  "delete what is not needed, or raise the limit with --max-size");
    }
    if (TRY(is_unchanged(place, found, entry))) return {};
    if (!plan_.ids && !found.is_stored) entry.mode &= 0777;
    const Verdict verdict = TRY(judge(place, found, entry));
    if (!verdict.reason.empty()) TRY(name_left_out(entry.path, verdict.reason));
    if (!verdict.is_taken) return {};
    TRY(begin_entry(entry.size));
    if (verdict.content) return writer_.add(std::move(entry), *verdict.content);
    return writer_.add_found(place.now, found, std::move(entry));
  }

  Result<> name_left_out(const std::string& path, const std::string& reason) {
    if (report_.left_out_count++ < PackReport::kMostNamed)
      report_.left_out.push_back({"/" + path, reason});
    return {};
  }

  Result<> write_pending() {
    for (LayerEntry& directory : std::exchange(pending_, {})) {
      ++report_.entries;
      TRY(writer_.add(std::move(directory)));
    }
    return {};
  }

  Result<> begin_entry(uint64_t size) {
    constexpr uint64_t kReportEvery = 4 * kMiB;
    TRY(write_pending());
    ++report_.entries;
    const uint64_t before = report_.bytes;
    report_.bytes += size + image::UnpackBudget::kEntryBytes;
    return before / kReportEvery == report_.bytes / kReportEvery ? Result<>()
                                                                 : on_progress_(before);
  }

  const PackPlan& plan_;
  std::map<std::string, LayerStack> trees_;  // by target
  EntryFilter filter_;
  image::ArchiveWriter& writer_;
  const std::function<Result<>(uint64_t)>& on_progress_;
  // The directories on the way here that are written only if something in them is.
  std::vector<LayerEntry> pending_;
  PackReport report_;
};

}  // namespace

Result<PackReport> write_changes(const PackPlan& plan, image::ArchiveWriter& writer,
                                 const std::function<Result<>(uint64_t bytes)>& on_progress) {
  const LayerStack image = TRY(open_stored(plan.image));
  std::map<std::string, LayerStack> trees = {{"", image}};
  for (const PackedTree& tree : plan.trees) {
    LayerStack stack;
    for (const std::string& path : tree.directories) stack.add_tree(TRY(Directory::open(path)));
    if (tree.in_image) stack.add_stack(TRY(image.subdirectory(*tree.in_image)));
    trees[tree.target] = std::move(stack);
  }
  const Place top{.now = trees.at(""), .image = image, .base = TRY(open_stored(plan.base))};
  ChangeWalk walk(plan, std::move(trees), image, writer, on_progress);
  TRY(walk.walk(top));
  TRY(writer.finish());
  return walk.take_report();
}

}  // namespace redoubt::snapshot
