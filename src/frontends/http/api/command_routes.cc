// The routes that run a command, and steer it meanwhile.
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <openssl/evp.h>

#include "base/units.h"
#include "frontends/http/api/call.h"
#include "frontends/http/grants.h"

namespace redoubt::http {
namespace {

constexpr int kCommandPollMs = 200;
// More than a pipe can hold is not from before the command ended.
constexpr size_t kOutputAfterExit = 2 * kMiB;
// The kernel takes no more than a few MiB, and no word above 128 KiB.
constexpr size_t kLargestCommand = 8 * kMiB;

constexpr std::pair<std::string_view, int> kSignalNames[] = {
    {"INT", SIGINT},   {"TERM", SIGTERM}, {"HUP", SIGHUP},  {"QUIT", SIGQUIT},
    {"KILL", SIGKILL}, {"USR1", SIGUSR1}, {"USR2", SIGUSR2}};

Result<control::ExecRequest> exec_request_in(const JsonValue& body) {
  const JsonValue& command = body["command"];
  control::ExecRequest request{.command = command.type() == JsonValue::Type::kText
                                              ? Strings{"/bin/sh", "-c", command.text()}
                                              : command.texts(),
                               .variables = TRY(assignments_in(body["env"])),
                               .directory = body["cwd"].text()};
  if (contains(request.directory, '\0')) return fail_input("cwd has a NUL in it");
  size_t size = request.directory.size();
  for (const Strings* words : {&request.command, &request.variables}) {
    for (const std::string& word : *words) size += word.size() + sizeof(char*);
  }
  if (size > kLargestCommand) {
    return fail(ErrorKind::kTooLarge, "no program can be given so long a command",
                "write it to a file, or send it as stdin");
  }
  if (const JsonValue& timeout = body["timeout"]; timeout.type() != JsonValue::Type::kNull)
    request.timeout_ms =
        TRY(as_bad_input(located(parse_milliseconds(spelled_amount(timeout)), "timeout")));
  return request;
}

// Not to_base64, which takes constant time for the sake of secrets, and is slow.
std::string output_base64(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

// False once the command has closed its input.
bool feed_some(int pipe, std::string_view& input) {
  const ssize_t count = write(pipe, input.data(), input.size());
  if (count > 0) input.remove_prefix(count);
  return count >= 0 || errno == EAGAIN || errno == EINTR;
}

// Gives a command its first input, and the client its output.
class CommandStream {
 public:
  CommandStream(ApiCall& call, RunningCommand& command)
      : call_(call),
        execution_(command.execution),
        ends_(execution_.streams()),
        turn_(command.input_turn),
        input_(call.body["stdin"].text()),
        keeps_input_(call.body["keep_stdin"].flag()) {}

  Result<> run(const std::string& id) {
    TRY(call_.trip.begin_stream(kJsonLinesType));
    TRY(call_.trip.send(JsonObject().text("type", "started").text("id", id).str() + "\n"));
    while (!execution_.outcome()) TRY(step());
    for (Fd* stream : {&ends_.output, &ends_.errors}) {
      for (size_t total = 0, count = 1; count > 0 && total < kOutputAfterExit; total += count)
        count = TRY(forward(*stream));
    }
    return {};
  }

 private:
  Result<> step() {
    if (turn_ && input_.empty()) {
      if (!keeps_input_) ends_.input.close();
      turn_.unlock();
    }
    std::array<pollfd, 5> waits{{{.fd = call_.trip.fd(), .events = POLLRDHUP},
                                 {.fd = turn_ ? ends_.input.get() : -1, .events = POLLOUT},
                                 {.fd = ends_.output.get(), .events = POLLIN},
                                 {.fd = ends_.errors.get(), .events = POLLIN},
                                 {.fd = execution_.fd(), .events = POLLIN}}};
    poll(waits.data(), waits.size(), 1000);
    if (waits[0].revents != 0) return fail("the client has gone");
    if (waits[1].revents != 0 && !feed_some(ends_.input.get(), input_)) input_ = {};
    if (waits[2].revents != 0) TRY(forward(ends_.output));
    if (waits[3].revents != 0) TRY(forward(ends_.errors));
    if (waits[4].revents != 0) execution_.take_events();
    return call_.keep_alive();
  }

  Result<size_t> forward(Fd& stream) {
    if (!stream) return 0;
    std::array<char, 65536> block;
    const ssize_t count = TEMP_FAILURE_RETRY(read(stream.get(), block.data(), block.size()));
    if (count == 0 || (count < 0 && errno != EAGAIN)) stream.close();
    if (count <= 0) return 0;
    TRY(call_.trip.send(
        concat(R"({"type":")", &stream == &ends_.output ? "stdout" : "stderr", R"(","data":")",
               output_base64({block.data(), static_cast<size_t>(count)}), "\"}\n")));
    return count;
  }

  ApiCall& call_;
  client::Execution& execution_;
  backend::StreamEnds& ends_;
  std::unique_lock<std::timed_mutex> turn_;
  std::string_view input_;
  bool keeps_input_;
};

Result<> serve_exec(ApiCall& call) {
  ServerParts& server = call.server;
  const control::ExecRequest request = TRY(exec_request_in(call.body));
  const auto command = std::make_shared<RunningCommand>(
      call.sandbox.record.id, TRY(TRY(server.fleet.running(call.sandbox)).start(request)));
  const std::string id = server.commands.add(command);
  auto streamed = CommandStream(call, *command).run(id);
  server.commands.remove(id);
  if (!streamed) {
    command->execution.kill();
    server.metrics.count_command("abandoned");
    return streamed;
  }
  const control::ExecOutcome& outcome = *command->execution.outcome();
  server.metrics.count_command(control::end_name(outcome.end));
  JsonObject exit;
  exit.text("type", "exit")
      .text("outcome", control::end_name(outcome.end))
      .number("status", outcome.status);
  TRY(call.trip.send(exit.text("cause", outcome.message).text("fix", outcome.fix).str() + "\n"));
  return call.trip.end_stream();
}

Result<> serve_stdin(ApiCall& call) {
  const auto command = TRY(call.server.commands.find(call.sandbox.record.id, call.item));
  const auto closed = [] {
    return fail(ErrorKind::kConflict, "the command's input is closed",
                "start it with keep_stdin; if it has ended, its stream tells how");
  };
  const auto is_in_vain = [&] {
    return command->has_ended || wait_for(call.trip.fd(), POLLRDHUP, 0);
  };
  std::unique_lock turn(command->input_turn, std::defer_lock);
  while (!turn.try_lock_for(std::chrono::milliseconds(kCommandPollMs))) {
    if (is_in_vain()) return closed();
  }
  Fd& pipe = command->execution.streams().input;
  TRY(call.trip.read_body([&](std::string_view piece) -> Result<> {
    while (pipe && feed_some(pipe.get(), piece)) {
      if (piece.empty()) return {};
      if (!wait_for(pipe.get(), POLLOUT, kCommandPollMs) && is_in_vain()) break;
    }
    return closed();
  }));
  if (call.query["close"].flag()) pipe.close();
  turn.unlock();
  return call.trip.reply(204);
}

Result<> serve_signal(ApiCall& call) {
  const auto command = TRY(call.server.commands.find(call.sandbox.record.id, call.item));
  for (const auto& [name, number] : kSignalNames) {
    if (name == call.body["signal"].text())
      command->execution.signal(number, call.body["group"].flag());
  }
  return call.trip.reply(204);
}

Result<> serve_kill(ApiCall& call) {
  TRY(call.server.commands.find(call.sandbox.record.id, call.item))->execution.kill();
  return call.trip.reply(204);
}

}  // namespace

ApiHandlers command_handlers() {
  return {{"exec", serve_exec},
          {"writeStdin", serve_stdin},
          {"signalExec", serve_signal},
          {"killExec", serve_kill}};
}

}  // namespace redoubt::http
