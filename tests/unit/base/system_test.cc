// Directories, helper processes and the event loop: the parts of base/ that use the kernel.

#include <fcntl.h>
#include <unistd.h>

#include <gtest/gtest.h>

#include "base/event_loop.h"
#include "base/process.h"
#include "support/temporary_directory.h"

namespace redoubt {
namespace {

class HostileTree : public testing::Test {
 protected:
  HostileTree() {
    EXPECT_TRUE(outside_.create("canary", "canary"));
    EXPECT_TRUE(tree_.make_link("directory", outside_.path()));
    EXPECT_TRUE(tree_.make_link("file", outside_.path_of("canary")));
    EXPECT_EQ(read_file(tree_.path_of("directory/canary")).value(), "canary");
  }
  ~HostileTree() override {
    EXPECT_EQ(outside_.read("canary").value_or(""), "canary");
    EXPECT_EQ(outside_.status("canary").value()->st_mode & 0777, 0600U);
    EXPECT_EQ(outside_.entries().value().size(), 1U);
  }

  TemporaryDirectory outside_;
  TemporaryDirectory tree_;
};

TEST_F(HostileTree, NoPathLeadsOutOfADirectory) {
  for (const std::string& place :
       Strings{"directory", "../" + base_name(outside_.path()), outside_.path()}) {
    EXPECT_FALSE(tree_.read(place + "/canary")) << place;
    EXPECT_FALSE(tree_.has(place + "/canary")) << place;
    EXPECT_FALSE(tree_.create(place + "/new", "")) << place;
    EXPECT_FALSE(tree_.replace(place + "/canary", "")) << place;
    EXPECT_FALSE(tree_.make_subdirectory(place + "/new")) << place;
    EXPECT_FALSE(tree_.make_link(place + "/new", "x")) << place;
    EXPECT_FALSE(tree_.move(place + "/canary", tree_, "stolen")) << place;
    ignore_failure(tree_.remove(place + "/canary"));
  }
  EXPECT_FALSE(tree_.status(".."));
}

TEST_F(HostileTree, ALinkIsActedOnAndNeverFollowed) {
  EXPECT_FALSE(tree_.read("file"));
  EXPECT_FALSE(change_mode(tree_.fd(), "file", 0777));
  EXPECT_TRUE(tree_.replace("file", "new"));
  EXPECT_EQ(tree_.read("file").value(), "new");
  EXPECT_TRUE(tree_.remove("directory"));
}

TEST(Directory, ReadingNeitherBlocksOnAFifoNorPassesItsLimit) {
  const TemporaryDirectory tree;
  ASSERT_EQ(mkfifoat(tree.fd(), "fifo", 0600), 0);
  EXPECT_FALSE(tree.read("fifo"));
  ASSERT_TRUE(tree.create("file", "1234"));
  EXPECT_TRUE(tree.read("file", 4));
  EXPECT_EQ(tree.read("file", 3).error().errno_value, EFBIG);
}

TEST(Directory, ADeepClosedTreeIsRemovedWhateverItsNames) {
  const TemporaryDirectory tree;
  Directory at = tree.make_subdirectory("top").value();
  for (int depth = 0; depth < 200; ++depth) {
    ASSERT_TRUE(at.make_subdirectory(".1/.2"));
    Directory next = at.make_subdirectory(".0").value();
    fchmod(at.fd(), 0);
    at = std::move(next);
  }
  EXPECT_TRUE(tree.remove("top"));
  EXPECT_FALSE(tree.has("top"));
}

TEST(Process, AHelperGetsOnlyTheDescriptorsAndVariablesGivenToIt) {
  const Fd inheritable(open("/dev/null", O_RDONLY));
  const Program helper{.path = "/bin/sh",
                       .arguments = {"sh", "-c", "ls /proc/$$/fd; echo $GIVEN$HOME; exit 3"},
                       .environment = {{"GIVEN", "yes"}}};
  const ProgramOutput output = run_for_output(helper, kKiB).value();
  EXPECT_EQ(output.text, "0\n1\n2\nyes\n");
  EXPECT_EQ(output.status, 3);
}

TEST(Process, AHelperThatCannotBeConfinedDoesNotRun) {
  const TemporaryDirectory tree;
  Program helper{.path = "/bin/sh", .arguments = {"sh", "-c", ": > ran"}, .directory = tree.path()};
  helper.prepare = []() -> Result<> { return fail("refused"); };
  EXPECT_EQ(spawn(helper).error().message, "refused");
  EXPECT_FALSE(tree.has("ran"));
  helper.prepare = nullptr;
  EXPECT_EQ(wait_for_exit(spawn(helper).value()), 0);
  EXPECT_TRUE(tree.has("ran"));
}

TEST(Process, AHelperThatSaysTooMuchIsEnded) {
  EXPECT_EQ(
      run_for_output({.path = "/usr/bin/yes", .arguments = {"yes"}}, kKiB).error().errno_value,
      EFBIG);
}

TEST(Process, ProgramsAreNeverLookedForInTheProject) {
  const TemporaryDirectory project;
  const TemporaryDirectory elsewhere;
  ASSERT_TRUE(elsewhere.make_link("bin", project.path()));
  const std::string path = concat(".:bin:", project.path(), "/bin:", elsewhere.path(), "/bin:/usr");
  EXPECT_EQ(search_path_outside(path, project.path()), "/usr");
}

TEST(EventLoop, AHandlerThatWasForgottenThisTurnIsNotCalled) {
  const FdPair ready = make_socket_pair().value();
  EventLoop loop;
  int calls = 0;
  for (const auto& [own, other] : {std::pair{ready.first.get(), ready.second.get()},
                                   {ready.second.get(), ready.first.get()}}) {
    const auto forget_other = [&, fd = other] {
      ++calls;
      loop.forget(fd);
    };
    loop.watch(own, forget_other, POLLOUT);
  }
  loop.turn();
  EXPECT_EQ(calls, 1);
}

// A turn that does not wait.
void turn_once(EventLoop& loop) {
  loop.after(0, [] {});
  loop.turn();
}

TEST(EventLoop, AHandlerIsCalledForAsLongAsItsDescriptorIsReady) {
  const FdPair pipe = make_pipe().value();
  ASSERT_TRUE(write_all(pipe.second.get(), "abc"));
  EventLoop loop;
  std::string taken;
  loop.watch(pipe.first.get(), [&] {
    char byte = 0;
    ASSERT_TRUE(read_some(pipe.first.get(), &byte, 1));
    taken += byte;
  });
  for (int turn = 0; turn < 3; ++turn) loop.turn();
  turn_once(loop);
  EXPECT_EQ(taken, "abc");
}

TEST(EventLoop, ADescriptorStaysBlockingAndOpen) {
  const FdPair pipe = make_pipe().value();
  const int flags = fcntl(pipe.first.get(), F_GETFL);
  ASSERT_EQ(flags & O_NONBLOCK, 0);
  {
    EventLoop loop;
    loop.watch(pipe.first.get(), [] {});
    turn_once(loop);
  }
  EXPECT_EQ(fcntl(pipe.first.get(), F_GETFL), flags);
}

TEST(EventLoop, ARegularFileIsAlwaysReadyAndNeverHangsUp) {
  const Fd file = memory_file("").value();
  EventLoop loop;
  int calls = 0;
  loop.watch(file.get(), [&] { ++calls; });
  loop.turn();
  loop.turn();
  EXPECT_EQ(calls, 2);

  loop.watch(file.get(), [&] { ++calls; }, 0);
  turn_once(loop);
  bool has_fired = false;
  loop.after(5, [&] { has_fired = true; });
  loop.turn();
  EXPECT_TRUE(has_fired);
  EXPECT_EQ(calls, 2);
}

TEST(EventLoop, AWatchWithoutEventsHearsOfAHangUp) {
  FdPair pipe = make_pipe().value();
  EventLoop loop;
  int calls = 0;
  loop.watch(pipe.second.get(), [&] { ++calls; }, 0);
  turn_once(loop);
  EXPECT_EQ(calls, 0);
  pipe.first.close();
  loop.turn();
  EXPECT_EQ(calls, 1);
}

TEST(EventLoop, AReusedNumberIsWatchedAsItsNewFile) {
  const FdPair old_pipe = make_pipe().value();
  const FdPair new_pipe = make_pipe().value();
  const Fd number = duplicate(old_pipe.first.get()).value();
  EventLoop loop;
  int calls = 0;
  loop.watch(number.get(), [] { FAIL(); });
  turn_once(loop);
  ASSERT_EQ(dup2(new_pipe.first.get(), number.get()), number.get());
  loop.watch(number.get(), [&] { ++calls; });
  ASSERT_TRUE(write_all(old_pipe.second.get(), "x"));
  turn_once(loop);
  EXPECT_EQ(calls, 0);
  ASSERT_TRUE(write_all(new_pipe.second.get(), "x"));
  loop.turn();
  EXPECT_EQ(calls, 1);
}

TEST(EventLoop, AHandlerMayTurnTheLoop) {
  EventLoop loop;
  bool has_fired = false;
  loop.after(0, [&] {
    loop.after(0, [&] { has_fired = true; });
    loop.turn();
  });
  loop.turn();
  EXPECT_TRUE(has_fired);
}

TEST(EventLoop, TimersFireOnceAndInOrder) {
  EventLoop loop;
  std::string order;
  loop.after(1, [&] { order += 'a'; });
  loop.after(5, [&] { order += 'b'; });
  while (order.size() < 2) loop.turn();
  EXPECT_EQ(order, "ab");
}

}  // namespace
}  // namespace redoubt
