#include "snapshot/scrubbing.h"

#include <algorithm>
#include <cstring>

#include "base/crypto.h"

namespace redoubt::snapshot {
namespace {

// Anything shorter would be found by chance.
constexpr size_t kShortestNeedle = 8;
constexpr std::string_view kBegin = "-----BEGIN ";
constexpr std::string_view kEnd = "-----END ";

std::string decoded_block(std::string_view block) {
  std::string body;
  for (const std::string& line : split(block, '\n')) {
    if (!trim(line).starts_with("-----")) body += trim(line);
  }
  return from_base64(body).value_or("");
}

// A certificate ends in its signature, which nothing else has. However PEM is wrapped, one of these
// pieces lies within a line.
Strings ends_of(const std::string& der) {
  constexpr size_t kPiece = 18;
  Strings pieces;
  for (size_t i = 1; i <= 2 && i * kPiece <= der.size(); ++i)
    pieces.push_back(der.substr(der.size() - (i * kPiece), kPiece));
  return pieces;
}

class JavaReader {
 public:
  explicit JavaReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(size_t size) {
    is_intact_ = is_intact_ && size <= rest_.size();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  uint32_t number(size_t size) {
    uint32_t value = 0;
    for (const char byte : take(size)) value = (value << 8) | static_cast<uint8_t>(byte);
    return value;
  }
  std::string_view counted(size_t size) { return take(number(size)); }
  std::string_view rest() const { return rest_; }
  bool is_intact() const { return is_intact_; }

 private:
  std::string_view rest_;
  bool is_intact_ = true;
};

// Of the password that every Java comes with, a fixed phrase and the content.
std::string java_checksum(std::string_view store) {
  std::string summed;
  for (const char letter : std::string_view("changeit")) summed += {'\0', letter};
  const std::string hex = sha1_hex(concat(summed, "Mighty Aphrodite", store));
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2)
    bytes += static_cast<char>(parse_unsigned(hex.substr(at, 2), 16).value_or(0));
  return bytes;
}

}  // namespace

Needles::Needles(const Strings& values) {
  for (const std::string& value : values) {
    if (value.size() < kShortestNeedle) continue;
    needles_.push_back(value);
    // Only whole groups of three bytes are the same wherever the value lies.
    for (size_t skipped = 0; skipped < 3; ++skipped)
      needles_.push_back(to_base64(value.substr(skipped, (value.size() - skipped) / 3 * 3)));
  }
  for (const std::string& needle : needles_) longest_ = std::max(longest_, needle.size());
}

bool Needles::are_in(std::string_view bytes) const {
  return !bytes.empty() && std::ranges::any_of(needles_, [&](const std::string& needle) {
    return memmem(bytes.data(), bytes.size(), needle.data(), needle.size()) != nullptr;
  });
}

Authority::Authority(std::string_view pem) : der_(decoded_block(pem)), needles_(ends_of(der_)) {}

// OpenSSL's "TRUSTED CERTIFICATE" has more after the certificate.
std::string Authority::without_pem(std::string_view text) const {
  std::string kept;
  for (size_t end = 0; (end = text.find(kEnd)) != std::string_view::npos;) {
    const size_t begin = std::min(text.rfind(kBegin, end), end);
    const size_t next = std::min(text.find('\n', end), text.size() - 1) + 1;
    const bool is_ours = decoded_block(text.substr(begin, next - begin)).starts_with(der_);
    kept += text.substr(0, is_ours ? begin : next);
    text.remove_prefix(next);
  }
  return kept += text;
}

std::optional<std::string> Authority::without_java_entry(std::string_view store) const {
  constexpr uint32_t kTrustedCertificate = 2;
  constexpr size_t kTimeBytes = 8;
  JavaReader reader(store);
  std::string kept(reader.take(8));
  std::string entries;
  uint32_t count = 0;
  for (uint32_t left = reader.number(4); left > 0; --left) {
    const std::string_view before = reader.rest();
    if (reader.number(4) != kTrustedCertificate) return std::nullopt;
    reader.counted(2);
    reader.take(kTimeBytes);
    reader.counted(2);
    if (reader.counted(4) == der_) continue;
    entries += before.substr(0, before.size() - reader.rest().size());
    ++count;
  }
  if (!reader.is_intact() ||
      reader.rest() != java_checksum(store.substr(0, store.size() - reader.rest().size())))
    return std::nullopt;
  for (int shift = 24; shift >= 0; shift -= 8) kept += static_cast<char>(count >> shift);
  kept += entries;
  return kept + java_checksum(kept);
}

std::optional<std::string> Authority::removed_from(std::string_view content) const {
  using namespace std::string_view_literals;
  // Cutting a block out of a binary file would break it.
  std::optional<std::string> rest;
  if (content.starts_with("\xfe\xed\xfe\xed\0\0\0\2"sv)) {
    rest = without_java_entry(content);
  } else if (!contains(content, '\0')) {
    rest = without_pem(content);
  }
  return rest && !needles_.are_in(*rest) ? rest : std::nullopt;
}

std::string without_generated_lines(std::string_view edited, const std::set<std::string>& generated,
                                    std::string_view original) {
  const Strings originals = split(original, '\n');
  const std::set<std::string> had(originals.begin(), originals.end());
  const Strings present = split(edited, '\n');
  std::set<std::string> taken(present.begin(), present.end());
  std::string text;
  for (const std::string& line : originals) {
    if (!generated.contains(line) && taken.insert(line).second) text += line + "\n";
  }
  // A heading of ours stays where a line has been added beneath it.
  std::string heading;
  while (!edited.empty()) {
    const Halves halves = cut(edited, '\n');
    const std::string line(halves.before);
    edited = halves.after;
    const bool is_ours = generated.contains(line) && !had.contains(line);
    if (line.starts_with('[')) heading = is_ours ? line + "\n" : "";
    if (!is_ours) text += concat(line.empty() ? "" : std::exchange(heading, ""), line, "\n");
  }
  return text;
}

}  // namespace redoubt::snapshot
