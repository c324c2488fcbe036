#include "store/kept_home/project_home.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/path.h"

namespace redoubt::store {
namespace {

constexpr const char* kRunsName = "runs";

}  // namespace

std::string ProjectHome::key_of(const std::string& project, const std::string& identity) {
  constexpr size_t kKeyLength = 32;
  return sha256_hex(concat(identity, '\0', project)).substr(0, kKeyLength);
}

Result<ProjectHome> ProjectHome::open(const Directory& state, const std::string& key) {
  Directory homes = TRY(state.subdirectory(kFolderName));
  Directory own = TRY(homes.subdirectory(key));
  TRY(check(TEMP_FAILURE_RETRY(flock(own.fd(), LOCK_EX)), "cannot lock ", own.path()));
  // It may have been pruned during the wait.
  const auto in_place = TRY(homes.status(key));
  if (!in_place || in_place->st_ino != TRY(file_status(own.fd())).st_ino)
    return fail_with_errno(ENOENT, "cannot open " + own.path());
  return ProjectHome(std::move(homes), std::move(own));
}

Result<ProjectHome> ProjectHome::use(const Directory& state, const std::string& key,
                                     const std::string& project) {
  while (true) {
    TRY(state.make_subdirectory(join_path(kFolderName, key)));
    auto home = open(state, key);
    if (!home && home.error().is_not_found()) continue;
    if (!home) return home;
    const Directory& own = home->directory_;
    if (own.read(kProjectName).value_or("") != project) TRY(own.replace(kProjectName, project));
    TRY(check(utimensat(own.fd(), kProjectName, nullptr, 0), "cannot touch ", own.path()));
    return home;
  }
}

Result<std::vector<ProjectHome::Run>> ProjectHome::runs() const {
  std::vector<Run> runs;
  const Directory files = TRY(directory_.make_subdirectory(kRunsName));
  for (const DirectoryEntry& entry : TRY(files.entries())) {
    const Fd file = TRY(files.open_regular(entry.name));
    runs.push_back({.id = entry.name,
                    .is_alive = flock(file.get(), LOCK_SH | LOCK_NB) < 0,
                    .cache_layers = split(TRY(read_all(file.get(), kKiB)), ' ')});
  }
  return runs;
}

Result<Fd> ProjectHome::begin_run(const std::string& id, const Strings& cache_layers) const {
  const Directory files = TRY(directory_.make_subdirectory(kRunsName));
  // A new file, since the sandbox's last run may still have its lock on the old one.
  TRY(files.remove(id));
  Fd file = TRY(files.open_file(id, O_WRONLY | O_CREAT | O_EXCL, 0600));
  TRY(check(flock(file.get(), LOCK_EX), "cannot lock ", files.path_of(id)));
  TRY(located(write_all(file.get(), join(cache_layers, " ")), files.path_of(id)));
  return file;
}

Result<> ProjectHome::end_run(const std::string& id) const {
  return directory_.remove(join_path(kRunsName, id));
}

Result<> ProjectHome::remove() const {
  // Garbage collection knows this prefix, should the removal be interrupted.
  const std::string key = base_name(directory_.path());
  const std::string draft = concat(".draft-", to_hex(random_bytes(6)));
  return homes_.remove(homes_.move(key, homes_, draft) ? draft : key);
}

}  // namespace redoubt::store
