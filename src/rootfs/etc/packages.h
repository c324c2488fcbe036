#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/result.h"

// What the system's package managers say that they have put in /etc.
namespace redoubt::rootfs {

struct PackagedPath {
  // In hex, of a file's content or a link's target. Several packages may claim one path.
  Strings digests;
  // dpkg lists a link without its target.
  bool lacks_link_target = false;

  // Whether these bytes have one of the digests.
  bool matches(std::string_view bytes) const;
};

// By path relative to /etc.
using PackagedPaths = std::map<std::string, PackagedPath>;

// Each of these adds to `paths`, and skips what it does not understand.
// The Conffiles fields of /var/lib/dpkg/status.
void parse_dpkg_status(std::string_view text, PackagedPaths& paths);
// A package's .list and .md5sums in /var/lib/dpkg/info. The first gives the paths that it added.
Strings parse_dpkg_list(std::string_view text, PackagedPaths& paths);
void parse_dpkg_md5sums(std::string_view text, PackagedPaths& paths);
// What rpm prints for kRpmQueryFormat.
constexpr const char* kRpmQueryFormat = "[%{FILENAMES}\t%{FILEDIGESTS}\t%{FILELINKTOS}\n]";
void parse_rpm_query(std::string_view text, PackagedPaths& paths);
// A package's mtree in /var/lib/pacman/local, decompressed.
void parse_pacman_mtree(std::string_view text, PackagedPaths& paths);
// /lib/apk/db/installed.
void parse_apk_database(std::string_view text, PackagedPaths& paths);

}  // namespace redoubt::rootfs
