#pragma once

#include "gateway/observe/reply_notes.h"
#include "net/http_message.h"
#include "policy/model_routes.h"

// The most tokens that a call to a model can use, by its request alone. All of this is pure.
namespace redoubt::gateway {

// docs/reference/spending.md has the same figures.
constexpr uint64_t kPromptOverheadTokens = 1000;  // what a provider adds to a prompt
constexpr uint64_t kImageTokens = 50'000;
constexpr uint64_t kProviderToolTokens = 250'000;
constexpr uint64_t kContextWindowTokens = 1'000'000;
constexpr uint64_t kLongestAnswerTokens = 128'000;

struct CallEstimate {
  uint64_t input = 0;
  uint64_t output = 0;
  // The input can grow after a stream has reported it.
  bool has_provider_tools = false;
  // False where the sandbox may have chosen what passes for the reply's usage.
  bool trusts_reply = true;
  // Unlike an image's or an embedding's, the reply's size then bounds its tokens.
  bool answers_in_text = false;
};

// For a call whose body is not JSON that the gateway can read.
constexpr CallEstimate kUnreadableCall = {kContextWindowTokens, kLongestAnswerTokens, true, false};

// `body` is decoded. Gives nothing for a request that turns out not to be a call.
std::optional<CallEstimate> estimate_call(const policy::ModelRoute& route,
                                          const net::MessageHead& request, std::string_view body);

// From its first kJsonSniffSize bytes, whether any server could read a body as JSON.
bool may_name_model(const net::MessageHead& request, std::string_view start);

// What a call is charged beyond the usage that its reply reported. `status` is 0 without a reply.
gateway_protocol::TokenUsage unreported_usage(const CallEstimate& estimate, int status,
                                              const ReportedUsage& reported);

}  // namespace redoubt::gateway
