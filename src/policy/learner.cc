#include "policy/learner.h"

#include <algorithm>

#include "base/unicode.h"
#include "net/request_target.h"
#include "policy/effect.h"
#include "policy/policy_file.h"
#include "policy/public_hosts.h"
#include "policy/rule_text.h"

namespace redoubt::policy {
namespace {

constexpr size_t kMostPathsInARule = 20;
constexpr size_t kMostComments = 100;
constexpr size_t kLongestComment = 300;

bool is_usable_pattern(const std::string& path) {
  return !has_text(path, "*") && parse_path_pattern(path) == path;
}

bool only_reads(const std::string& method) {
  return method == "GET" || method == "HEAD";
}

std::string comment(std::string_view text) {
  return concat("# ", printable(text.substr(0, kLongestComment)), "\n");
}

size_t depth_of(const std::string& path) {
  return std::ranges::count(path, '/');
}

// The first `depth` segments, with the slash after them.
std::string directory_at(const std::string& path, size_t depth) {
  size_t end = 0;
  for (size_t seen = 0; seen <= depth; ++seen) end = path.find('/', end) + 1;
  return path.substr(0, end);
}

}  // namespace

Strings cover_paths(std::set<std::string> paths) {
  size_t depth = 0;
  for (const std::string& path : paths) depth = std::max(depth, depth_of(path));
  // From the deepest directories up, until few enough are left.
  while (paths.size() > kMostPathsInARule && depth-- > 0) {
    std::map<std::string, Strings> by_directory;
    for (const std::string& path : paths) {
      if (depth_of(path) > depth) by_directory[directory_at(path, depth)].push_back(path);
    }
    for (const auto& [directory, members] : by_directory) {
      if (members.size() < 2) continue;
      for (const std::string& member : members) paths.erase(member);
      paths.insert(directory + "**");
    }
  }
  return {paths.begin(), paths.end()};
}

void PolicyLearner::take(const JsonValue& record) {
  const std::string& type = record["type"].text();
  if (type == "sandbox.start") take_start(record["policy"]);
  if (type == "net.request" || type == "net.tunnel") take_traffic(record);
  if (type == "mcp.call") take_tool_call(record);
}

void PolicyLearner::take_start(const JsonValue& policy) {
  for (const JsonValue& route : policy["network"]["routes"].items())
    routes_[route.key()] = route.text();
  ca_files_ = policy["network"]["ca_files"].texts();
}

void PolicyLearner::leave_out(const std::string& what, const std::string& why) {
  if (left_out_.size() < kMostComments) {
    left_out_.emplace(what, why);
  } else {
    has_left_out_more_ = has_left_out_more_ || !left_out_.contains(what);
  }
}

void PolicyLearner::take_traffic(const JsonValue& record) {
  Kind kind{.destination = {record["host"].text(), static_cast<uint16_t>(record["port"].number())},
            .method = upper_case(record["method"].text()),
            .guards = record["guards"].texts()};
  kind.operations = record["operations"].texts();
  const std::string& path = record["path"].text();
  const std::string what =
      concat(kind.method.empty() ? "a tunnel to" : kind.method, " ", kind.destination.str(), path);
  if (record["verdict"].text() != "allow") {
    leave_out("refused: " + what, record["reason"].text());
    return;
  }
  // A rule for it would let the sandbox's own headers through, and free of charge.
  if (record["reason"].text().starts_with(kReadReason)) {
    has_read_ = true;
    return;
  }
  const auto target = net::RequestTarget::parse(path);
  Strings methods = record["method_overrides"].texts();
  methods.push_back(kind.method);
  const auto is_method = [](const std::string& method) { return parse_method(method) == method; };
  const auto is_operation = [](const std::string& name) { return parse_operation(name) == name; };
  // The paths of reads may be widened to a pattern, which has to fit every reading.
  const bool is_read =
      kind.guards.empty() && kind.operations.empty() && std::ranges::all_of(methods, only_reads);
  Strings readings = target ? target->readings() : Strings();
  if (!is_read && target) readings = {target->path()};
  if (!kind.method.empty() &&
      (readings.empty() || !std::ranges::all_of(kind.operations, is_operation) ||
       !std::ranges::all_of(readings, is_usable_pattern) ||
       !std::ranges::all_of(methods, is_method))) {
    leave_out("allowed, but left out: " + what, "no rule can name just that");
    return;
  }
  // A rule with refs is narrower than irreversible = "allow", so use one if the record lists every
  // ref.
  if (!record["refs"].items().empty() && record["ref_count"].number() == 0 &&
      !has_wildcard(record["refs"].texts()) && record["effect"].text() == kPushEffect) {
    kind.refs = record["refs"].texts();
    std::erase(kind.guards, "irreversible");
  }
  for (const std::string& secret : record["secrets"].texts())
    secret_hosts_[secret].insert(kind.destination.host);
  for (const std::string& method : methods) {
    kind.method = method;
    paths_[kind].insert(readings.begin(), readings.end());
  }
}

void PolicyLearner::take_tool_call(const JsonValue& record) {
  const std::string& server = record["server"].text();
  const std::string& name = record["tool"].text();
  const std::string what = concat("the tool ", name, " of ", server);
  if (record["verdict"].text() != "allow") {
    leave_out("refused: " + what, record["reason"].text());
  } else if (name.empty() || has_wildcard({name, server})) {
    leave_out("allowed, but left out: " + what, "no rule can name just that");
  } else {
    tools_.emplace(server, name);
  }
}

// The routes that the rules need.
std::string PolicyLearner::network_text() const {
  std::set<std::string> lines;
  for (const auto& [kind, paths] : paths_) {
    if (const auto route = routes_.find(kind.destination.str()); route != routes_.end())
      lines.insert(concat("routes.", toml_string(route->first), " = ", toml_string(route->second)));
  }
  if (has_read_) lines.insert("unlisted = \"read\"");
  if (!ca_files_.empty() && (has_read_ || !paths_.empty()))
    lines.insert("ca_files = " + toml_list(ca_files_));
  return lines.empty() ? ""
                       : concat("\n[network]\n", join({lines.begin(), lines.end()}, "\n"), "\n");
}

std::string PolicyLearner::secrets_text() const {
  std::string text;
  for (const auto& [name, hosts] : secret_hosts_)
    text += comment(concat("--secret ", name, "=", join({hosts.begin(), hosts.end()}, ",")));
  return text.empty() ? ""
                      : "\n# It used these secrets, which a profile, a flag or a [[secret]] has to "
                        "grant:\n" +
                            text;
}

std::string PolicyLearner::policy_text() const {
  std::string text =
      concat("# What one sandbox was allowed to do. An agent chose all of it, so read it first.\n",
             "version = ", kPolicyVersion, "\n", network_text());
  for (const auto& [kind, paths] : paths_) {
    const auto host = net::HostName::parse(kind.destination.host);
    if (!host) continue;
    NetworkRule rule = rule_for_host(*host, kind.destination.port);
    rule.inspect = !kind.method.empty();
    if (rule.inspect) rule.methods = {kind.method};
    // Only reads are ever widened, however often something else was done.
    const bool is_exact =
        !kind.guards.empty() || !kind.operations.empty() || !only_reads(kind.method);
    rule.paths = is_exact ? Strings(paths.begin(), paths.end()) : cover_paths(paths);
    rule.refs = kind.refs;
    rule.operations = kind.operations;
    for (const auto& [key, setting] : kRuleGuards) {
      if (contains(kind.guards, key)) rule.*setting = Action::kAllow;
    }
    const std::string warning =
        comment("Nobody is asked about anything that this covers, though it may be irreversible.");
    text += concat("\n", rule.irreversible ? warning : "", rule_toml(rule));
  }
  for (const auto& [server, name] : tools_)
    text += "\n" + tool_toml({.name = name, .server = server});
  text += secrets_text() + (left_out_.empty() ? "" : "\n");
  for (const auto& [what, why] : left_out_) text += comment(what) + comment("  " + why);
  return has_left_out_more_ ? text + "# and more: redoubt log --verdict deny\n" : text;
}

}  // namespace redoubt::policy
