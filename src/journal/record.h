#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "journal/signing_key.h"

// The format of a journal's lines.
namespace redoubt::journal {

constexpr int kJournalVersion = 1;
constexpr size_t kMaxRecordSize = 64 * kMiB;

// The head of a hash chain: the sequence number and previous hash that its next record must have.
struct ChainHead {
  int64_t seq = 1;
  std::string prev = std::string(64, '0');

  // `line` is without its line feed.
  void advance(std::string_view line);
  bool operator==(const ChainHead&) const = default;
};

// The fields that every line begins with. They point into the line.
struct Envelope {
  int64_t seq = 0;
  std::string_view time;
  std::string_view type;
  std::string_view prev;
};
// Nothing unless the line begins exactly as format_record would have it.
std::optional<Envelope> envelope_of(std::string_view line);

// Relative to the state directory.
std::string journal_path(std::string_view id);

std::string format_record(const ChainHead& head, std::string_view time, std::string_view type,
                          const JsonObject& fields);

// The signature covers the journal's id and the record's own line without it, and so, through
// `prev`, all that came before.
std::string format_checkpoint(const ChainHead& head, std::string_view time,
                              std::string_view journal_id, const SigningKey& key);

// Appends a "seal" member to a JSON object: a MAC over the object and the journal's id.
std::string sealed(std::string object, std::string_view journal_id, const SigningKey& key);
bool has_seal(std::string_view line);
bool seal_verifies(std::string_view line, std::string_view journal_id, const SigningKey& key);

}  // namespace redoubt::journal
