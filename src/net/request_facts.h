#pragma once

#include <cstdint>

#include "base/text.h"

// What the gateway finds out about a request for the policy, beyond its method and path.
namespace redoubt::net {

// What a request's body has to be read for, before it can be judged.
enum class Examination : uint8_t { kModelCall, kGraphQl, kGitFetch, kGitPush, kToolCalls };

// The request is judged once for each method override.
constexpr size_t kMaxMethodOverrides = 2;
constexpr size_t kMaxAwsActions = 16;
constexpr size_t kMaxMutations = 16;
constexpr size_t kMaxToolCalls = 64;
constexpr size_t kMaxPushedRefs = 10'000;

// One command of a git push.
struct PushedRef {
  std::string name;
  std::string from;  // empty where it is created
  std::string to;    // empty where it is deleted
  static void fields(auto& self, auto& visit) { visit(self.name, self.from, self.to); }
};

struct PushFacts {
  // False if the commands could not be parsed. The push may then change any ref.
  bool is_understood = false;
  std::vector<PushedRef> updates;
  Strings options;
  static void fields(auto& self, auto& visit) {
    visit(self.is_understood, self.updates, self.options);
  }
};

// An MCP tools/call.
struct ToolCall {
  std::string name;       // empty if servers could parse it differently
  std::string arguments;  // as JSON
  static void fields(auto& self, auto& visit) { visit(self.name, self.arguments); }
};

// What a request's body or query shows that it does, at whatever host.
struct ContentSigns {
  bool has_mutation = false;  // in GraphQL
  bool publishes_package = false;
  bool is_unreadable = false;  // in a character set that would hide the other signs
  bool operator==(const ContentSigns&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(self.has_mutation, self.publishes_package, self.is_unreadable);
  }
};

struct GraphQlFacts {
  // What makes it more than a query, such as "a GraphQL mutation (deleteRef)".
  std::string finding;
  Strings mutations;          // all of them, or none if servers could parse the request differently
  bool names_secret = false;  // a field whose value at GitLab is a credential
  bool is_unchecked = false;
  static void fields(auto& self, auto& visit) {
    visit(self.finding, self.mutations, self.names_secret, self.is_unchecked);
  }
};

// Whether a request could be replaced by one that the gateway builds, within the read budget.
enum class Readable : uint8_t { kNo, kYes, kOverBudget };

struct RequestFacts {
  // Methods that a header, the query or the body asks the server to use instead.
  Strings method_overrides;
  bool is_websocket = false;
  Readable readable = Readable::kNo;
  // The place of a credential that is not a placeholder, if any, such as "the x-api-key header".
  std::string foreign_credential;
  // Of a request that is signed for AWS: the service, and every action that it names.
  std::string aws_service;
  Strings aws_actions;
  // Whether it is signed with a brokered key. If not, the signature proves nothing about which
  // service will handle it.
  bool aws_key_is_brokered = false;
  // The settings of an object store that its headers would change, such as "acl".
  Strings storage_settings;
  ContentSigns signs;
  // A DELETE of an MCP session that the server opened, at the same URL, for this sandbox.
  bool ends_mcp_session = false;

  bool is_examined = false;
  // What makes it more than a read or an ordinary model call, such as "the tool web_fetch".
  std::string finding;
  GraphQlFacts graphql;
  PushFacts push;
  std::vector<ToolCall> tool_calls;

  bool is_within_limits() const {
    return method_overrides.size() <= kMaxMethodOverrides && aws_actions.size() <= kMaxAwsActions &&
           graphql.mutations.size() <= kMaxMutations && tool_calls.size() <= kMaxToolCalls &&
           push.updates.size() <= kMaxPushedRefs;
  }

  static void fields(auto& self, auto& visit) {
    visit(self.readable, self.storage_settings);
    visit(self.method_overrides, self.is_websocket, self.foreign_credential, self.aws_service,
          self.aws_actions, self.aws_key_is_brokered, self.is_examined, self.finding, self.push,
          self.tool_calls, self.signs, self.ends_mcp_session, self.graphql);
  }
};

// For a person who is asked about a request.
struct BodyPreview {
  bool is_taken = false;
  std::string start;   // decoded, where it was compressed
  uint64_t size = 0;   // of what has arrived
  std::string sha256;  // empty where more is to come
  static void fields(auto& self, auto& visit) {
    visit(self.is_taken, self.start, self.size, self.sha256);
  }
};
constexpr size_t kMaxPreviewSize = 16'384;

}  // namespace redoubt::net
