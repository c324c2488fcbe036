#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include <gtest/gtest.h>

#include "support/temporary_directory.h"
#include "workspace/git_allowlist.h"
#include "workspace/worker/confinement.h"

namespace redoubt::workspace {
namespace {

using protocol::Writes;

bool allows(std::string_view line, bool may_write, bool as_user = false) {
  return is_allowed_git_call({.arguments = split(line, ' '), .as_user = as_user}, may_write);
}

TEST(GitAllowlist, AReviewMayOnlyRead) {
  EXPECT_TRUE(allows("--git-dir=. rev-parse -q --verify refs/heads/main", false));
  EXPECT_TRUE(allows("--literal-pathspecs ls-files -z -- -odd-name", false));
  const char* update = "-c core.fsync=all --git-dir=. update-ref -m redoubt --no-deref -d refs/a b";
  EXPECT_TRUE(allows(update, true));
  EXPECT_FALSE(allows(update, false));
}

TEST(GitAllowlist, NoOtherCommandOptionOrSettingPasses) {
  for (const char* line :
       {"", "status", "-c alias.x=y x", "--git-dir=. config --get http.extraheader",
        "--git-dir=. config --get core.autocrlf more", "config -z --show-origin --get-regexp .",
        "--git-dir=. cat-file -e --filters", "--git-dir=/elsewhere rev-parse HEAD",
        "-c core.fsync=all --git-dir=. read-tree -m -i --no-recurse-submodules -u a b"})
    EXPECT_FALSE(allows(line, true)) << line;
}

TEST(GitAllowlist, OnlySigningHasTheUsersVariablesAndAddsOnlyAnAuthor) {
  EXPECT_TRUE(allows("--git-dir=. commit-tree -S tree -p parent", true, true));
  EXPECT_FALSE(allows("--git-dir=. commit-tree -S tree", false, true));
  EXPECT_FALSE(allows("--git-dir=. rev-parse HEAD", true, true));
  GitCall call{.arguments = {"--git-dir=.", "commit-tree", "-S", "tree"},
               .as_user = true,
               .variables = {{"GIT_AUTHOR_NAME", "A"}}};
  EXPECT_TRUE(is_allowed_git_call(call, true));
  call.variables["PATH"] = "/elsewhere";
  EXPECT_FALSE(is_allowed_git_call(call, true));
}

TEST(WorkerMessages, OneLongerThanAFrameArrivesWhole) {
  FdPair ends = make_socket_pair().value();
  ipc::Channel first(std::move(ends.first));
  ipc::Channel second(std::move(ends.second));
  const protocol::Apply sent{
      {.resolved = {{"a", std::string(ipc::kMaxFrameSize + 1, 'x')}, {"b", ""}},
       .declined = {"c", "d"}}};
  const std::jthread sender([&] { EXPECT_TRUE(protocol::LongChannel(first).send(sent)); });
  const auto got =
      ipc::decode<protocol::Apply>(protocol::LongChannel(second).receive_frame().value()).value();
  EXPECT_TRUE(got.request.resolved == sent.request.resolved);
  EXPECT_EQ(got.request.declined, sent.request.declined);
}

// What a child can do once it is confined for a job; with none, it is not confined.
std::string abilities(std::optional<Writes> writes) {
  const TemporaryDirectory top;
  for (const std::string name :
       {"project", "home", "state", "state/box", "state/box/upper", "state/other", "state/history"})
    EXPECT_TRUE(top.make_subdirectory(name).value().create("file", "canary"));
  FdPair pipe = make_pipe().value();
  const pid_t child = fork();
  if (child == 0) {
    const protocol::Setup setup{
        .spec = {.roots = {{top.path_of("project"), top.path_of("state/box")}}}};
    const Directory state = top.subdirectory("state").value();
    if (writes && !confine_to_workspace(setup, state, HostGit({}, ""), {*writes})) _exit(1);
    Strings can;
    for (const std::string name : {"project", "home", "state", "state/box", "state/box/upper",
                                   "state/other", "state/history"}) {
      const std::string file = top.path_of(name + "/file");
      if (read_file(file)) can.push_back(concat(open_file(file, O_WRONLY) ? "rw:" : "r:", name));
    }
    if (socket(AF_UNIX, SOCK_STREAM, 0) >= 0) can.emplace_back("socket");
    if (kill(getppid(), 0) == 0) can.emplace_back("signal");
    _exit(write_all(pipe.second.get(), join(can, " ")) ? 0 : 1);
  }
  pipe.second.close();
  std::string text = read_all(pipe.first.get(), kKiB).value();
  EXPECT_EQ(wait_for_exit(child), 0);
  return text;
}

TEST(WorkspaceWorker, ReachesOnlyItsProjectAndItsSandbox) {
  EXPECT_EQ(abilities(std::nullopt),
            "rw:project rw:home rw:state rw:state/box rw:state/box/upper rw:state/other "
            "rw:state/history socket signal");
  EXPECT_EQ(abilities(Writes::kScratch), "r:project r:state/box rw:state/box/upper");
  EXPECT_EQ(abilities(Writes::kView), "r:project rw:state/box rw:state/box/upper");
  EXPECT_EQ(abilities(Writes::kProject),
            "rw:project rw:state/box rw:state/box/upper rw:state/history");
}

}  // namespace
}  // namespace redoubt::workspace
