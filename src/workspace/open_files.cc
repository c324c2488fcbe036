#include "workspace/open_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/fsuid.h>
#include <sys/statfs.h>

#include <csignal>

#include "workspace/version.h"

namespace redoubt::workspace {

bool is_open_elsewhere(const Directory& tree, const std::string& path, bool or_reading) {
  const auto file = tree.open_regular(path);
  // Should the lease be broken in the instant that we hold it, SIGIO would end this process.
  if (!file || fcntl(file->get(), F_SETSIG, SIGURG) < 0) return false;
  if (fcntl(file->get(), F_SETLEASE, or_reading ? F_WRLCK : F_RDLCK) == 0 || errno != EAGAIN)
    return false;
  // A network filesystem refuses every lease that its server has not delegated, whoever asks.
  constexpr long kNetworkTypes[] = {NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC};
  struct statfs filesystem{};
  return fstatfs(file->get(), &filesystem) < 0 || !contains(kNetworkTypes, filesystem.f_type);
}

bool is_closed_to_writers(const Directory& tree, const std::string& path) {
  const auto file = tree.open_regular(path);
  if (!file || fcntl(file->get(), F_SETSIG, SIGURG) < 0) return false;
  if (fcntl(file->get(), F_SETLEASE, F_RDLCK) == 0) return true;
  if (errno != EACCES) return false;
  // A lease is for the file's owner, whom the root of a user namespace has to become.
  const int own = setfsuid(file_status(file->get()).value_or(FileStatus{}).st_uid);
  const bool is_leased = fcntl(file->get(), F_SETLEASE, F_RDLCK) == 0;
  setfsuid(own);
  return is_leased;
}

std::string describe_user_of(const std::string& path) {
  const auto processes = Directory::open("/proc");
  for (const std::string& process : processes ? DiskTree(*processes).names_in("") : Strings()) {
    if (!parse_unsigned(process)) continue;
    for (const std::string& fd : DiskTree(*processes).names_in(process + "/fd")) {
      if (processes->link_target(concat(process, "/fd/", fd)) != path) continue;
      // A sandbox has its own file at the same path.
      const auto theirs = file_status(concat("/proc/", process, "/fd/", fd));
      if (theirs && theirs->st_dev == file_status(path).value_or(FileStatus{}).st_dev) {
        return concat(trim(processes->read(process + "/comm").value_or("")), " (process ", process,
                      ")");
      }
    }
  }
  return "another program";
}

}  // namespace redoubt::workspace
