#include "client/command_pump.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

#include <thread>

#include <gtest/gtest.h>

#include "client/capture.h"
#include "client/fake_command.h"

namespace redoubt::client {
namespace {

// Handles what is ready, without waiting for more.
void settle(EventLoop& loop) {
  for (int turns = 0; turns < 8; ++turns) {
    loop.after(0, [] {});
    loop.turn();
  }
}

TEST(CommandPump, DeliversAllOutputAndItsEndBeforeTheResult) {
  FakeCommand command;
  // It takes several reads, so the outcome arrives first.
  ASSERT_GT(fcntl(command.output.get(), F_SETPIPE_SZ, 512 * 1024), 0);
  const std::string much = numbered_lines(400 * kKiB);
  EXPECT_TRUE(write_all(command.output.get(), much));
  EXPECT_TRUE(write_all(command.errors.get(), "warning"));
  command.output.close();
  command.errors.close();
  command.exit_with(3);
  std::string output;
  std::string errors;
  const auto outcome =
      pump_to_end(*command.execution, {.output = append_to(output), .errors = append_to(errors)});
  EXPECT_EQ(outcome.value().status, 3);
  EXPECT_TRUE(output == much + "<end>");
  EXPECT_EQ(errors, "warning<end>");
  EXPECT_FALSE(command.was_killed());
}

TEST(CommandPump, WaitsForTheOutcomeAfterTheStreamsHaveEnded) {
  FakeCommand command;
  EventLoop loop;
  std::string output;
  const CommandPump pump(loop, *command.execution, {.output = append_to(output)});
  command.output.close();
  command.errors.close();
  settle(loop);
  EXPECT_EQ(output, "<end>");
  EXPECT_FALSE(pump.result());
  command.exit_with(7);
  settle(loop);
  EXPECT_EQ(pump.result().value().value().status, 7);
  EXPECT_EQ(output, "<end>");
}

TEST(CommandPump, EndsThoughABackgroundProcessWritesForEver) {
  FakeCommand command;
  const std::string piece(4096, 'x');
  EXPECT_TRUE(write_all(command.output.get(), piece));
  command.exit_with(0);
  size_t total = 0;
  const auto refill = [&](std::string_view bytes) -> Result<> {
    total += bytes.size();
    if (total > 16 * kMiB) return fail("the pump does not stop");
    return write_all(command.output.get(), piece);
  };
  EXPECT_TRUE(pump_to_end(*command.execution, {.output = {.write = refill}}));
  EXPECT_GE(total, 2 * kMiB);
  EXPECT_LT(total, 3 * kMiB);
}

TEST(CommandPump, ReadsNoFurtherThanASinkHasTaken) {
  FakeCommand command;
  EXPECT_TRUE(set_nonblocking(command.output.get()));
  const size_t capacity = static_cast<size_t>(fcntl(command.output.get(), F_GETPIPE_SZ));
  const std::string piece(4096, 'x');
  size_t written = 0;
  size_t taken = 0;
  const auto fill_pipe = [&] {
    while (write(command.output.get(), piece.data(), piece.size()) > 0) written += piece.size();
  };
  fill_pipe();
  const auto slow_sink = [&](std::string_view bytes) -> Result<> {
    taken += bytes.size();
    if (taken < kMiB) fill_pipe();
    EXPECT_LE(written - taken, capacity);
    if (written == taken) command.exit_with(0);
    return {};
  };
  EXPECT_TRUE(pump_to_end(*command.execution, {.output = {.write = slow_sink}}));
  EXPECT_EQ(taken, written);
  EXPECT_GE(taken, kMiB);
}

TEST(CommandPump, WritesALongInputWhileOutputFlowsAndThenEndsIt) {
  FakeCommand command;
  EventLoop loop;
  const std::string first = numbered_lines(300 * kKiB);
  int times_sent = 0;
  std::string output;
  CommandPump pump(
      loop, *command.execution,
      {.input = first, .output = append_to(output), .on_input_sent = [&] { ++times_sent; }});
  EXPECT_TRUE(write_all(command.output.get(), "output flows meanwhile"));
  settle(loop);
  EXPECT_EQ(times_sent, 0);
  EXPECT_FALSE(command.has_input_ended());
  EXPECT_EQ(output, "output flows meanwhile");

  std::string received;
  for (int round = 0; round < 1000 && !command.has_input_ended(); ++round) {
    received += command.read_input();
    settle(loop);
  }
  EXPECT_TRUE(command.has_input_ended());
  EXPECT_TRUE(received + command.read_input() == first);
  EXPECT_EQ(times_sent, 1);
}

TEST(CommandPump, ClosesTheInputUnlessAskedToKeepIt) {
  for (const bool keeps : {false, true}) {
    FakeCommand command;
    EventLoop loop;
    const CommandPump pump(loop, *command.execution, {.keeps_input_open = keeps});
    settle(loop);
    EXPECT_EQ(command.has_input_ended(), !keeps);
  }
}

TEST(CommandPump, DropsTheInputOfACommandThatHasClosedIt) {
  FakeCommand command;
  EventLoop loop;
  const std::string much(kMiB, 'x');
  bool is_sent = false;
  const CommandPump pump(
      loop, *command.execution,
      {.input = much, .keeps_input_open = true, .on_input_sent = [&] { is_sent = true; }});
  settle(loop);
  EXPECT_FALSE(is_sent);
  command.input.close();
  settle(loop);
  EXPECT_TRUE(is_sent);
  command.exit_with(0);
  settle(loop);
  EXPECT_TRUE(pump.result().value());
  EXPECT_FALSE(command.was_killed());
}

TEST(CommandPump, KillsTheCommandWhenASinkFails) {
  FakeCommand command;
  EXPECT_TRUE(write_all(command.output.get(), "one"));
  EXPECT_TRUE(write_all(command.errors.get(), "two"));
  int calls = 0;
  const OutputSink broken{.write = [&](std::string_view) -> Result<> {
    ++calls;
    return fail("the reader has gone");
  }};
  const auto outcome = pump_to_end(*command.execution, {.output = broken, .errors = broken});
  ASSERT_FALSE(outcome);
  EXPECT_EQ(outcome.error().message, "the reader has gone");
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(command.was_killed());
}

TEST(CommandPump, KillsASilentCommandWhenItsCallerHasGone) {
  FakeCommand command;
  int checks = 0;
  const auto outcome = pump_to_end(*command.execution, {}, [&]() -> Result<> {
    EXPECT_FALSE(command.was_killed());
    return ++checks < 2 ? Result<>() : fail("the caller has gone");
  });
  ASSERT_FALSE(outcome);
  EXPECT_EQ(checks, 2);
  EXPECT_TRUE(command.was_killed());
}

TEST(CommandPump, KillsTheCommandWhenNoDescriptorIsLeft) {
  FakeCommand command;
  command.exit_with(0);
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit exhausted{.rlim_cur = static_cast<rlim_t>(duplicate(command.input.get(), 0)->get()),
                         .rlim_max = usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &exhausted), 0);
  const auto outcome = pump_to_end(*command.execution, {});
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
  ASSERT_FALSE(outcome);
  EXPECT_EQ(outcome.error().kind, ErrorKind::kOverloaded);
  EXPECT_TRUE(command.was_killed());
}

TEST(CommandPump, ReportsAStopAndThenALostSupervisor) {
  FakeCommand command;
  EXPECT_TRUE(command.supervisor.send(init_protocol::JobStopped{.signal = SIGTSTP}));
  EXPECT_TRUE(write_all(command.output.get(), "last words"));
  int stopped_by = 0;
  std::string output;
  const auto on_stopped = [&](int signal) {
    stopped_by = signal;
    command.supervisor = ipc::Channel();
  };
  const auto outcome =
      pump_to_end(*command.execution, {.output = append_to(output), .on_stopped = on_stopped});
  EXPECT_EQ(stopped_by, SIGTSTP);
  EXPECT_EQ(outcome.value().end, ExecOutcome::End::kSandboxEnded);
  EXPECT_EQ(output, "last words");
}

TEST(CommandPump, ReadsAndWritesATerminal) {
  const Fd master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(unlockpt(master.get()), 0);
  const Fd terminal(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_TRUE(terminal);
  FakeCommand command(master);
  std::string shown;
  const auto until_echoed = [&](std::string_view bytes) -> Result<> {
    shown += bytes;
    if (shown.ends_with("\n")) command.exit_with(0);
    return {};
  };
  EXPECT_TRUE(
      pump_to_end(*command.execution, {.input = "typed\n", .output = {.write = until_echoed}}));
  EXPECT_EQ(shown, "typed\r\n");
}

TEST(Capture, KeepsBothEndsOfOutputThatPassesTheLimit) {
  FakeCommand command;
  // Like cat, it stops reading while its output is not read.
  const std::jthread cat([&] {
    std::array<char, 4096> buffer;
    while (const size_t count =
               read_some(command.input.get(), buffer.data(), buffer.size()).value()) {
      EXPECT_TRUE(write_all(command.output.get(), {buffer.data(), count}));
    }
    EXPECT_TRUE(write_all(command.errors.get(), "12345678"));
    command.exit_with(0);
  });
  const CapturedCommand captured =
      capture(*command.execution, concat("head", std::string(kMiB, 'x'), "tail"), 8).value();
  EXPECT_EQ(captured.output.str(), "head\n[... 1048576 bytes left out ...]\ntail");
  EXPECT_TRUE(captured.output.is_cut());
  EXPECT_EQ(captured.errors.str(), "12345678");
  EXPECT_FALSE(captured.errors.is_cut());
}

TEST(Capture, CutsBetweenCharacters) {
  BoundedText text(8);
  text.add("ab✓--✓yz");
  EXPECT_EQ(text.str(), "ab\n[... 8 bytes left out ...]\nyz");
}

}  // namespace
}  // namespace redoubt::client
