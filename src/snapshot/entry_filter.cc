#include "snapshot/entry_filter.h"

#include <unistd.h>

#include <climits>
#include <cstring>

#include "base/crypto.h"
#include "base/glob.h"
#include "base/path.h"
#include "image/rooted_path.h"

namespace redoubt::snapshot {
namespace {

constexpr size_t kLargestEdited = 64 * kMiB;
constexpr size_t kSearchedAtOnce = 256 * kKiB;
constexpr const char* kHasSecret = "it has a secret or a placeholder in it";
constexpr const char* kHasAuthority = "it has redoubt's certificate authority in it";
// Every runtime writes these itself.
constexpr std::string_view kOfEachStart[] = {"etc/hosts", "etc/hostname", "etc/resolv.conf"};

Verdict leave_out(std::string reason = {}) {
  return {.is_taken = false, .reason = std::move(reason)};
}

}  // namespace

EntryFilter::EntryFilter(const PackPlan& plan, image::LayerStack system, image::LayerStack image)
    : plan_(plan),
      system_(std::move(system)),
      image_(std::move(image)),
      secrets_(plan.secrets),
      authority_(plan.authority) {
  const auto add = [&](std::string path) {
    while (scaffolding_.insert(path).second) path = parent_path(path);
  };
  for (const char* path : {"dev", "proc", "sys"}) add(path);
  for (const std::string& path : plan.mount_points) add(path);
  for (const auto& [path, digests] : plan.generated_digests) add(parent_path(path));
  for (const auto& [path, reason] : plan.withheld) add(parent_path(path));
}

std::string EntryFilter::why_withheld(const std::string& path) const {
  if (const auto found = plan_.withheld.find(path); found != plan_.withheld.end())
    return found->second;
  for (const auto& [pattern, reason] : plan_.withheld_patterns) {
    if (glob_matches(pattern, path)) return reason;
  }
  if (base_name(path).starts_with(".wh.")) return "in an image, such a name stands for a deletion";
  if (split(path, '/').size() > image::kMaxImageDepth || path.size() >= PATH_MAX - 8)
    return "it lies too deep for an image";
  return secrets_.are_in(path) ? "its name has a secret or a placeholder in it" : "";
}

bool EntryFilter::is_generated(const std::string& path, std::string_view content) const {
  const auto found = plan_.generated_digests.find(path);
  return found != plan_.generated_digests.end() && found->second.contains(sha256_hex(content));
}

Verdict EntryFilter::judge_link(const std::string& path, const std::string& target) const {
  if (is_generated(path, target)) return leave_out();
  if (secrets_.are_in(target)) return leave_out(kHasSecret);
  // update-ca-certificates and its like link to each authority.
  if (!has_text(path, "cert") && !has_text(path, "ssl") && !has_text(path, "pki")) return {};
  const std::string real = image::resolve_in_root(system_, path).value_or("");
  const std::string content = system_.read(real, 16 * kKiB).value_or("");
  const bool leads_to_authority = authority_.needles().are_in(content) &&
                                  trim(authority_.removed_from(content).value_or("")).empty();
  return leads_to_authority ? leave_out() : Verdict();
}

Result<EntryFilter::Findings> EntryFilter::search(int fd) {
  const size_t overlap = std::max(secrets_.longest(), authority_.needles().longest());
  buffer_.resize(kSearchedAtOnce + overlap);
  Findings findings;
  for (off_t offset = 0; !findings.has_secret; offset += kSearchedAtOnce) {
    const ssize_t size = pread(fd, buffer_.data(), buffer_.size(), offset);
    TRY(check(size, "cannot read it"));
    const std::string_view piece(buffer_.data(), size);
    findings.has_secret = secrets_.are_in(piece);
    findings.has_authority = findings.has_authority || authority_.needles().are_in(piece);
    if (piece.size() < buffer_.size()) break;
  }
  return findings;
}

Verdict EntryFilter::judge_content(const std::string& path, const std::string& content) const {
  if (is_generated(path, content)) return leave_out();
  if (contains(kOfEachStart, path)) return leave_out("each sandbox gets its own");
  const auto original = image::read_in_root(image_, path, kLargestEdited);
  Verdict verdict{.content = content};
  std::string& text = *verdict.content;
  if (const auto lines = plan_.generated_lines.find(path); lines != plan_.generated_lines.end())
    text = without_generated_lines(text, lines->second, original.value_or(""));
  if (authority_.needles().are_in(text)) {
    auto rest = authority_.removed_from(text);
    if (!rest) return leave_out(kHasAuthority);
    text = std::move(*rest);
    verdict.reason = "it is kept without redoubt's certificate authority";
  }
  if (secrets_.are_in(text)) return leave_out(kHasSecret);
  if (text == content) return {};
  if (trim(text) != trim(original.value_or(""))) return verdict;
  return leave_out(plan_.generated_digests.contains(path) ? "" : kHasAuthority);
}

Result<Verdict> EntryFilter::judge_file(const std::string& path, int fd, uint64_t size) {
  if (size == 0 && plan_.mount_points.contains(path)) return leave_out();
  const Findings findings = TRY(search(fd));
  const bool may_have_ours = findings.has_authority || plan_.generated_digests.contains(path) ||
                             contains(kOfEachStart, path);
  if (may_have_ours && size <= kLargestEdited)
    return judge_content(path, TRY(read_all(fd, kLargestEdited)));
  if (findings.has_secret) return leave_out(kHasSecret);
  return findings.has_authority ? leave_out(kHasAuthority) : Verdict();
}

}  // namespace redoubt::snapshot
