#include "control/control_socket.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <gtest/gtest.h>

#include "control/live_messages.h"
#include "support/temporary_directory.h"

namespace redoubt::control {
namespace {

TEST(ControlSocket, ConnectsOnlyWhileASupervisorListens) {
  const TemporaryDirectory top;
  // Longer than the 108 bytes that a socket's address can have.
  const Directory sandbox = top.make_subdirectory(std::string(200, 'a')).value();
  EXPECT_FALSE(connect_to_control(sandbox).value());
  // The second run finds the socket file that the first has left.
  for (int run = 0; run < 2; ++run) {
    Fd listener = listen_for_control(sandbox).value();
    EXPECT_TRUE(connect_to_control(sandbox).value());
    listener.close();
    EXPECT_FALSE(connect_to_control(sandbox).value());
  }
}

TEST(ControlSocket, NobodyWaitsForASuspendedSupervisor) {
  const TemporaryDirectory sandbox;
  const pid_t supervisor = fork();
  ASSERT_GE(supervisor, 0);
  if (supervisor == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const Result<Fd> listener = listen_for_control(sandbox);
    ignore_failure(raise(SIGSTOP));
    _exit(listener && write_all(accept(listener->get(), nullptr, nullptr), "answer") ? 0 : 1);
  }
  ASSERT_EQ(waitpid(supervisor, nullptr, WUNTRACED), supervisor);
  const Fd connection = connect_to_control(sandbox).value();
  const Result<> waited = await_answer(connection.get());
  EXPECT_TRUE(!waited && waited.error().kind == ErrorKind::kSuspended);
  kill(supervisor, SIGCONT);
  EXPECT_TRUE(await_answer(connection.get()));
  EXPECT_EQ(waitpid(supervisor, nullptr, 0), supervisor);
}

TEST(ControlMessages, ACommandArrivesWholeOrNotAtAll) {
  const control_protocol::Execute sent{.request = {.command = {"sh", "", concat("a", '\0', "\xff")},
                                                   .variables = {"A=1"},
                                                   .directory = "sub",
                                                   .timeout_ms = UINT64_MAX,
                                                   .in_foreground = false}};
  const std::string payload = ipc::encode(sent).substr(ipc::kFrameHeaderSize);
  const auto decode = [](std::string bytes) {
    return ipc::decode<control_protocol::Execute>(
        {control_protocol::Execute::kType, std::move(bytes)});
  };
  const ExecRequest got = decode(payload).value().request;
  EXPECT_EQ(got.command, sent.request.command);
  EXPECT_EQ(got.variables, sent.request.variables);
  EXPECT_EQ(got.directory, "sub");
  EXPECT_EQ(got.timeout_ms, UINT64_MAX);
  EXPECT_FALSE(got.in_foreground);
  for (size_t size = 0; size < payload.size(); ++size)
    EXPECT_FALSE(decode(payload.substr(0, size))) << size;
  EXPECT_FALSE(decode(payload + "a"));
}

}  // namespace
}  // namespace redoubt::control
