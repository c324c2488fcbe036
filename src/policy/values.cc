#include "policy/values.h"

#include <algorithm>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"
#include "net/ip_address.h"
#include "net/request_target.h"
#include "policy/token_count.h"

namespace redoubt::policy {
namespace {

Result<uint64_t> parse_process_count(std::string_view text) {
  constexpr uint64_t kKernelMaximum = 4'000'000;
  const uint64_t count = parse_unsigned(trim(text)).value_or(0);
  if (count == 0 || count > kKernelMaximum) {
    return fail(concat("'", text, "' is not a number of processes"),
                concat("write a whole number from 1 to ", kKernelMaximum));
  }
  return count;
}

Result<uint64_t> parse_room(std::string_view text) {
  const uint64_t bytes = TRY(parse_bytes(text));
  if (bytes < kMiB) {
    return fail(concat("'", text, "' is ", format_bytes(bytes), ", and the least is 1 MiB"),
                "add a unit, as in 512MiB or 4GiB");
  }
  return bytes;
}

Result<uint64_t> parse_cpus(std::string_view text) {
  const uint64_t millicpus = TRY(parse_thousandths(text));
  if (millicpus < 10 || millicpus > 100'000'000) {
    return fail(concat("'", text, "' is not a number of CPUs"), "write from 0.01 to 100000");
  }
  return millicpus;
}

}  // namespace

Result<std::string> PathContext::resolve(std::string_view path) const {
  if (path.empty()) return fail("a path is empty", "write a path, or leave it out");
  return expand_path(directory, home, path);
}

Result<NetworkRule> parse_rule_target(std::string_view text) {
  const net::Url url = TRY(net::parse_url(trim(text)));
  NetworkRule rule{.host = TRY(HostPattern::parse(url.authority.host))};
  if (url.authority.port) {
    rule.ports = {*url.authority.port};
  } else if (!url.scheme.empty()) {
    rule.ports = {url.scheme == "http" ? uint16_t{80} : uint16_t{443}};
  }
  // "host/" is the whole host, and "host/." only its root.
  if (!url.target.empty() && url.target != "/")
    rule.paths = {TRY(parse_path_pattern(url.target == "/." ? "/" : url.target))};
  return rule;
}

Result<std::string> parse_method(std::string_view text) {
  std::string method = upper_case(trim(text));
  const Strings common = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"};
  if (method.empty() ||
      method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != std::string::npos) {
    return fail(concat("'", text, "' is not an HTTP method"),
                concat("write one of ", join(common, ", "), "; or name none, for all"));
  }
  return method;
}

Result<std::string> parse_path_pattern(std::string_view text) {
  text = trim(text);
  const Strings segments = split(text, '/');
  const auto is_unclear = [](const std::string& segment) {
    return segment == "." || segment == ".." || (segment != "**" && has_text(segment, "**"));
  };
  if (!text.starts_with('/') || text.find_first_of("?#") != std::string_view::npos ||
      std::ranges::any_of(segments, is_unclear)) {
    return fail(concat("'", text, "' is not a path pattern"),
                "begin with /, leave out any query, and give ** a segment of its own: /v1/**");
  }
  return net::normalize_escapes(text);
}

Result<std::string> parse_operation(std::string_view text) {
  text = trim(text);
  const auto is_allowed = [](char byte) {
    return is_alphanumeric(byte) || byte == '_' || byte == '-';
  };
  if (text.empty() || !std::ranges::all_of(text, is_allowed)) {
    return fail(concat("'", text, "' is not the name of an operation"),
                "write an AWS action without its service, such as PutItem, or a GraphQL mutation, "
                "such as createIssue");
  }
  return std::string(text);
}

Result<Action> parse_action(std::string_view text) {
  for (const Action action : {Action::kAllow, Action::kAsk, Action::kDeny}) {
    if (equal_ignoring_case(trim(text), action_name(action))) return action;
  }
  return fail(concat("'", text, "' is not an action"), suggest(text, {"allow", "ask", "deny"}));
}

Result<Scope> parse_scope(std::string_view text) {
  Strings names;
  for (const Scope scope : {Scope::kNone, Scope::kOnce, Scope::kRun, Scope::kAlways}) {
    if (equal_ignoring_case(trim(text), scope_name(scope))) return scope;
    names.emplace_back(scope_name(scope));
  }
  return fail(concat("'", text, "' is not an approval scope"), suggest(text, names));
}

Result<std::string> parse_ref_pattern(std::string_view text) {
  text = trim(text);
  if (text.empty() || text.starts_with('/') || text.ends_with('/') || has_text(text, "..") ||
      text.find_first_of(" \t\n~^:?[\\") != std::string_view::npos) {
    return fail(concat("'", text, "' is not a pattern of git refs"),
                "write one such as refs/heads/agent/* or refs/tags/v*");
  }
  return concat(text.starts_with("refs/") ? "" : "refs/heads/", text);
}

Result<HostPattern> parse_secret_host(std::string_view text) {
  const net::Url url = TRY(net::parse_url(trim(text)));
  if (url.authority.port || url.target.size() > 1) {
    return fail(concat("'", text, "' is more than a host name"),
                concat("write ", url.authority.host, "; ports and paths belong in a rule"));
  }
  HostPattern host = TRY(HostPattern::parse(url.authority.host));
  if (host.is_any()) return fail("a secret cannot go to every host", "name each of its hosts");
  TRY(host.check_grantable());
  return host;
}

Result<std::string> parse_variable_name(std::string_view text) {
  const auto is_allowed = [](char byte) { return is_alphanumeric(byte) || byte == '_'; };
  if (text.empty() || (text[0] >= '0' && text[0] <= '9') ||
      !std::ranges::all_of(text, is_allowed)) {
    // Only its start is quoted, since a value pasted in place of a name may be a secret.
    return fail(concat("'", text.substr(0, 6), text.size() > 6 ? "..." : "",
                       "' is not the name of a variable"),
                "write a name of letters, digits and _, without a $");
  }
  return std::string(text);
}

Result<Endpoint> parse_endpoint(std::string_view text) {
  const net::Authority authority = TRY(net::parse_authority(trim(text)));
  if (!authority.port) {
    return fail(concat("'", text, "' has no port"), concat("write it as ", text, ":443"));
  }
  const auto address = net::IpAddress::parse(authority.host);
  return Endpoint{
      .host = address ? address->str() : TRY(net::HostName::parse(authority.host)).str(),
      .port = *authority.port};
}

Result<> set_limit(Limits& limits, std::string_view name, std::string_view text) {
  if (name == "memory") limits.memory_bytes = TRY(parse_room(text));
  if (name == "pids") limits.pids = TRY(parse_process_count(text));
  if (name == "cpus") limits.millicpus = TRY(parse_cpus(text));
  if (name == "disk") limits.disk_bytes = TRY(parse_room(text));
  if (name == "journal") limits.journal_bytes = TRY(parse_room(text));
  if (name == "tokens") limits.tokens = TRY(parse_token_count(text));
  if (name == "timeout") limits.timeout_ms = TRY(parse_milliseconds(text));
  return {};
}

std::string suggest(std::string_view word, const Strings& choices) {
  const std::string nearest = nearest_word(word, choices);
  if (!nearest.empty()) return concat("did you mean '", nearest, "'?");
  return "use one of " + join(choices, ", ");
}

}  // namespace redoubt::policy
