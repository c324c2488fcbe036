#include "workspace/mirror/masking.h"

#include <algorithm>

#include "base/path.h"

namespace redoubt::workspace {
namespace {

using RowIterator = std::vector<ScannedRow>::iterator;

RowIterator place_of(Scan& scan, std::string_view path) {
  return std::ranges::partition_point(
      scan.rows, [&](const ScannedRow& one) { return precedes_in_tree(one.path, path); });
}

ScannedRow* row_at(Scan& scan, std::string_view path) {
  const auto found = place_of(scan, path);
  return found != scan.rows.end() && found->path == path ? &*found : nullptr;
}

// For git's info/exclude, which the mask adds to whether or not the project has one.
ScannedRow* add_synthetic(Scan& scan, const std::string& path, Entry::Type type,
                          const Snapshot* old) {
  const std::string above = parent_path(path);
  const ScannedRow* parent = row_at(scan, above);
  if (parent == nullptr && type == Entry::Type::kFile)
    parent = add_synthetic(scan, above, Entry::Type::kDirectory, old);
  if (parent == nullptr || !parent->row.is_directory() || parent->row.has(ManifestRow::kHidden))
    return nullptr;
  for (std::string at = path; !at.empty();) {
    at = parent_path(at);
    ++row_at(scan, at)->row.descendants;
  }
  const ManifestRow* before = old != nullptr ? old->manifest().find(path) : nullptr;
  const bool is_directory = type == Entry::Type::kDirectory;
  const ManifestRow row{.mode = static_cast<uint16_t>(is_directory ? 0755 : 0644),
                        .flags = ManifestRow::kSynthetic,
                        .type = type,
                        .layer = before != nullptr ? before->layer : uint8_t{0}};
  return &*scan.rows.insert(place_of(scan, path),
                            {.path = scan.paths.emplace_back(path),
                             .row = row,
                             .old = before,
                             .is_dirty = before == nullptr || before->type != type});
}

// A synthetic row is not scanned, so nothing else notices that one has gone.
void mark_dropped_synthetic(Scan& scan, const Snapshot& old) {
  for (const std::string& path : old.facts()["synthetic"].texts()) {
    if (row_at(scan, path) != nullptr) continue;
    if (ScannedRow* parent = row_at(scan, parent_path(path))) parent->is_dirty = true;
  }
}

}  // namespace

void judge_contents(Scan& scan, MaskPlanner& planner, const ScanOptions& options) {
  for (ScannedRow& one : scan.rows) {
    ManifestRow& row = one.row;
    if (row.type != Entry::Type::kFile || one.is_carried || row.has(ManifestRow::kGitObject) ||
        !(one.is_dirty || options.replans_all || row.has(ManifestRow::kSecretContent))) {
      continue;
    }
    row.flags &= ~ManifestRow::kSecretContent;
    if (planner.consider_content(std::string(one.path), row.size))
      row.flags |= ManifestRow::kSecretContent;
  }
}

void put_mask(Scan& scan, const Mask& mask, const Snapshot* old) {
  for (const auto& [path, shown] : mask.entries) {
    ScannedRow* one = row_at(scan, path);
    if (one == nullptr && shown && path.ends_with("info/exclude"))
      one = add_synthetic(scan, path, Entry::Type::kFile, old);
    if (one == nullptr) continue;
    one->row.flags &= ~(ManifestRow::kLinked | ManifestRow::kHidden | ManifestRow::kRedacted);
    if (!shown || one->row.type != Entry::Type::kFile) {
      one->row.flags |= ManifestRow::kHidden;
      continue;
    }
    one->row.flags |= ManifestRow::kRedacted;
    one->redacted = &*shown;
    one->is_dirty = one->is_dirty || old->text_at(path, SIZE_MAX) != *shown;
  }
  for (ScannedRow& one : scan.rows) {
    constexpr unsigned kHow = ManifestRow::kHidden | ManifestRow::kRedacted;
    if (one.old != nullptr && ((one.old->flags ^ one.row.flags) & kHow) != 0) {
      one.is_dirty = true;
    } else if (one.row.has(ManifestRow::kHidden)) {
      one.is_dirty = false;
    }
  }
  if (old != nullptr) mark_dropped_synthetic(scan, *old);
}

}  // namespace redoubt::workspace
