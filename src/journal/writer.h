#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>

#include "journal/record.h"

namespace redoubt::journal {

// Appends to one journal, and keeps its head. Several processes may do so at once.
class JournalWriter {
 public:
  // Creates the journal, or goes on with it.
  static Result<JournalWriter> open(const Directory& state, const std::string& id);

  struct Entry {
    std::string type;  // empty for a checkpoint
    JsonObject fields;
  };

  // On success the record is in the page cache, so it outlives this process.
  Result<> append(std::string_view type, const JsonObject& fields);
  // Likewise, with one write for all. If it fails, none is kept.
  Result<> append(std::span<const Entry> entries);
  // Signs the chain so far.
  Result<> checkpoint();

  // Counts only this writer's bytes.
  uint64_t bytes_written() const { return bytes_written_; }
  // On the disk that contains the journal.
  uint64_t free_space() const;

 private:
  JournalWriter() = default;

  Result<> write_records(std::span<const Entry> entries);
  Result<> catch_up();
  Result<> join_chain();

  Fd file_;
  Fd head_file_;
  std::string id_;
  std::string path_;
  SigningKey key_;
  ChainHead head_;
  off_t size_ = -1;
  uint64_t bytes_written_ = 0;
};

}  // namespace redoubt::journal
