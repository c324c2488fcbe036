#pragma once

#include <variant>

#include "policy/policy.h"

// What an approval covers for the rest of a run. Grants are compared as values: two that differ may
// be described in the same words, which leave out ports 80 and 443, for example.
namespace redoubt::policy {

// Any request to an unlisted host.
struct HostGrant {
  Endpoint server;
  bool is_read_only = false;  // only GET and HEAD, and no WebSocket
  auto operator<=>(const HostGrant&) const = default;
};

struct TunnelGrant {
  Endpoint server;
  auto operator<=>(const TunnelGrant&) const = default;
};

// One method and path, with any query.
struct RequestGrant {
  std::string method;
  Endpoint server;
  std::string path;
  Strings operations{};  // where the path serves several, as at AWS and in GraphQL
  auto operator<=>(const RequestGrant&) const = default;
};

// Any git push that updates exactly these refs.
struct PushGrant {
  Endpoint server;
  std::string repository;  // its path
  Strings refs;
  auto operator<=>(const PushGrant&) const = default;
};

struct ToolGrant {
  std::string server;
  std::string name;
  auto operator<=>(const ToolGrant&) const = default;
};

using RunGrant = std::variant<HostGrant, TunnelGrant, RequestGrant, PushGrant, ToolGrant>;

// For a person and the journal, as in "requests to example.com:443".
std::string describe_grant(const RunGrant& grant);

}  // namespace redoubt::policy
