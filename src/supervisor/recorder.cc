#include "supervisor/recorder.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/units.h"

namespace redoubt::supervisor {
namespace {

constexpr uint64_t kUsualLimit = 2048 * kMiB;
constexpr uint64_t kLeastLimitFromDisk = 64 * kMiB;
// Extra room past the limit, for actions that have already happened. It is more than a sound
// gateway can have spooled before it is stopped.
constexpr uint64_t kRoomForWhatHasHappened = 512 * kMiB;
constexpr size_t kAbridgedArgumentBytes = 512;

uint64_t choose_limit(const policy::Limits& limits, uint64_t free_space) {
  if (limits.journal_bytes) return std::min(*limits.journal_bytes, free_space / 2);
  const uint64_t like_disk = std::max(limits.disk_bytes.value_or(kUsualLimit), kLeastLimitFromDisk);
  return std::min({kUsualLimit, like_disk, free_space / 2});
}

// These records permit no action, and a sandbox cannot multiply them.
bool is_needed_when_full(std::string_view type) {
  return type == "sandbox.start" || type == "sandbox.end";
}

std::string redact_value(const JsonValue& value, const secrets::Vault& vault);

JsonObject redact_members(const JsonValue& object, const secrets::Vault& vault) {
  JsonObject redacted;
  for (const JsonValue& member : object.items())
    redacted.raw(vault.redact(member.key()), redact_value(member, vault));
  return redacted;
}

std::string redact_value(const JsonValue& value, const secrets::Vault& vault) {
  if (value.type() == JsonValue::Type::kText) return json_string(vault.redact(value.text()));
  if (value.type() == JsonValue::Type::kObject) return redact_members(value, vault).str();
  if (value.type() != JsonValue::Type::kArray) return value.str();
  Strings elements;
  for (const JsonValue& element : value.items()) elements.push_back(redact_value(element, vault));
  return json_array(elements);
}

// A sandbox has no real value, but it may guess one, or find one in a file that it was shown.
bool shows_secret(std::string_view json, const secrets::Vault& vault) {
  return std::ranges::any_of(vault.secrets(), [&](const secrets::Secret& secret) {
    return std::ranges::any_of(secret.values, [&](const std::string& value) {
      const std::string quoted = json_string(value);
      return has_text(json, std::string_view(quoted).substr(1, quoted.size() - 2));
    });
  });
}

}  // namespace

Recorder::Recorder(journal::JournalWriter journal, const secrets::Vault& vault,
                   const policy::Limits& limits)
    : journal_(std::move(journal)),
      vault_(vault),
      limit_(choose_limit(limits, journal_.free_space())) {}

void Recorder::give_up(Error error) {
  if (failure_) return;
  failure_ = std::move(error);
  if (on_failure_) on_failure_();
}

bool Recorder::note(Result<> written) {
  if (written) return true;
  is_broken_ = true;
  give_up(or_fix(std::move(written), "free some space on that disk, or set REDOUBT_HOME").error());
  return false;
}

bool Recorder::record(std::string_view type, const JsonObject& fields) {
  if (before_record_) before_record_();
  return queue(type, fields) && flush();
}

bool Recorder::queue(std::string_view type, JsonObject fields, bool has_happened) {
  if (!is_needed_when_full(type)) {
    if (journal_.bytes_written() + queued_bytes_ >= limit_) {
      give_up({.message = concat("the journal has grown by its limit of ", format_bytes(limit_)),
               .fix = "raise --journal, or free some space on its disk"});
    }
    const bool fits = journal_.bytes_written() + queued_bytes_ < limit_ + kRoomForWhatHasHappened;
    if (failure_ && !(has_happened && fits)) return false;
  }
  if (is_broken_) return false;
  const std::string json = fields.str();
  if (shows_secret(json, vault_))
    fields = redact_members(JsonValue::parse(json).value_or(JsonValue()), vault_);
  queued_.push_back({std::string(type), std::move(fields)});
  queued_bytes_ += json.size();
  return true;
}

bool Recorder::flush() {
  if (queued_.empty()) return !is_broken_;
  Result<> written = journal_.append(queued_);
  queued_.clear();
  queued_bytes_ = 0;
  has_unsigned_ = true;
  return note(std::move(written));
}

// Redacted first, so that the cut leaves no part of a secret.
JsonObject Recorder::abridged(const Strings& argv) const {
  Strings kept;
  Sha256 hash;
  size_t size = 0;
  for (const std::string& argument : argv) {
    const std::string word = vault_.redact(argument);
    if (size < kAbridgedArgumentBytes)
      kept.push_back(word.substr(0, kAbridgedArgumentBytes - size));
    hash.add({word.c_str(), word.size() + 1});
    size += word.size() + 1;
  }
  JsonObject fields;
  fields.texts("argv", kept);
  if (size <= kAbridgedArgumentBytes) return fields;
  return fields.flag("argv_truncated", true).text("argv_sha256", hash.finish_hex());
}

bool Recorder::record_exec(const backend::ExecRecord& exec) {
  const bool is_short_of_room = journal_.bytes_written() >= limit_ / 2;
  JsonObject fields =
      is_short_of_room ? abridged(exec.argv) : JsonObject().texts("argv", exec.argv);
  if (exec.argv_truncated && !is_short_of_room) fields.flag("argv_truncated", true);
  fields.text("exe", exec.exe);
  if (!exec.exe_sha256.empty()) fields.text("exe_sha256", exec.exe_sha256);
  if (exec.is_32_bit) fields.flag("is_32_bit", true);
  if (!exec.script.empty()) fields.text("script", exec.script);
  if (!exec.script_sha256.empty()) fields.text("script_sha256", exec.script_sha256);
  fields.text("cwd", exec.cwd)
      .number("pid", static_cast<int64_t>(exec.pid))
      .number("ppid", static_cast<int64_t>(exec.ppid));
  if (!exec.is_from_guest)
    return record("exec", fields.text("source", exec.verified ? "host" : "unverified"));
  if (!exec.verified) fields.flag("unverified", true);
  return record("exec", fields.text("source", "guest"));
}

void Recorder::checkpoint() {
  if (!is_broken_ && std::exchange(has_unsigned_, false)) note(journal_.checkpoint());
}

}  // namespace redoubt::supervisor
