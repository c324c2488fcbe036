#pragma once

#include "base/file.h"
#include "base/json.h"

// JSON-RPC 2.0, as the Model Context Protocol uses it.
namespace redoubt::mcp {

constexpr size_t kMaxMessageSize = 8 * kMiB;

enum class ErrorCode : int16_t {
  kParse = -32700,
  kInvalidRequest = -32600,
  kNoSuchMethod = -32601,
  kInvalidParameters = -32602,
  kInternal = -32603,
  kUnsupportedVersion = -32022,
  kUrlElicitation = -32042,
};

// From the revision 2026-07-28 on, each request has these in its `_meta`, and there is no
// handshake.
constexpr std::string_view kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr std::string_view kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";

// A value from a message, on one line and with the meaning that it came with. JsonValue::str()
// would escape some characters as the journal does.
std::string wire_text(const JsonValue& value);

// One message, which no two readers can take for different things.
struct Message {
  enum class Kind : uint8_t { kRequest, kNotification, kResponse };

  Kind kind = Kind::kRequest;
  std::string id;  // as JSON; empty in a notification
  std::string method;
  JsonValue json;

  // Refuses a key that comes twice, bytes that are not UTF-8, and more than 64 levels or a million
  // values. Half of a surrogate pair becomes U+FFFD.
  static Result<Message> parse(std::string_view line);

  const JsonValue& parameters() const { return json["params"]; }
  bool is_stateless() const { return parameters()["_meta"][kVersionKey].exists(); }
};

// What a line that is no Message was probably meant to be, so that nobody waits for it in vain.
struct Remains {
  std::string id = "null";
  bool is_response = false;
  ErrorCode code = ErrorCode::kParse;
};
Remains remains_of(std::string_view line);

std::string result_message(std::string_view id, const JsonObject& result);
std::string error_message(std::string_view id, ErrorCode code, std::string_view text,
                          std::string_view data = "");

// The result of a tools/call: each text is a block of its content.
JsonObject tool_result(const Strings& texts, bool is_error);
// As a request of that revision wants it.
JsonObject completed(JsonObject result, bool is_stateless);

}  // namespace redoubt::mcp
