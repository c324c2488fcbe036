// The routes of a sandbox's life.
#include "base/clock.h"
#include "frontends/http/api/call.h"

namespace redoubt::http {
namespace {

std::string sandbox_json(ApiCall& call, const client::SandboxInfo& sandbox) {
  ServerParts& server = call.server;
  const store::SandboxRecord& record = sandbox.record;
  const char* at_rest = sandbox.has_ended ? "ended" : "kept";
  JsonObject json;
  json.text("id", record.id).text("name", record.name).text("label", record.label);
  json.text("state", server.fleet.is_running(record.id) ? "running" : at_rest);
  json.text("owner", record.owner).text("workspace", record.project).text("image", record.image);
  json.texts("command", record.command).text("started", format_time(record.started_ns));
  json.flag("named", record.is_named()).flag("discard_at_exit", record.discard_at_exit);
  if (!call.query["changes"].flag()) return json.str();
  const client::SandboxStatus status = sandbox.has_ended || record.project.empty()
                                           ? client::SandboxStatus()
                                           : server.sandboxes.examine(record);
  json.number("files_changed", static_cast<int64_t>(status.files_changed));
  json.number("commits", static_cast<int64_t>(status.commits));
  if (!status.problem.empty()) json.text("problem", status.problem);
  return json.str();
}

Result<> reply_started(ApiCall& call, const client::SandboxInfo& sandbox) {
  call.server.metrics.count_sandbox();
  return call.trip.reply_json(201, sandbox_json(call, sandbox));
}

Result<> serve_sandboxes(ApiCall& call) {
  Strings all;
  for (const client::SandboxInfo& one : TRY(call.server.fleet.list(
           call.caller, call.number("ended", 0), call.query["search"].text())))
    all.push_back(sandbox_json(call, one));
  return call.trip.reply_json(200, JsonObject().raw("sandboxes", json_array(all)).str());
}

Result<> serve_sandbox(ApiCall& call) {
  return call.trip.reply_json(200, sandbox_json(call, call.sandbox));
}

Result<> serve_create(ApiCall& call) {
  ServerParts& server = call.server;
  SandboxOrder order =
      TRY(order_sandbox(server.host, server.settings, call.caller.name, call.body));
  return reply_started(call, TRY(server.fleet.create(std::move(order), call.body["label"].text())));
}

Result<> serve_fork(ApiCall& call) {
  return reply_started(call, TRY(call.server.fleet.fork(call.sandbox, call.body["label"].text())));
}

Result<> serve_stop(ApiCall& call) {
  TRY(call.server.fleet.close(call.sandbox));
  return call.trip.reply(204);
}

Result<> serve_delete(ApiCall& call) {
  TRY(call.server.sandboxes.remove(call.sandbox.record.id));
  return call.trip.reply(204);
}

}  // namespace

ApiHandlers sandbox_handlers() {
  return {{"listSandboxes", serve_sandboxes}, {"getSandbox", serve_sandbox},
          {"createSandbox", serve_create},    {"forkSandbox", serve_fork},
          {"stopSandbox", serve_stop},        {"deleteSandbox", serve_delete}};
}

}  // namespace redoubt::http
