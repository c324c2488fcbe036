#include "frontends/mcp/serve/server.h"

#include <array>

#include "base/background.h"
#include "base/version.h"
#include "client/gate_client.h"
#include "frontends/mcp/rpc/client_link.h"
#include "frontends/mcp/rpc/message.h"
#include "frontends/mcp/rpc/tool_call.h"
#include "frontends/mcp/serve/sandbox_tools.h"
#include "frontends/mcp/serve/tool_list.h"

namespace redoubt::mcp {
namespace {

using worker_protocol::Request;

constexpr std::string_view kServerName = "redoubt";
constexpr const char* kStatelessVersion = "2026-07-28";
// The latest first.
constexpr std::array<std::string_view, 4> kHandshakeVersions = {"2025-11-25", "2025-06-18",
                                                                "2025-03-26", "2024-11-05"};
constexpr size_t kMaxErrorSize = 2000;

std::string identity() {
  return JsonObject().text("name", kServerName).text("version", kVersion).str();
}

JsonObject failed_call(const Error& error) {
  const std::string text = concat(error.message, error.fix.empty() ? "" : "; ", error.fix);
  return tool_result({text.substr(0, kMaxErrorSize)}, true);
}

class Server {
 public:
  Server(const client::Sandboxes& sandboxes, const client::LiveSandbox& sandbox)
      : sandbox_(sandbox),
        tools_(sandboxes, sandbox),
        gate_(loop_, sandbox, std::string(kServerName)),
        client_(loop_) {}

  Result<> run() {
    background_ = TRY(Background::create(loop_));
    TRY(client_.start({}, {}, [this](const ipc::Frame& frame) { return take_frame(frame); }));
    while (!client_.has_gone() && !client_.has_worker_failed() &&
           (!client_.is_worker_done() || !running_.empty()))
      loop_.turn();
    gate_.give_up(client_.has_worker_failed() ? "the MCP worker has failed"
                                              : "the client has ended");
    Strings open_ids;
    for (const auto& [id, running] : running_) open_ids.push_back(id);
    return client_.report_failure(std::move(open_ids));
  }

 private:
  struct Running {
    std::shared_ptr<client::Execution> execution;
    bool is_cancelled = false;
  };

  Result<> take_frame(const ipc::Frame& frame) {
    if (frame.type == worker_protocol::Cancelled::kType) {
      cancel(TRY(ipc::decode<worker_protocol::Cancelled>(frame)).id);
    } else if (frame.type == worker_protocol::Refused::kType) {
      const auto refused = TRY(ipc::decode<worker_protocol::Refused>(frame));
      gate_.record_refusal(Judge::Matter::kMessage, "client", refused.reason);
    } else {
      take(TRY(ipc::decode<Request>(frame)));
    }
    return {};
  }

  void take(Request message) {
    const std::string& version = message.stateless_version;
    if (running_.contains(message.id) || gate_.is_waiting(message.id)) {
      reject(message, ErrorCode::kInvalidRequest, "a request with this id is under way");
    } else if (message.is_stateless && version != kStatelessVersion) {
      client_.send(error_message(
          message.id, ErrorCode::kUnsupportedVersion,
          "this revision of the protocol is not supported",
          JsonObject().texts("supported", {kStatelessVersion}).text("requested", version).str()));
    } else if (message.method == "tools/call") {
      judge(std::move(message));
    } else if (const auto result = describe(message)) {
      reply(message, *result);
    } else {
      reject(message, ErrorCode::kNoSuchMethod, "there is no method " + message.method);
    }
  }

  std::optional<JsonObject> describe(const Request& request) const {
    if (request.method == "ping") return JsonObject();
    JsonObject result;
    if (request.is_stateless) result.number("ttlMs", 0).text("cacheScope", "private");
    if (request.method == "tools/list") return result.raw("tools", tool_list().str());
    result.raw("capabilities", R"({"tools":{}})").text("instructions", instructions());
    if (request.method == "server/discover" && request.is_stateless)
      return result.texts("supportedVersions", {kStatelessVersion});
    if (request.method != "initialize") return std::nullopt;
    const std::string& wanted = request.handshake_version;
    return result.raw("serverInfo", identity())
        .text("protocolVersion",
              contains(kHandshakeVersions, wanted) ? wanted : kHandshakeVersions[0]);
  }

  std::string instructions() const {
    const std::string& project = sandbox_.record().project;
    const std::string start = concat("These tools work in the sandbox ", sandbox_.name(), ", ");
    if (project.empty()) return start + "which starts with an empty workspace.";
    return concat(start, "which has a private view of the project at ", project,
                  ". Its changes reach the user's files, and your other tools, only when the user "
                  "runs: redoubt apply ",
                  sandbox_.name());
  }

  void judge(Request call) {
    const Result<JsonValue> written = arguments_of(std::exchange(call.arguments, {}));
    const Result<Judge> question = written.and_then([&](const JsonValue& value) {
      return call_question(call.tool, value, Judge::Matter::kOwnCall);
    });
    if (!question) {
      gate_.record_refusal(Judge::Matter::kMessage, "client", question.error().message);
      return reject(call, ErrorCode::kInvalidParameters, question.error().message);
    }
    const std::string tool = question->names[0];
    JsonValue arguments = with_bytes_restored(*written);
    if (const auto checked = check_arguments(tool, arguments); !checked) {
      const Error& error = checked.error();
      gate_.record_refusal(question->matter, tool, error.message, question->details);
      if (error.is_not_found()) return reject(call, ErrorCode::kInvalidParameters, error.message);
      return reply(call, failed_call(error));
    }
    const std::string id = call.id;
    gate_.ask(id, *question,
              [this, tool, call = std::move(call),
               arguments = std::move(arguments)](const Judged& judged) {
                if (!judged.allows())
                  return client_.send(denied_call(call.id, call.is_stateless, judged.reason));
                if (tool == "exec") return execute(call, arguments);
                const auto result = tools_.call(tool, arguments);
                reply(call, result ? *result : failed_call(result.error()));
              });
  }

  void execute(const Request& call, const JsonValue& arguments) {
    auto started = tools_.start_command(arguments);
    if (!started) return reply(call, failed_call(started.error()));
    const auto execution = std::make_shared<client::Execution>(std::move(*started));
    running_[call.id] = {execution};
    background_->run([this, call, execution, input = arguments["stdin"].text()] {
      return [this, call, result = SandboxTools::finish_command(*execution, input)] {
        if (!running_.extract(call.id).mapped().is_cancelled)
          reply(call, result ? *result : failed_call(result.error()));
      };
    });
  }

  void cancel(const std::string& id) {
    gate_.withdraw(id);
    if (const auto found = running_.find(id); found != running_.end()) {
      found->second.is_cancelled = true;
      found->second.execution->kill();
    }
  }

  void reply(const Request& request, JsonObject result) {
    if (request.is_stateless)
      result.raw("_meta", JsonObject().raw("io.modelcontextprotocol/serverInfo", identity()).str());
    client_.send(result_message(request.id, completed(std::move(result), request.is_stateless)));
  }

  void reject(const Request& request, ErrorCode code, std::string_view text) {
    client_.send(error_message(request.id, code, text));
  }

  const client::LiveSandbox& sandbox_;
  EventLoop loop_;
  SandboxTools tools_;
  client::GateClient gate_;
  ClientLink client_;
  std::unique_ptr<Background> background_;
  std::map<std::string, Running> running_;
};

}  // namespace

Result<> serve(const client::Sandboxes& sandboxes, const client::LiveSandbox& sandbox) {
  return Server(sandboxes, sandbox).run();
}

}  // namespace redoubt::mcp
