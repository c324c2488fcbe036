#include "store/fact_cache.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/version.h"

namespace redoubt::store {
namespace {

// The name carries the format: a file has a line with the seal, and then words that end in NUL.
constexpr std::string_view kDirectory = "memo.v1";

// It covers the words too, so a file that a crash cut short counts as absent.
std::string seal(std::string_view inputs, std::string_view words) {
  return sha256_hex(concat(kVersion, "\n", inputs.size(), "\n", inputs, words));
}

}  // namespace

Strings FactCache::get(std::string_view topic, std::string_view inputs,
                       const std::function<Result<Strings>()>& work_out) const {
  const std::string path = concat(kDirectory, "/", sha256_hex(topic).substr(0, 16));
  const std::string stored = state_.read(path).value_or("");
  Strings words;
  if (Halves rest = cut(stored, '\n'); rest.before == seal(inputs, rest.after)) {
    while (!rest.after.empty()) {
      rest = cut(rest.after, '\0');
      words.emplace_back(rest.before);
    }
    return words;
  }

  auto fresh = work_out();
  if (!fresh) return {};
  words = std::move(*fresh);
  std::string text;
  for (const std::string& word : words) text += word + '\0';
  if (state_.make_subdirectory(std::string(kDirectory))) {
    ignore_failure(state_.replace(path, concat(seal(inputs, text), "\n", text)));
  }
  return words;
}

std::string FactCache::stamp(const std::string& path) {
  constexpr int64_t kCoarsestTickNs = 2'000'000'000;
  const FileStatus status = file_status(path).value_or(FileStatus{});
  const int64_t changed = nanoseconds(status.st_ctim);
  // A second change within the same tick of the filesystem's clock would not show.
  const int64_t now = wall_clock_ns();
  return concat(status.st_dev, ":", status.st_ino, ":",
                now - changed < kCoarsestTickNs ? now : changed, " ");
}

}  // namespace redoubt::store
