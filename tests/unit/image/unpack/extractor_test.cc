// Tries, as the confined extractor, what a subverted one would.

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <gtest/gtest.h>

#include "base/process.h"
#include "image/unpack/workers.h"
#include "support/temporary_directory.h"

namespace redoubt::image {
namespace {

// Says whether it succeeded.
using Attempt = std::function<bool()>;

long open_with(const std::string& path, uint64_t flags) {
  open_how how{.flags = flags};
  return syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how);
}

class Extractor : public testing::Test {
 protected:
  void SetUp() override {
    root_ = top_.make_subdirectory("root").value();
    ASSERT_TRUE(top_.create("canary", "canary"));
    ASSERT_TRUE(root_.create("own", "own"));
    ASSERT_TRUE(root_.make_link("link", top_.path_of("canary")));
  }

  bool succeeds(const Attempt& attempt, bool is_confined) const {
    const pid_t child = fork();
    if (child == 0) {
      if (is_confined ? !confine_to_tree(root_) : fchdir(root_.fd()) < 0) _exit(2);
      _exit(attempt() ? 0 : 1);
    }
    const int status = wait_for_exit(child);
    EXPECT_LE(status, 1);
    return status == 0;
  }

  TemporaryDirectory top_;
  Directory root_;
};

TEST_F(Extractor, ReachesNoFileOutsideItsTree) {
  using OnPath = bool (*)(const std::string&);
  const std::pair<const char*, OnPath> actions[] = {
      {"read", [](const std::string& path) { return open_with(path, O_RDONLY) >= 0; }},
      {"write", [](const std::string& path) { return open_with(path, O_WRONLY) >= 0; }},
      {"stat", [](const std::string& path) { return file_status(path).has_value(); }},
      {"utimensat",
       [](const std::string& path) { return utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0; }},
      // Landlock does not check a file that is opened for neither reading nor writing.
      {"fchmod",
       [](const std::string& path) {
         return fchmod(static_cast<int>(open_with(path, O_ACCMODE)), 0640) == 0;
       }},
      {"link", [](const std::string& path) {
         return linkat(AT_FDCWD, path.c_str(), AT_FDCWD, "twin", AT_SYMLINK_FOLLOW) == 0 &&
                unlinkat(AT_FDCWD, "twin", 0) == 0;
       }}};
  for (const auto& action : actions) {
    SCOPED_TRACE(action.first);
    EXPECT_TRUE(succeeds(std::bind_front(action.second, "own"), true));
    for (const std::string& path : Strings{top_.path_of("canary"), "../canary", "link"}) {
      EXPECT_TRUE(succeeds(std::bind_front(action.second, path), false)) << path;
      EXPECT_FALSE(succeeds(std::bind_front(action.second, path), true)) << path;
    }
  }
}

TEST_F(Extractor, MakesNoSocketProcessOrSpecialFile) {
  const std::pair<const char*, Attempt> attempts[] = {
      {"socket", [] { return socket(AF_INET, SOCK_STREAM, 0) >= 0; }},
      {"fork", [] { return fork() >= 0; }},
      {"signal", [] { return kill(getpid(), 0) == 0; }},
      {"FIFO", [] { return mkfifo("fifo", 0600) == 0 && unlinkat(AT_FDCWD, "fifo", 0) == 0; }},
      {"set-id",
       [] { return fchmod(static_cast<int>(open_with("own", O_RDONLY)), S_ISUID | 0600) == 0; }},
      {"the C library's open", [] { return open("own", O_RDONLY) >= 0; }}};
  for (const auto& [name, attempt] : attempts) {
    EXPECT_TRUE(succeeds(attempt, false)) << name;
    EXPECT_FALSE(succeeds(attempt, true)) << name;
  }
}

}  // namespace
}  // namespace redoubt::image
