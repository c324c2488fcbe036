#pragma once

#include "base/file.h"
#include "ipc/message.h"
#include "net/request_facts.h"

// What the gateway appends to its spool, and the supervisor turns into the journal's records. A
// spool can outlive both, so a change here needs a new kSpoolVersion and a reader for the old one.
namespace redoubt::gateway_protocol {

constexpr uint64_t kSpoolVersion = 1;
constexpr size_t kMaxToolArgumentsSize = kMiB;
constexpr size_t kMaxModelNameSize = 256;  // also the limit for a tool's name and a call's id
// A denied request never left the sandbox, so only the start of its text is recorded.
constexpr size_t kMaxQuotedSize = 2048;
constexpr size_t kMaxRecordedRefs = 100;

// Begins each write: the time of the records that follow.
struct BatchBegun {
  static constexpr uint8_t kType = 32;
  int64_t time_ns = 0;
  static void fields(auto& self, auto& visit) { visit(self.time_ns); }
};

// The first time that the sandbox looks a name up.
struct NameQueried {
  static constexpr uint8_t kType = 33;
  std::string host;
  bool is_allowed = false;
  std::string reason;
  static void fields(auto& self, auto& visit) { visit(self.host, self.is_allowed, self.reason); }
};

// The first time that the sandbox asks for a type of record that its DNS does not have.
struct QueryUnserved {
  static constexpr uint8_t kType = 34;
  std::string name;
  std::string type;
  static void fields(auto& self, auto& visit) { visit(self.name, self.type); }
};

// The verdict on a request or a tunnel, or on something that the gateway could not take for either.
struct FlowJudged {
  static constexpr uint8_t kType = 35;
  std::string host;
  uint16_t port = 0;
  std::string method;  // empty where it is no request
  std::string target;
  std::string reason;
  uint64_t id = 0;  // 0 where it is denied
  std::string remedy;
  bool is_quiet = false;
  Strings secrets;
  Strings addresses;
  // What the policy learner needs to write a rule for it, besides its method and path.
  Strings method_overrides;
  std::string effect;
  Strings guards;
  Strings operations;
  Strings refs;  // the first kMaxRecordedRefs
  uint64_t ref_count = 0;
  std::vector<net::ToolCall> tool_calls;
  std::string approval;  // the id of the question that settled it, if one did

  bool is_allowed() const { return id != 0; }
  // The size of the fields that the journal quotes in full, except the tool calls.
  size_t text_size() const {
    size_t size = target.size() + approval.size();
    for (const Strings* list :
         {&secrets, &addresses, &method_overrides, &guards, &operations, &refs}) {
      for (const std::string& text : *list) size += text.size() + 1;
    }
    return size;
  }
  static void fields(auto& self, auto& visit) {
    visit(self.host, self.port, self.method, self.target, self.reason, self.id, self.remedy,
          self.is_quiet, self.secrets, self.addresses, self.method_overrides, self.effect,
          self.guards, self.operations, self.refs, self.ref_count, self.tool_calls, self.approval);
  }
};

// How an allowed flow ended.
struct FlowEnded {
  static constexpr uint8_t kType = 36;
  uint64_t id = 0;
  std::string host;
  uint16_t port = 0;
  std::string method;
  std::string path;
  int status = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
  std::string error;
  bool lacks_certificate = false;  // see CertificateRequests::explains
  Strings rejected_secrets;        // those that it carried, where the server answered 401
  static void fields(auto& self, auto& visit) {
    visit(self.id, self.host, self.port, self.method, self.path, self.status, self.bytes_sent,
          self.bytes_received, self.error, self.lacks_certificate, self.rejected_secrets);
  }
};

// With `cached` counted in `input`, and thinking in `output`, whatever the API does.
struct TokenUsage {
  uint64_t input = 0;
  uint64_t cached = 0;
  uint64_t output = 0;
  static void fields(auto& self, auto& visit) { visit(self.input, self.cached, self.output); }
};

// What the gateway has read in a model's reply.
struct ModelEvent {
  static constexpr uint8_t kType = 37;
  // kEstimate: what a cap on tokens was charged, beyond the usage that the reply reported.
  enum class Kind : uint8_t { kToolCall, kUsage, kUnread, kEstimate };
  uint64_t request = 0;
  Kind kind = Kind::kToolCall;
  std::string api;
  std::string model;
  std::string call_id;
  std::string tool;
  std::string arguments;  // JSON, unless the model wrote something else
  bool is_cut = false;
  TokenUsage usage;
  std::string reason;  // why some of the reply was not read, or its usage is an estimate
  std::string host;
  static void fields(auto& self, auto& visit) {
    visit(self.request, self.kind, self.api, self.model, self.call_id, self.tool, self.arguments,
          self.is_cut, self.usage, self.reason, self.host);
  }
};

}  // namespace redoubt::gateway_protocol
