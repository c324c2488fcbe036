#include "backend/init/user.h"

#include <grp.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "confine/capabilities.h"

namespace redoubt::backend {

Result<> become_user(const init_protocol::User& user) {
  // A change of user can make a process dumpable, and then it must not hold the init's channel.
  close(init_protocol::kChannelFd);
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    ignore_failure(fchown(stream, user.uid, user.gid));
    // So that a server can reopen /dev/stdout after it has changed its user.
    if (isatty(stream) == 0) fchmod(stream, 0666);
  }
  TRY(check(setgroups(user.groups.size(), user.groups.data()), "cannot change groups"));
  TRY(check(setresgid(user.gid, user.gid, user.gid), "cannot change group"));
  return check(setresuid(user.uid, user.uid, user.uid), "cannot change user");
}

Result<> create_files_as(const init_protocol::User& user) {
  setfsgid(user.gid);
  setfsuid(user.uid);
  return confine::set_capabilities(confine::root_capabilities());
}

}  // namespace redoubt::backend
