#pragma once

#include "policy/run_grant.h"

// Which questions count as the same one, for merging them and for rate limits.
namespace redoubt::approvals {

// The facts from which a question's summary is worded.
struct Subject {
  enum class Kind : uint8_t { kRequest, kPush, kTunnel, kToolCall, kToolChange, kServerRequest };
  Kind kind = Kind::kRequest;
  policy::Endpoint server;  // for an MCP server, its name and no port
  bool over_tls = false;
  bool is_websocket = false;
  Strings methods;  // the request's own, and then its overrides
  std::string target;
  std::string operation;  // the irreversible one, which may be named past the end of the preview
  Strings tools;
};

// A subject and its preview. The sandbox chooses their size and keys are stored, so it is a digest.
struct ActionKey {
  std::string sha256;

  static ActionKey of(const Subject& subject, const std::string& preview);
  auto operator<=>(const ActionKey&) const = default;
};

using QuestionKey = std::variant<policy::RunGrant, ActionKey>;

}  // namespace redoubt::approvals
