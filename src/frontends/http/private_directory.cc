#include "frontends/http/private_directory.h"

#include <sys/file.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/path.h"

namespace redoubt::http {
namespace {

constexpr const char* kServersName = "servers";
constexpr const char* kApiSocketName = "api";

void remove_unlocked(const Directory& parent) {
  for (const DirectoryEntry& entry : parent.entries().value_or(std::vector<DirectoryEntry>())) {
    const auto other = parent.subdirectory(entry.name);
    if (other && flock(other->fd(), LOCK_EX | LOCK_NB) == 0)
      ignore_failure(parent.remove(entry.name));
  }
}

}  // namespace

Result<PrivateDirectory> PrivateDirectory::make(const Directory& state) {
  const std::string name = to_hex(random_bytes(4));
  PrivateDirectory made;
  const std::string path = state.path_of(concat(kServersName, "/", name, "/", kApiSocketName));
  if (path.size() >= sizeof(sockaddr_un::sun_path)) {
    std::string shorter = "/tmp/redoubt-XXXXXX";
    if (mkdtemp(shorter.data()) == nullptr) return fail_errno("cannot make a directory in /tmp");
    made.parent_ = TRY(Directory::open("/tmp"));
    made.own_ = TRY(Directory::open(shorter));
    return made;
  }
  made.parent_ = TRY(state.make_subdirectory(kServersName));
  const int parent = made.parent_.fd();
  TRY(check(TEMP_FAILURE_RETRY(flock(parent, LOCK_EX)), "cannot lock ", made.parent_.path()));
  remove_unlocked(made.parent_);
  Directory own = TRY(made.parent_.make_subdirectory(name));
  TRY(check(flock(own.fd(), LOCK_EX | LOCK_NB), "cannot lock ", own.path()));
  made.own_ = std::move(own);
  flock(parent, LOCK_UN);
  return made;
}

PrivateDirectory::~PrivateDirectory() {
  if (own_.fd() >= 0) ignore_failure(parent_.remove(base_name(own_.path())));
}

std::string PrivateDirectory::socket_path() const {
  return own_.path_of(kApiSocketName);
}

}  // namespace redoubt::http
