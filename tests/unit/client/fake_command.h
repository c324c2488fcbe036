#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <gtest/gtest.h>

#include "client/command_pump.h"

namespace redoubt::client {

// Plays a command and its supervisor, on the far ends of three pipes and a socket pair.
struct FakeCommand {
  FakeCommand() : old_sigpipe_(signal(SIGPIPE, SIG_IGN)) {
    FdPair in = make_pipe().value();
    FdPair out = make_pipe().value();
    FdPair err = make_pipe().value();
    input = std::move(in.first);
    output = std::move(out.second);
    errors = std::move(err.second);
    connect({}, {in.second.get(), out.first.get(), err.first.get()});
  }
  // With a terminal in place of the pipes.
  explicit FakeCommand(const Fd& master) : old_sigpipe_(signal(SIGPIPE, SIG_IGN)) {
    connect({.input_is_terminal = true, .output_is_terminal = true, .errors_is_terminal = true},
            {master.get()});
  }
  ~FakeCommand() { ignore_failure(signal(SIGPIPE, old_sigpipe_)); }

  void exit_with(int status) {
    EXPECT_TRUE(supervisor.send(control_protocol::Ended{{.status = status}}));
  }

  // The input that has arrived so far.
  std::string read_input() const {
    std::string bytes;
    std::array<char, 65536> buffer;
    while (wait_for(input.get(), POLLIN, 0)) {
      const size_t count = read_some(input.get(), buffer.data(), buffer.size()).value();
      if (count == 0) break;
      bytes.append(buffer.data(), count);
    }
    return bytes;
  }
  bool has_input_ended() const { return wait_for(input.get(), POLLHUP, 0); }

  bool was_killed() {
    return wait_for(supervisor.fd(), POLLIN, 0) &&
           supervisor.receive<init_protocol::SteerJob>().value().order ==
               init_protocol::SteerJob::Order::kKill;
  }

  Fd input;
  Fd output;
  Fd errors;
  ipc::Channel supervisor;
  std::unique_ptr<Execution> execution;

 private:
  void connect(const backend::StreamPlan& plan, const std::vector<int>& streams) {
    FdPair control = make_socket_pair().value();
    supervisor = ipc::Channel(std::move(control.first));
    EXPECT_TRUE(supervisor.send(control_protocol::Started{}, streams));
    execution = std::make_unique<Execution>(
        Execution::start(ipc::Channel(std::move(control.second)), {.request = {.streams = plan}})
            .value());
    supervisor.receive<control_protocol::Execute>().value();
  }

  sighandler_t old_sigpipe_;
};

inline OutputSink append_to(std::string& text) {
  return {.write = [&text](std::string_view bytes) -> Result<> {
            text += bytes;
            return {};
          },
          .on_end = [&text] { text += "<end>"; }};
}

// Text in which a piece that is lost, repeated or out of order shows.
inline std::string numbered_lines(size_t size) {
  std::string text;
  for (size_t line = 0; text.size() < size; ++line) text += concat(line, "\n");
  return text;
}

}  // namespace redoubt::client
