#include "policy/flags.h"

#include "base/unicode.h"
#include "policy/profiles.h"

namespace redoubt::policy {
namespace {

constexpr std::string_view kCommonMethods[] = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"};

Result<NetworkRule> parse_allow(std::string_view text) {
  NetworkRule rule = TRY(parse_rule_flag(text));
  TRY(rule.host.check_grantable());
  return rule;
}

Result<std::vector<NetworkRule>> parse_allow_rules(std::string_view text) {
  return std::vector{TRY(parse_allow(text))};
}

Result<std::vector<NetworkRule>> parse_allow_irreversible(std::string_view text) {
  NetworkRule rule = TRY(parse_allow(text));
  rule.irreversible = Action::kAllow;
  return std::vector{std::move(rule)};
}

// A push begins with ref discovery (GET info/refs), so the rules allow that too.
Result<std::vector<NetworkRule>> parse_allow_push(std::string_view text) {
  constexpr std::string_view kForm = "write --allow-push 'github.com/acme/site.git agent/*'";
  const Strings words = split(replace_all(std::string(text), "\t", " "), ' ');
  if (words.size() < 2) return fail("it names no ref", std::string(kForm));
  NetworkRule ask = TRY(parse_allow(words[0]));
  if (ask.paths.empty()) return fail("it names no repository", std::string(kForm));
  NetworkRule push = ask;
  const std::string repository = "/" + join(split(ask.paths[0], '/'), "/");
  ask.methods = {"GET"};
  ask.paths = {repository + "/info/refs"};
  push.methods = {"POST"};
  push.paths = {repository + "/git-receive-pack"};
  for (size_t i = 1; i < words.size(); ++i) push.refs.push_back(TRY(parse_ref_pattern(words[i])));
  return std::vector{std::move(ask), std::move(push)};
}

Result<> add_rules(Policy& policy, std::string_view flag, const Strings& texts,
                   Result<std::vector<NetworkRule>> (*parse)(std::string_view)) {
  for (const std::string& text : texts) {
    const std::string origin = concat(flag, " ", shell_word(text));
    for (NetworkRule& rule : TRY(located(parse(text), origin))) {
      rule.origin = origin;
      policy.rules.push_back(std::move(rule));
    }
  }
  return {};
}

Result<SecretGrant> parse_secret(std::string_view text) {
  constexpr std::string_view kForm = "write --secret VAR=HOST, with the value in the host's $VAR";
  const Halves halves = cut(text, '=');
  SecretGrant secret{.variable = TRY(parse_variable_name(halves.before))};
  secret.source.words = {secret.variable};
  secret.origin = "--secret " + secret.variable;
  for (const std::string& word : split(halves.after, ',')) {
    // People put the secret's value here by mistake, so nothing is quoted back.
    auto host = parse_secret_host(word);
    if (!has_text(word, ".") && !equal_ignoring_case(word, "localhost")) {
      return fail(concat("what follows ", secret.variable, "= is not a host name"),
                  std::string(kForm));
    }
    secret.hosts.push_back(TRY(std::move(host)));
  }
  if (secret.hosts.empty()) return fail(secret.variable + " has no host", std::string(kForm));
  return secret;
}

Result<Policy> parse_variable(std::string_view text, bool is_plain) {
  const Halves halves = cut(text, '=');
  const std::string name = TRY(parse_variable_name(halves.before));
  Policy policy = halves.found ? Policy{.set_variables = {{name, std::string(halves.after)}}}
                               : Policy{.passed_variables = {name}};
  if (is_plain) policy.plain_variables = {name};
  return policy;
}

Result<PublishedPort> parse_published(std::string_view text) {
  const Halves halves = cut(trim(text), ':');
  if (has_text(halves.after, ":")) {
    return fail("a port is published on the host's loopback, and nowhere else",
                "write PORT or HOSTPORT:PORT");
  }
  return PublishedPort{TRY(net::parse_port(halves.before)),
                       TRY(net::parse_port(halves.found ? halves.after : halves.before))};
}

// For "[METHODS] HOST[/PATH]".
Result<NetworkRule> parse_methods_and_target(std::string_view text) {
  const size_t space = text.find_last_of(" \t");
  const std::string_view target = text.substr(space + 1);
  if (contains(kCommonMethods, cut(target, ',').before))
    return fail("it names no host",
                concat("quote the whole rule, as in '", target, " example.com'"));
  if (has_text(cut(target, '/').before, ","))
    return fail("a rule has one host", "give each host a rule of its own");
  NetworkRule rule = TRY(parse_rule_target(target));
  if (space == std::string_view::npos) return rule;
  for (const std::string& method : split(text.substr(0, space), ',')) {
    rule.methods.push_back(TRY(parse_method(method)));
  }
  if (rule.methods.empty()) return fail("no method is named", "write 'GET,POST HOST/PATH'");
  return rule;
}

}  // namespace

Result<NetworkRule> parse_rule_flag(std::string_view text) {
  text = trim(text);
  // The words after one with a path are operations.
  const size_t end = std::min(text.find_first_of(" \t", text.find('/')), text.size());
  NetworkRule rule = TRY(parse_methods_and_target(text.substr(0, end)));
  for (const std::string& word :
       split(replace_all(std::string(text.substr(end)), "\t", " "), ' ')) {
    if (contains(kCommonMethods, cut(word, ',').before))
      return fail("its method comes after its host",
                  concat("write '", word, " ", text.substr(0, end), "'"));
    rule.operations.push_back(TRY(parse_operation(word)));
  }
  if (!rule.operations.empty() && rule.paths.empty()) rule.paths = {"/"};
  return rule;
}

Result<Policy> parse_policy_flags(const PolicyFlags& flags, const PathContext& paths) {
  Policy policy;
  if (flags.live || flags.never_live) policy.is_live = !flags.never_live;
  for (const std::string& name : flags.profiles) {
    if (has_text(name, ",")) {
      return fail("--profile takes one name",
                  "write --profile " + join(split(name, ','), " --profile "));
    }
    policy.profiles.push_back(TRY(located(parse_profile_name(name), "--profile")));
  }
  TRY(add_rules(policy, "--allow", flags.allow, parse_allow_rules));
  TRY(add_rules(policy, "--allow-irreversible", flags.allow_irreversible,
                parse_allow_irreversible));
  TRY(add_rules(policy, "--allow-push", flags.allow_push, parse_allow_push));
  for (const std::string& text : flags.secrets) {
    merge(policy, {.secrets = {TRY(located(parse_secret(text), "--secret"))}});
  }
  for (const std::string& text : flags.variables)
    merge(policy, TRY(located(parse_variable(text, false), "--env")));
  for (const std::string& text : flags.plain_variables)
    merge(policy, TRY(located(parse_variable(text, true), "--plain-env")));
  for (const std::string& text : flags.publish)
    merge(policy, {.published = {TRY(located(parse_published(text), "--publish"))}});
  for (const std::string& path : flags.read) {
    policy.read.push_back(TRY(located(paths.resolve(path), "--read")));
  }
  for (const auto& [name, text] : flags.limits) {
    TRY(located(set_limit(policy.limits, name, text), "--" + name));
  }
  return policy;
}

}  // namespace redoubt::policy
