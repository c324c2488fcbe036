#include "rootfs/etc/packages.h"

// OpenSSL's newer digest interface takes milliseconds to start, and refuses MD5 in FIPS mode.
#define OPENSSL_SUPPRESS_DEPRECATED

#include <algorithm>
#include <array>
#include <cstring>

#include <openssl/md5.h>
#include <openssl/sha.h>

#include "base/crypto.h"
#include "base/path.h"

namespace redoubt::rootfs {
namespace {

template <size_t Size, typename State>
std::string digest_with(int (*begin)(State*), int (*add)(State*, const void*, size_t),
                        int (*finish)(unsigned char*, State*), std::string_view bytes) {
  State state;
  std::array<unsigned char, Size> digest{};
  begin(&state);
  add(&state, bytes.data(), bytes.size());
  finish(digest.data(), &state);
  return to_hex({reinterpret_cast<const char*>(digest.data()), Size});
}

// The length of a digest tells its algorithm.
std::string digest_of_length(size_t hex_digits, std::string_view bytes) {
  switch (hex_digits / 2) {
    case MD5_DIGEST_LENGTH:
      return digest_with<MD5_DIGEST_LENGTH>(MD5_Init, MD5_Update, MD5_Final, bytes);
    case SHA_DIGEST_LENGTH:
      return sha1_hex(bytes);
    case SHA512_DIGEST_LENGTH:
      return digest_with<SHA512_DIGEST_LENGTH>(SHA512_Init, SHA512_Update, SHA512_Final, bytes);
    default:
      return sha256_hex(bytes);
  }
}

// What follows `prefix` on each line that starts with it. A database has many thousands of others.
std::vector<std::string_view> lines_after(std::string_view prefix, std::string_view text) {
  std::vector<std::string_view> lines;
  const char* const start = text.data();
  while (const void* hit = memmem(text.data(), text.size(), prefix.data(), prefix.size())) {
    const char* const at = static_cast<const char*>(hit);
    const Halves line = cut(text.substr(at - text.data() + prefix.size()), '\n');
    if (at == start || at[-1] == '\n') lines.push_back(line.before);
    if (line.after.empty()) break;
    text = line.after;
  }
  return lines;
}

// Null for a path that is not in its plain form.
PackagedPath* note_path(PackagedPaths& paths, std::string_view path, std::string_view digest = {}) {
  if (path.empty() || absolute_path("/", path).substr(1) != path) return nullptr;
  PackagedPath& entry = paths[std::string(path)];
  if (!digest.empty()) entry.digests.emplace_back(digest);
  return &entry;
}

// mtree writes a space as \040.
std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto code = text[0] == '\\' ? parse_unsigned(text.substr(1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[0];
    text.remove_prefix(std::min<size_t>(code ? 4 : 1, text.size()));
  }
  return plain;
}

}  // namespace

bool PackagedPath::matches(std::string_view bytes) const {
  return std::ranges::any_of(digests, [&](const std::string& digest) {
    return digest == digest_of_length(digest.size(), bytes);
  });
}

void parse_dpkg_status(std::string_view text, PackagedPaths& paths) {
  for (std::string_view field : lines_after("Conffiles:", text)) {
    std::string_view rest = cut(text.substr(field.data() - text.data()), '\n').after;
    for (; rest.starts_with(' '); rest = cut(rest, '\n').after) {
      std::string_view line = cut(rest, '\n').before;
      for (const std::string_view flag : {" remove-on-upgrade", " obsolete"}) {
        if (line.ends_with(flag)) line.remove_suffix(flag.size());
      }
      constexpr std::string_view kStart = " /etc/";
      if (!line.starts_with(kStart)) continue;
      line.remove_prefix(kStart.size());
      if (const size_t space = line.rfind(' '); space != std::string_view::npos)
        note_path(paths, line.substr(0, space), line.substr(space + 1));
    }
  }
}

Strings parse_dpkg_list(std::string_view text, PackagedPaths& paths) {
  Strings added;
  for (const std::string_view path : lines_after("/etc/", text)) {
    PackagedPath* entry = note_path(paths, path);
    if (entry == nullptr || !entry->digests.empty()) continue;
    entry->lacks_link_target = true;
    added.emplace_back(path);
  }
  return added;
}

void parse_dpkg_md5sums(std::string_view text, PackagedPaths& paths) {
  for (Halves line{.after = text}; !line.after.empty();) {
    line = cut(line.after, '\n');
    const Halves words = cut(line.before, ' ');
    for (const std::string_view start : {" etc/", " ./etc/"}) {
      if (!words.after.starts_with(start)) continue;
      if (PackagedPath* entry = note_path(paths, words.after.substr(start.size()), words.before))
        entry->lacks_link_target = false;
    }
  }
}

void parse_rpm_query(std::string_view text, PackagedPaths& paths) {
  for (const std::string_view line : lines_after("/etc/", text)) {
    const Halves path = cut(line, '\t');
    const Halves digest = cut(path.after, '\t');
    note_path(paths, path.before, digest.after.empty() ? digest.before : sha256_hex(digest.after));
  }
}

void parse_pacman_mtree(std::string_view text, PackagedPaths& paths) {
  for (const std::string_view line : lines_after("./etc/", text)) {
    const Halves path = cut(line, ' ');
    std::string digest;
    for (const std::string& word : split(path.after, ' ')) {
      const Halves keyword = cut(word, '=');
      if (keyword.before == "sha256digest") digest = keyword.after;
      if (keyword.before == "link") digest = sha256_hex(without_octal_escapes(keyword.after));
    }
    note_path(paths, without_octal_escapes(path.before), digest);
  }
}

// F names a directory, R a file in it, and Z has that file's checksum: Q1 is SHA-1 and Q2 SHA-256.
void parse_apk_database(std::string_view text, PackagedPaths& paths) {
  std::optional<std::string> directory;
  PackagedPath* file = nullptr;
  for (Halves line{.after = text}; !line.after.empty();) {
    line = cut(line.after, '\n');
    const auto [field, value, found] = cut(line.before, ':');
    if (field == "F" || !found) {
      file = nullptr;
      directory =
          is_within(value, "etc") ? std::optional(relative_path(value, "etc")) : std::nullopt;
      if (directory) note_path(paths, *directory);
    } else if (field == "R" && directory) {
      file = note_path(paths, join_path(*directory, value));
    } else if (field == "Z" && file != nullptr && value.starts_with('Q') && value.size() > 2) {
      if (const auto digest = from_base64(value.substr(2)))
        file->digests.push_back(to_hex(*digest));
    }
  }
}

}  // namespace redoubt::rootfs
