#include "rootfs/etc/package_databases.h"

#include <dirent.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/directory.h"
#include "base/process.h"

namespace redoubt::rootfs {
namespace {

constexpr size_t kLargestDatabase = 512 * kMiB;
constexpr unsigned kRpmTimeoutSeconds = 60;

constexpr const char* kDpkgStatus = "/var/lib/dpkg/status";
constexpr const char* kPacmanPackages = "/var/lib/pacman/local";
constexpr const char* kApkDatabase = "/lib/apk/db/installed";
constexpr const char* kRpmDirectories[] = {"/usr/lib/sysimage/rpm", "/var/lib/rpm"};
// Of its three formats: SQLite, with a write-ahead log, ndb and Berkeley DB.
constexpr const char* kRpmFiles[] = {"/rpmdb.sqlite", "/rpmdb.sqlite-wal", "/Packages.db",
                                     "/Packages"};

// Leaves out ctime, which even an rpm query can change.
std::string database_stamp(const std::string& path) {
  const auto status = file_status(path);
  if (!status) return {};
  return concat(path, " ", status->st_ino, " ", status->st_size, " ", nanoseconds(status->st_mtim),
                "\n");
}

std::string rpm_stamp(const std::string& directory) {
  std::string stamp;
  if (!is_directory(directory)) return stamp;
  for (const char* name : kRpmFiles) stamp += database_stamp(directory + name);
  return stamp;
}

Result<> read_dpkg(PackagedPaths& paths) {
  if (!file_status(kDpkgStatus)) return {};
  parse_dpkg_status(TRY(read_file(kDpkgStatus, kLargestDatabase)), paths);
  const Directory info = TRY(Directory::open("/var/lib/dpkg/info"));
  constexpr std::string_view kList = ".list";
  for (const DirectoryEntry& entry : TRY(info.entries())) {
    if (!entry.name.ends_with(kList)) continue;
    const Strings unmarked =
        parse_dpkg_list(info.read(entry.name, kLargestDatabase).value_or(""), paths);
    // Few packages ship a file in /etc that is not a conffile, and the checksums are long to read.
    const auto is_file = [](const std::string& path) { return is_regular_file("/etc/" + path); };
    if (std::ranges::none_of(unmarked, is_file)) continue;
    const std::string package = entry.name.substr(0, entry.name.size() - kList.size());
    parse_dpkg_md5sums(info.read(package + ".md5sums", kLargestDatabase).value_or(""), paths);
  }
  return {};
}

// Only rpm can read all of its formats. It gets none of the user's variables or macros.
Result<> query_rpm(const std::string& directory, PackagedPaths& paths) {
  const std::string rpm = find_program("rpm", "/usr/bin:/bin");
  if (rpm.empty()) return {};
  const auto limit_time = [] {
    alarm(kRpmTimeoutSeconds);
    return Result<>();
  };
  const ProgramOutput output = TRY(run_for_output(
      {.path = rpm,
       .arguments = {"rpm", "--dbpath", directory, "--query", "--all", "--nodigest",
                     "--nosignature", "--queryformat", kRpmQueryFormat, "dirnames=/etc/*"},
       .environment = {{"HOME", "/nonexistent"}, {"LC_ALL", "C"}},
       .prepare = limit_time},
      kLargestDatabase));
  if (output.status != 0) return fail(concat("rpm --query --all exited with ", output.status));
  parse_rpm_query(output.text, paths);
  return {};
}

Result<> read_rpm(PackagedPaths& paths) {
  for (const char* directory : kRpmDirectories) {
    if (!rpm_stamp(directory).empty()) return query_rpm(directory, paths);
  }
  return {};
}

std::string read_gzip_file(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  std::string text;
  std::array<char, 65536> block;
  while (file && text.size() < kLargestDatabase) {
    const int count = gzread(file.get(), block.data(), block.size());
    if (count <= 0) break;
    text.append(block.data(), count);
  }
  return text;
}

Result<> read_pacman(PackagedPaths& paths) {
  if (!is_directory(kPacmanPackages)) return {};
  const Directory packages = TRY(Directory::open(kPacmanPackages));
  for (const DirectoryEntry& entry : TRY(packages.entries())) {
    if (entry.type != DT_DIR) continue;
    if (has_text(packages.read(entry.name + "/files", kLargestDatabase).value_or(""), "\netc/"))
      parse_pacman_mtree(read_gzip_file(packages.path_of(entry.name + "/mtree")), paths);
  }
  return {};
}

Result<> read_apk(PackagedPaths& paths) {
  if (!file_status(kApkDatabase)) return {};
  parse_apk_database(TRY(read_file(kApkDatabase, kLargestDatabase)), paths);
  return {};
}

}  // namespace

std::string package_databases_stamp() {
  std::string stamp;
  // pacman's own directory changes when a transaction ends, and removes its lock.
  for (const char* path : {kDpkgStatus, kPacmanPackages, "/var/lib/pacman", kApkDatabase})
    stamp += database_stamp(path);
  for (const char* directory : kRpmDirectories) stamp += rpm_stamp(directory);
  return stamp;
}

PackagedPaths read_package_databases(std::vector<Error>& failures) {
  PackagedPaths paths;
  for (const auto read : {read_dpkg, read_rpm, read_pacman, read_apk}) {
    if (const auto result = read(paths); !result) failures.push_back(result.error());
  }
  return paths;
}

}  // namespace redoubt::rootfs
