// The routes about the server itself.
#include "base/version.h"
#include "frontends/http/api/call.h"
#include "frontends/http/api/contract.h"

namespace redoubt::http {
namespace {

Result<> serve_health(ApiCall& call) {
  return call.trip.reply_json(200, JsonObject().text("status", "ok").str());
}

Result<> serve_instance(ApiCall& call) {
  const Sessions& sessions = call.server.sessions;
  JsonObject json;
  json.text("instance", sessions.instance()).text("url", sessions.url());
  return call.trip.reply_json(200, json.str());
}

Result<> serve_contract(ApiCall& call) {
  return call.trip.reply(200, kJsonType, ApiContract::text());
}

Result<> serve_metrics(ApiCall& call) {
  ServerParts& server = call.server;
  const ServerMetrics::Gauges gauges{
      .sandboxes = TRY(server.fleet.count_running()),
      .max_sandboxes = server.settings.max_sandboxes,
      .commands = server.commands.count(),
      .approvals = TRY(server.fleet.questions(call.caller)).questions.size(),
      .connections = server.count_connections()};
  return call.trip.reply(200, "text/plain; version=0.0.4", server.metrics.render(gauges));
}

Result<> serve_facts(ApiCall& call) {
  const ServerSettings& settings = call.server.settings;
  JsonObject json;
  json.text("version", kVersion).text("role", call.caller.is_approver() ? "approver" : "run");
  json.text("token", call.caller.name).flag("private", settings.is_private);
  json.flag("may_apply", call.may_apply()).texts("workspaces", settings.workspaces);
  json.number("max_sandboxes", static_cast<int64_t>(settings.max_sandboxes));
  return call.trip.reply_json(200, json.str());
}

}  // namespace

ApiHandlers server_handlers() {
  return {{"health", serve_health},
          {"getInstance", serve_instance},
          {"describe", serve_contract},
          {"metrics", serve_metrics},
          {"getServer", serve_facts}};
}

}  // namespace redoubt::http
