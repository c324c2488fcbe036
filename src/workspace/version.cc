#include "workspace/version.h"

#include "base/path.h"
#include "workspace/survey.h"

namespace redoubt::workspace {

bool has_within(const PathSet& paths, const std::string& directory) {
  if (directory.empty()) return !paths.empty();
  const auto next = paths.lower_bound(directory + "/");
  return paths.contains(directory) || (next != paths.end() && is_within(*next, directory));
}

Result<Version> Version::in(const Directory& tree, const std::string& path) {
  return Version{.entry = TRY(examine(tree, path)), .tree = &tree, .path = path};
}

Version Version::from_fingerprint(const std::string& fingerprint) {
  using enum Entry::Type;
  const Halves kind = cut(fingerprint, ' ');
  Entry entry{.type = kFile,
              .mode = static_cast<mode_t>(parse_unsigned(cut(kind.after, ' ').before).value_or(0))};
  if (kind.before == kAbsentFingerprint) entry.type = kAbsent;
  if (kind.before == "directory") entry.type = kDirectory;
  if (kind.before == "link") entry.type = kLink;
  return {.entry = entry, .cached_fingerprint = fingerprint};
}

Result<std::string> Version::fingerprint() const {
  if (!cached_fingerprint.empty()) return cached_fingerprint;
  if (tree == nullptr) return entry.stamp();
  if (entry.hole_bytes > kMaxUnstoredBytes)
    return fail(location() + " has too many holes to be read");
  cached_fingerprint = TRY(workspace::fingerprint(*tree, path, entry));
  return cached_fingerprint;
}

Result<std::string> Version::read(size_t limit) const {
  if (!is_file() && !is_link()) return std::string();
  if (tree == nullptr) return fail("its content has not been kept");
  return read_content(*tree, path, entry, limit);
}

Version Version::with_mode(mode_t mode) const {
  Version changed{.entry = entry, .tree = tree, .path = path};
  changed.entry.mode = mode;
  return changed;
}

bool same_version(const Version& left, const Version& right) {
  const Entry& one = left.entry;
  const Entry& other = right.entry;
  if (one.type != other.type) return false;
  if (!one.exists()) return true;
  // Directories are kept open to their owner, so that they can be reviewed.
  if (one.is_directory()) return (one.mode | kEnterMode) == (other.mode | kEnterMode);
  if (left.cached_fingerprint.empty() && right.cached_fingerprint.empty()) {
    if (one.size != other.size || one.mode != other.mode) return false;
    if (one.stamp() == other.stamp()) return true;
  }
  const auto fingerprint = left.fingerprint();
  return fingerprint && *fingerprint != kUnknownFingerprint && right.fingerprint() == *fingerprint;
}

std::string Tree::text_at(const std::string& path, size_t limit) const {
  const Version found = at(path);
  return found.is_file() ? found.read(limit).value_or("") : "";
}

Strings Tree::files_within(const std::string& path) const {
  Strings files;
  for (Strings pending = {path}; !pending.empty();) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    const Version found = at(next);
    if (found.is_file()) files.push_back(next);
    if (!found.is_directory() || next.size() > kMaxPathLength) continue;
    for (const std::string& name : names_in(next)) pending.push_back(join_path(next, name));
  }
  return files;
}

Strings DiskTree::names_in(const std::string& directory) const {
  Strings names;
  auto entries = top_.subdirectory(directory).and_then(&Directory::entries);
  if (!entries) return names;
  for (DirectoryEntry& entry : *entries) names.push_back(std::move(entry.name));
  return names;
}

}  // namespace redoubt::workspace
