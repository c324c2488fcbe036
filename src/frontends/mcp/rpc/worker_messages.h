#pragma once

#include "base/json.h"
#include "control/tool_messages.h"

// The messages between an MCP command and its worker, which parses all that the client and a
// wrapped server send. After Start, the parent sends nothing but replies, so the two never both
// block on a write.
namespace redoubt::mcp::worker_protocol {

using control_protocol::Judge;
using control_protocol::Judged;

// The worker's descriptors. For `mcp serve` it has only the first.
constexpr int kClientInputFd = 4;
constexpr int kEventsFd = 5;  // an eventfd, which is readable when TakeEvents has something
constexpr int kServerInputFd = 6;
constexpr int kServerOutputFd = 7;

// How long the other side may take to finish once the client or the server has ended.
constexpr int64_t kLastAnswersMs = 60'000;

struct Start {
  static constexpr uint8_t kType = 1;
  bool wraps_server = false;
  Strings grants;
  static void fields(auto& self, auto& visit) { visit(self.wraps_server, self.grants); }
};

// A part of a message for the client. The parent writes only whole messages.
struct ToClient {
  static constexpr uint8_t kType = 2;
  std::string piece;
  bool is_last = false;
  static void fields(auto& self, auto& visit) { visit(self.piece, self.is_last); }
};

// The worker's last message.
struct Done {
  static constexpr uint8_t kType = 3;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// For `mcp serve`.

// One value within the arguments of a call. They are listed in the order written, each container
// before its items.
struct ArgumentValue {
  uint8_t depth = 0;
  JsonValue::Type type = JsonValue::Type::kNull;
  std::string key;
  std::string scalar;
  static void fields(auto& self, auto& visit) {
    visit(self.depth, self.type, self.key, self.scalar);
  }
};

// All that `mcp serve` reads of a request.
struct Request {
  static constexpr uint8_t kType = 10;
  static constexpr size_t kMaxArgumentValues = 4096;
  std::string id;  // as JSON
  std::string method;
  bool is_stateless = false;
  std::string stateless_version;
  std::string handshake_version;
  std::string tool;
  std::vector<ArgumentValue> arguments;  // cut after one more than kMaxArgumentValues
  static void fields(auto& self, auto& visit) {
    visit(self.id, self.method, self.is_stateless, self.stateless_version, self.handshake_version,
          self.tool, self.arguments);
  }
};

struct Cancelled {
  static constexpr uint8_t kType = 11;
  std::string id;
  static void fields(auto& self, auto& visit) { visit(self.id); }
};

// A line of the client's was no sound message. The worker has answered it.
struct Refused {
  static constexpr uint8_t kType = 12;
  std::string reason;
  static void fields(auto& self, auto& visit) { visit(self.reason); }
};

// For `mcp wrap`.

// A question for the tool gate. The reply is Judged; if that says to wait, an Answer follows.
struct Ask {
  static constexpr uint8_t kType = 20;
  uint64_t ticket = 0;  // never used twice, so that a late answer cannot fit another question
  Judge question;
  static void fields(auto& self, auto& visit) { visit(self.ticket, self.question); }
};

struct Withdraw {
  static constexpr uint8_t kType = 21;
  uint64_t ticket = 0;
  static void fields(auto& self, auto& visit) { visit(self.ticket); }
};

// Comes before the definitions of one result. The reply is Screened.
struct BeginScreening {
  static constexpr uint8_t kType = 22;
  bool begins_list = false;
  static void fields(auto& self, auto& visit) { visit(self.begins_list); }
};

// Has a definition compared with its pin. The reply is Screened.
struct Screen {
  static constexpr uint8_t kType = 23;
  static constexpr size_t kMaxTools = 2048;
  static constexpr size_t kMaxDefinitionSize = size_t{256} << 10;
  std::string tool;  // empty for the instructions
  std::string definition;
  static void fields(auto& self, auto& visit) { visit(self.tool, self.definition); }
};

struct Screened {
  static constexpr uint8_t kType = 24;
  bool has_changed = false;
  static void fields(auto& self, auto& visit) { visit(self.has_changed); }
};

// Has the user asked about the definitions that have changed.
struct EndScreening {
  static constexpr uint8_t kType = 25;
  bool ends_list = false;
  static void fields(auto& self, auto& visit) { visit(self.ends_list); }
};

// The reply is Events.
struct TakeEvents {
  static constexpr uint8_t kType = 26;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct Answer {
  uint64_t ticket = 0;
  Judged judged;
  static void fields(auto& self, auto& visit) { visit(self.ticket, self.judged); }
};

struct Events {
  static constexpr uint8_t kType = 27;
  std::vector<Answer> answers;
  Strings approved_tools;  // whose changes are now pinned
  bool has_server_ended = false;
  static void fields(auto& self, auto& visit) {
    visit(self.answers, self.approved_tools, self.has_server_ended);
  }
};

// The client's requests that have no answer yet, which the parent fails if the worker dies.
struct OpenRequests {
  static constexpr uint8_t kType = 28;
  static constexpr size_t kMaxIds = 256;
  Strings ids;
  static void fields(auto& self, auto& visit) { visit(self.ids); }
};

// For standard error: a line of the server's that is not JSON, or why one was refused.
struct Log {
  static constexpr uint8_t kType = 29;
  static constexpr size_t kMaxSize = size_t{16} << 10;
  std::string text;
  bool is_refusal = false;
  static void fields(auto& self, auto& visit) { visit(self.text, self.is_refusal); }
};

// The server does not read its input.
struct KillServer {
  static constexpr uint8_t kType = 30;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

}  // namespace redoubt::mcp::worker_protocol
