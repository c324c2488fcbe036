#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/directory.h"
#include "base/encoding.h"
#include "base/path.h"
#include "tools/scan/formats/recognise.h"
#include "tools/scan/scan.h"

namespace redoubt::scan {
namespace {

// Other people's files, and tools' own.
constexpr std::string_view kSkippedDirectories =
    ".git .hg .svn node_modules .venv venv site-packages __pycache__ .tox .terraform";
constexpr size_t kDeepestDirectory = 100;
constexpr size_t kGlanceBytes = 64 * kKiB;

// Adds to `bytes` until it has that many, or the file ends.
Result<> read_up_to(int fd, size_t size, std::string& bytes) {
  for (size_t got = 1; got > 0 && bytes.size() < size;) {
    const size_t had = bytes.size();
    bytes.resize(std::min(size, had + kGlanceBytes));
    got = TRY(read_some(fd, bytes.data() + had, bytes.size() - had));
    bytes.resize(had + got);
  }
  return {};
}

class PathScanner {
 public:
  explicit PathScanner(const Options& options) : options_(options) {}

  void scan_named(const std::string& path) {
    if (path == "-") return note(path, scan_open_file("stdin", STDIN_FILENO, true));
    note(path, is_directory(path) ? scan_directory(path, 0) : scan_file(path, true));
  }

  Report report;

 private:
  void note(const std::string& path, const Result<>& result) {
    if (result) return;
    const Error& error = result.error();
    const std::string reason = error.errno_value == 0
                                   ? error.message
                                   : concat("cannot be read: ", strerrordesc_np(error.errno_value));
    report.problems.push_back(
        {path,
         {0, reason, error.errno_value == 0 ? error.fix : "check the path and its permissions"}});
  }

  Result<> scan_directory(const std::string& path, size_t depth) {
    if (depth > kDeepestDirectory)
      return fail(concat("it is more than ", kDeepestDirectory, " directories deep"),
                  "name it on its own");
    std::vector<DirectoryEntry> entries = TRY(TRY(Directory::open(path)).entries());
    std::ranges::sort(entries, {}, &DirectoryEntry::name);
    for (const DirectoryEntry& entry : entries) {
      const std::string child = path == "." ? entry.name : join_path(path, entry.name);
      if (entry.type == DT_DIR) {
        if (!is_one_of(entry.name, kSkippedDirectories))
          note(child, scan_directory(child, depth + 1));
      } else if (may_be_a_setup(child) && is_regular_file(child)) {
        note(child, scan_file(child, false));
      }
    }
    return {};
  }

  Result<> scan_file(const std::string& path, bool is_named) {
    // What is named may be a pipe, as in <(docker inspect ...).
    const Fd file = TRY(open_file(path, O_RDONLY | O_NOCTTY | (is_named ? 0 : O_NONBLOCK)));
    const FileStatus status = TRY(file_status(file.get()));
    if (scanned_.contains({status.st_dev, status.st_ino})) return {};
    const size_t before = report.files + report.problems.size();
    TRY(scan_open_file(path, file.get(), is_named));
    if (report.files + report.problems.size() > before)
      scanned_.emplace(status.st_dev, status.st_ino);
    return {};
  }

  Result<> scan_open_file(const std::string& path, int fd, bool is_named) {
    std::string bytes;
    TRY(read_up_to(fd, kGlanceBytes, bytes));
    const bool is_binary = has_text(bytes, std::string_view("\0\0\0\0", 4));
    if (!is_named && is_binary && !seems_a_setup(path, "")) return {};
    TRY(read_up_to(fd, kMaxFileBytes + 1, bytes));
    const auto decoded = text_or_fault(bytes, fd == STDIN_FILENO ? "" : path, InvalidUtf8::kKeep);
    // A set-up that cannot be decoded is reported, and not passed over as an unrelated file.
    const auto is_setup = [&](const std::string& text) { return seems_a_setup(path, text); };
    if (!is_named &&
        !(decoded ? is_setup(*decoded)
                  : is_setup("") || std::ranges::any_of(all_readings(bytes), is_setup)))
      return {};
    if (bytes.size() > kMaxFileBytes)
      return fail(concat("it is larger than ", kMaxFileBytes / kMiB, " MiB"), "split the file");
    if (!decoded) {
      const EncodingFault& fault = decoded.error();
      report.problems.push_back({path, {fault.line, fault.message, fault.fix}});
      return {};
    }
    const std::string& text = *decoded;
    if (trim(text).empty()) {
      // A failed command leaves an empty file. Only its name can show that it was meant to be a
      // set-up.
      (seems_a_setup(path, text) ? report.notices : report.problems)
          .push_back({path, {0, "it is empty", "check what wrote it"}});
    } else if (is_template(path, text)) {
      (is_named ? report.problems : report.notices)
          .push_back({path,
                      {0, "a template cannot be scanned until it is rendered",
                       "for a chart: helm template CHART | redoubt scan -"}});
    } else if (!scan_text(path, text, options_, report) && is_named) {
      return fail("this is not a kind of file that scan reads",
                  "name a Compose file, Dockerfile, Kubernetes manifest, devcontainer.json, MCP "
                  "settings, script, policy or the output of docker inspect; or a directory");
    }
    return {};
  }

  const Options& options_;
  std::set<std::pair<dev_t, ino_t>> scanned_;
};

}  // namespace

Report scan_paths(const Strings& paths, const Options& options) {
  PathScanner scanner(options);
  for (const std::string& path : paths) scanner.scan_named(path);
  return std::move(scanner.report);
}

}  // namespace redoubt::scan
