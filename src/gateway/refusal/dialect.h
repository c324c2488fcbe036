#pragma once

#include <optional>

#include "base/json.h"
#include "gateway/refusal/refusal.h"

namespace redoubt::gateway::refusal {

// What a dialect has to put into its protocol.
struct Refusal {
  const RefusedRequest& request;
  int status = 0;
  std::string text;  // one line of valid UTF-8, with no control character

  bool is_denial() const { return status == 403; }
  std::string_view header(std::string_view name) const { return request.head.headers.first(name); }
  bool header_has(std::string_view name, std::string_view lower_case_part) const;
  std::string_view path() const { return cut(request.head.target, '?').before; }
  // For a header or a status line: `text`, with what is not ASCII percent-encoded.
  std::string ascii_text() const;

  // These keep the status.
  OwnReply reply(std::string_view content_type, std::string body) const;
  OwnReply reply(const JsonObject& json) const { return reply("application/json", json.str()); }
};

// For a protocol whose clients show no error that has the usual status.
OwnReply with_status(int status, OwnReply reply);

// Each gives nothing unless the request is in its protocol.
using Wording = std::optional<OwnReply>;
Wording as_git(const Refusal& refusal);
Wording as_grpc(const Refusal& refusal);
Wording as_json_rpc(const Refusal& refusal);
Wording as_aws(const Refusal& refusal);
Wording as_package_registry(const Refusal& refusal);
Wording as_model_api(const Refusal& refusal);
Wording as_web_api(const Refusal& refusal);

bool is_git_call(const net::MessageHead& request);
bool is_mcp_call(const net::MessageHead& request);
// The name of the gRPC status that stands for an HTTP status. Google's JSON errors have it too.
std::string_view rpc_status_name(int status);

}  // namespace redoubt::gateway::refusal
