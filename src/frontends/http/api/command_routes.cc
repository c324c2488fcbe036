// The routes that run a command, and steer it meanwhile.
#include <poll.h>

#include <csignal>

#include <openssl/evp.h>

#include "base/units.h"
#include "frontends/http/api/call.h"
#include "frontends/http/grants.h"

namespace redoubt::http {
namespace {

constexpr std::pair<std::string_view, int> kSignalNames[] = {
    {"INT", SIGINT},   {"TERM", SIGTERM}, {"HUP", SIGHUP},  {"QUIT", SIGQUIT},
    {"KILL", SIGKILL}, {"USR1", SIGUSR1}, {"USR2", SIGUSR2}};

Result<client::ExecRequest> exec_request_in(const JsonValue& body) {
  const JsonValue& command = body["command"];
  client::ExecRequest request{.command = command.type() == JsonValue::Type::kText
                                             ? Strings{"/bin/sh", "-c", command.text()}
                                             : command.texts(),
                              .variables = TRY(assignments_in(body["env"])),
                              .directory = body["cwd"].text()};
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

bool has_client_gone(const ApiCall& call) {
  return wait_for(call.trip.fd(), POLLRDHUP, 0);
}

client::OutputSink sink_of_events(ApiCall& call, std::string_view type) {
  return {.write = [&call, type](std::string_view bytes) {
    return call.trip.send(
        concat(R"({"type":")", type, R"(","data":")", output_base64(bytes), "\"}\n"));
  }};
}

Result<client::ExecOutcome> stream_command(ApiCall& call, client::RunningCommand& command,
                                           const std::string& id) {
  TRY(call.trip.begin_stream(kJsonLinesType));
  TRY(call.trip.send(JsonObject().text("type", "started").text("id", id).str() + "\n"));
  const auto check_client = [&]() -> Result<> {
    if (has_client_gone(call)) return fail("the client has gone");
    return call.keep_alive();
  };
  return command.pump({.input = call.body["stdin"].text(),
                       .keeps_input_open = call.body["keep_stdin"].flag(),
                       .output = sink_of_events(call, "stdout"),
                       .errors = sink_of_events(call, "stderr")},
                      check_client);
}

Result<> serve_exec(ApiCall& call) {
  ServerParts& server = call.server;
  const client::ExecRequest request = TRY(exec_request_in(call.body));
  const auto command = std::make_shared<client::RunningCommand>(
      call.sandbox.record.id, TRY(TRY(server.fleet.running(call.sandbox)).start(request)));
  const std::string id = server.commands.add(command);
  const auto streamed = stream_command(call, *command, id);
  server.commands.remove(id);
  if (!streamed) {
    command->kill();
    server.metrics.count_command("abandoned");
    return Failure(streamed.error());
  }
  const client::ExecOutcome& outcome = *streamed;
  server.metrics.count_command(client::end_name(outcome.end));
  JsonObject exit;
  exit.text("type", "exit")
      .text("outcome", client::end_name(outcome.end))
      .number("status", outcome.status);
  TRY(call.trip.send(exit.text("cause", outcome.message).text("fix", outcome.fix).str() + "\n"));
  return call.trip.end_stream();
}

Result<> serve_stdin(ApiCall& call) {
  const auto command = TRY(call.server.commands.find(call.sandbox.record.id, call.item));
  Result<> written =
      command->write_input({.source = [&](const auto& write) { return call.trip.read_body(write); },
                            .is_last = call.query["close"].flag(),
                            .has_caller_gone = [&] { return has_client_gone(call); }});
  if (!written && written.error().kind == ErrorKind::kConflict)
    return or_fix(written, "start it with keep_stdin; if it has ended, its stream tells how");
  TRY(written);
  return call.trip.reply(204);
}

Result<> serve_signal(ApiCall& call) {
  const auto command = TRY(call.server.commands.find(call.sandbox.record.id, call.item));
  for (const auto& [name, number] : kSignalNames) {
    if (name == call.body["signal"].text()) command->signal(number, call.body["group"].flag());
  }
  return call.trip.reply(204);
}

Result<> serve_kill(ApiCall& call) {
  TRY(call.server.commands.find(call.sandbox.record.id, call.item))->kill();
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
