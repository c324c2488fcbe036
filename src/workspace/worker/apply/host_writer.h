#pragma once

#include <string>

#include "workspace/version.h"

namespace redoubt::workspace {

// Beyond this many files, one flush of the filesystem is quicker than one for each.
constexpr size_t kMostFlushedSingly = 64;
// How many drafts a caller has open at once.
constexpr size_t kDraftsInABatch = 500;

// The only code that changes the user's files. Each change is one atomic step, made through
// descriptors beneath the project, and only if the entry is still the one that was `expected`.
class HostWriter {
 public:
  // `count` is about how many changes there will be.
  HostWriter(const Directory& host, size_t count)
      : host_(host), flushes_singly_(count <= kMostFlushedSingly) {}

  // A whole file or link that is not in its place yet. It goes with this object unless it is
  // installed.
  class Draft {
   public:
    Draft(const Directory& host, std::string path) : host_(&host), path_(std::move(path)) {}
    Draft(Draft&& other) noexcept;
    Draft& operator=(Draft&&) = delete;
    ~Draft();

   private:
    friend class HostWriter;
    const Directory* host_;
    std::string path_;
    Fd unnamed_;
    bool has_name_ = false;
  };

  // Fails unless the content still has this fingerprint.
  Result<Draft> write_draft(const std::string& path, const Version& content,
                            const std::string& wanted_fingerprint);
  // Between the two, so that a power cut cannot put an empty file in a whole one's place.
  Result<> flush_drafts();
  Result<> install(Draft draft, const Entry& expected);

  // It is made writable, for what goes into it; set_directory_mode comes last.
  Result<> make_directory(const std::string& path, mode_t mode);
  Result<> set_directory_mode(const std::string& path, mode_t mode);
  // A directory has to be empty: otherwise the error is ENOTEMPTY.
  Result<> remove(const std::string& path, const Entry& expected);
  // Has the changed directories reach the disk.
  Result<> flush();

 private:
  Result<> check_unchanged(const std::string& path, const Entry& expected) const;
  Result<> fill(Draft& draft, const Version& content, const std::string& wanted_fingerprint);
  Result<> put_in_place(const std::string& draft, const std::string& path, const Entry& expected);

  const Directory& host_;
  bool flushes_singly_;
  bool has_unflushed_drafts_ = false;
  PathSet changed_directories_;
};

}  // namespace redoubt::workspace
