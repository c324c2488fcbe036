#pragma once

#include <map>
#include <optional>

#include "workspace/layer_store.h"
#include "workspace/overlay_tree.h"

namespace redoubt::workspace {

// A larger file is not merged line by line, so its base is kept only as a fingerprint.
constexpr uint64_t kMaxMergeSize = 8 * kMiB;

// What the sandbox's files and refs are based on: the common ancestor in every three-way
// comparison. It is a snapshot, with exceptions for what has been applied since, and for what a
// sync could not bring in.
class Baseline final : public Tree {
 public:
  // `start` is the snapshot that the sandbox was given, at `started_ns`.
  static Result<std::unique_ptr<Baseline>> open(const Directory& store, const OverlayTree& written,
                                                const Directory& mirror, Snapshot::Ref start,
                                                int64_t started_ns);
  Baseline(const Directory& store, const OverlayTree& written) : store_(store), written_(written) {}
  // It is on the disk when this returns.
  Result<> save() const;

  Result<Version> find(const std::string& path) const override;
  Strings names_in(const std::string& directory) const override;

  const Snapshot::Ref& snapshot() const { return snapshot_; }
  // When the project was last known to be as the snapshot has it.
  int64_t checked_ns() const { return checked_ns_; }
  bool is_exception(const std::string& path) const { return files_.contains(path); }
  Strings exceptions() const;
  // Whether it differs in nothing, files or refs, from that snapshot.
  bool is_just(const Snapshot& other) const;
  // The entries of a directory that are exceptions, or lead to some.
  Strings exceptions_in(const std::string& directory) const;

  // Without `keeps_content`, a later edit on both sides is a conflict and not a merge.
  Result<> set(const std::string& path, const Version& version, bool keeps_content = true);
  // Goes on to a later snapshot, but for the paths that stay based on these versions.
  Result<> advance(Snapshot::Ref later, int64_t checked_ns,
                   const std::map<std::string, Version>& staying);

  // By git directory and then by ref, "HEAD" among them. An empty value is no ref.
  using RefExceptions = std::map<std::string, std::map<std::string, std::string>>;
  RefExceptions refs;
  // The sandbox's commits that landed under another id, having been replayed or signed.
  std::map<std::string, std::string> landed;
  // Paths that the sandbox wrote while the project's file was hidden from it.
  PathSet written_blind;
  // Paths whose change the user has discarded. A commit must not bring it after all.
  PathSet discarded;
  // Paths that a sync has written while the sandbox had commits that were not applied.
  PathSet synced_over_commits;

 private:
  Result<> load(const Directory& mirror);

  const Directory& store_;
  const OverlayTree& written_;
  Snapshot::Ref start_;
  Snapshot::Ref snapshot_;
  int64_t checked_ns_ = 0;
  Directory contents_;                        // named by their hashes; closed where there are none
  std::map<std::string, std::string> files_;  // fingerprints
};

}  // namespace redoubt::workspace
