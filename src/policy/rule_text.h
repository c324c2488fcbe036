#pragma once

#include "policy/decision.h"
#include "policy/http_request.h"

// Rules as a person would write them, in a file or as a flag.
namespace redoubt::policy {

std::string toml_string(std::string_view text);
std::string toml_list(const Strings& texts);

// `table` is the name that goes between the double brackets.
std::string rule_toml(const NetworkRule& rule, std::string_view table = "network.rule");
std::string tool_toml(const ToolRule& rule, std::string_view table = "tool");

bool has_wildcard(const Strings& texts);

// The narrowest rule that allows this method, path and operations. Nothing where the path has a
// "*", which a pattern cannot spell, or the operations cannot be read.
std::optional<NetworkRule> narrowest_rule(const HttpRequest& request, const std::string& method);
NetworkRule rule_for_host(const net::HostName& host, uint16_t port);

// "example.com", with its port unless that is 80 or 443.
std::string host_and_port(const Endpoint& server);
Endpoint server_of(const HttpRequest& request);
// That rule as a flag; where there is none, advice.
Remedy narrowest_remedy(Remedy::Kind flag, const HttpRequest& request, const std::string& method);

}  // namespace redoubt::policy
