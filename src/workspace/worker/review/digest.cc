#include "workspace/worker/review/digest.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMostDigestsKept = 16;
constexpr uint64_t kMostHashedOnHost = 16 * kMiB;
// No path has a NUL in it.
constexpr std::string_view kRefMark("\0", 1);

using DigestParts = std::map<std::string, std::string>;

// The hash of a hidden file would let a short secret be guessed.
std::string host_side(const Change& change) {
  const Entry& entry = change.host.entry;
  if (entry.is_file() && (entry.size > kMostHashedOnHost || (entry.mode & S_IRUSR) == 0 ||
                          change.layer->is_or_was_hidden(change.path))) {
    return concat(entry.inode, " ", entry.size, " ", entry.modified_ns, " ", entry.mode);
  }
  return change.host.fingerprint().value_or(entry.stamp());
}

DigestParts parts_of(const Review& review, const Strings& paths) {
  DigestParts parts;
  const auto add = [&](const std::string& key, const auto&... facts) {
    parts[key] = sha256_hex(concat(concat(facts, '\0')...)).substr(0, 32);
  };
  const Strings chosen = with_groups(review, paths);
  for (const Change& change : review.changes) {
    if (!is_selected(chosen, change.name)) continue;
    add(change.name, change.fingerprint, change.own.fingerprint().value_or(""), host_side(change),
        change.is_on_other_branch ? "other" : "");
  }
  for (const Repository& repository : review.repositories) {
    if (!paths.empty()) break;
    const std::string key = concat(kRefMark, repository.on_host());
    if (repository.route == Repository::Route::kSwitch)
      add(key, repository.theirs.head, repository.theirs.commit(), repository.ours.head,
          repository.ours.commit());
    for (const RefUpdate& update : repository.updates)
      add(concat(key, "/", update.ref), update.theirs, update.ours, update.result);
  }
  return parts;
}

std::string text_of(const DigestParts& parts) {
  JsonObject json;
  for (const auto& [key, hash] : parts) json.text(key, hash);
  return json.str();
}

}  // namespace

std::string digest_of(const Review& review, const Strings& paths) {
  return sha256_hex(text_of(parts_of(review, paths)));
}

Result<std::string> remember_digest(const Review& review, const Strings& paths) {
  if (review.project == nullptr) return digest_of(Review(), paths);
  const std::string text = text_of(parts_of(review, paths));
  std::string digest = sha256_hex(text);
  // Without it, as on a full disk, the digest still holds for all of its paths together.
  const auto kept = review.project->store().make_subdirectory(kDigestsName);
  if (!kept || !kept->replace(digest, text)) return digest;
  std::multimap<int64_t, std::string, std::greater<>> by_age;
  for (const std::string& name : DiskTree(*kept).names_in(""))
    by_age.emplace(TRY(examine(*kept, name)).modified_ns, name);
  for (size_t rank = 0; const auto& [time, name] : by_age) {
    if (++rank > kMostDigestsKept && name != digest) TRY(kept->remove(name));
  }
  return digest;
}

Result<> check_digest(const Review& review, const std::string& digest, const Strings& paths,
                      const PathSet& declined) {
  if (digest == digest_of(review, paths) || digest == digest_of(review, {})) return {};
  const auto refuse = [](std::string_view detail) {
    return fail(
        concat("nothing was applied: the changes are not the ones that were reviewed", detail),
        "review them again with redoubt diff");
  };
  const std::string text =
      is_object_id(digest)
          ? review.project->store().read(join_path(kDigestsName, digest), SIZE_MAX).value_or("")
          : "";
  if (sha256_hex(text) != digest) return refuse("");

  DigestParts now = parts_of(review, paths);
  PathSet passed_over;
  for (const Change& change : review.changes) {
    if (declined.contains(change.name) || declined.contains(change.ignored_with))
      passed_over.insert(change.name);
  }
  const Strings chosen = with_groups(review, paths);
  const Strings left = {declined.begin(), declined.end()};
  const auto describe = [](const std::string& key) {
    return concat(": ", key.starts_with(kRefMark) ? key.substr(1) : key, " has changed since");
  };
  const JsonValue reviewed = TRY(JsonValue::parse(text));
  for (const JsonValue& seen : reviewed.items()) {
    const std::string& key = seen.key();
    const auto part = now.extract(key);
    const bool matters =
        part ? !passed_over.contains(key)
             : (key.starts_with(kRefMark) ? paths.empty() : is_selected(chosen, key)) &&
                   (left.empty() || !is_selected(left, key));
    if (matters && (!part || part.mapped() != seen.text())) return refuse(describe(key));
  }
  for (const auto& [key, hash] : now) {
    if (!passed_over.contains(key)) return refuse(describe(key));
  }
  return {};
}

}  // namespace redoubt::workspace
