// Judges many requests in one process, for test_api_walk.py. It opens no connection.
//
// Each line of input has a method, a host, a target, a body and any headers, separated by tabs. The
// request is taken to carry a brokered secret. Each line of output is one of:
//   read        passes under --allow HOST
//   harmless    passes under --allow 'METHOD HOST'
//   asks        followed by a tab and its remedy, if that rule does allow the request
//   credential  is refused
#include <iostream>

#include "gateway/broker/aws_signature.h"
#include "gateway/examine/content_scanner.h"
#include "gateway/examine/examine.h"
#include "policy/decide.h"
#include "policy/flags.h"
#include "policy/rule_text.h"

namespace redoubt {
namespace {

using policy::Action;

struct Sample {
  net::MessageHead head;
  std::string body;
  policy::HttpRequest request;
};

Sample parse_sample(std::string_view line) {
  const auto next = [&line] {
    const Halves halves = cut(line, '\t');
    line = halves.after;
    return std::string(halves.before);
  };
  net::MessageHead head{.method = next()};
  const net::HostName host = net::HostName::parse(next()).value();
  head.target = next();
  std::string body = next();
  if (!body.empty()) head.framing = net::Framing::kLength;
  while (!line.empty()) {
    const std::string header = next();
    const Halves halves = cut(header, ':');
    head.headers.add(std::string(halves.before), std::string(halves.after));
  }
  policy::HttpRequest request{.method = head.method,
                              .host = host,
                              .port = 443,
                              .target = net::RequestTarget::parse(head.target).value(),
                              .carries_secret = true};
  if (const auto signature = gateway::AwsSignature::find(head.headers)) {
    request.facts.aws_service = signature->service;
    request.facts.aws_actions = gateway::aws_actions(head, body);
    request.facts.aws_key_is_brokered = true;
  }
  gateway::ContentScanner scanner(head);
  scanner.scan(body);
  scanner.report(request.facts);
  return {std::move(head), std::move(body), std::move(request)};
}

policy::Decision decide(const Sample& sample, policy::NetworkRule rule) {
  // Whether a model call makes its provider fetch is no matter of the catalogue's.
  rule.provider_fetch = Action::kAllow;
  const policy::Policy rules{.rules = {std::move(rule)}};
  if (sample.body.empty()) return policy::decide(rules, sample.request);
  policy::HttpRequest request = sample.request;
  for (const net::Examination examination : policy::needed_examinations(rules, request))
    gateway::examine_body(examination, sample.head, sample.body, true, request.facts);
  request.facts.is_examined = true;
  return policy::decide(rules, request);
}

std::string working_remedy(const Sample& sample, const policy::Remedy& remedy) {
  if (!remedy.is_rule_flag()) return {};
  auto rule = policy::parse_rule_flag(replace_all(remedy.text, "'", ""));
  if (!rule) return {};
  if (remedy.kind == policy::Remedy::Kind::kAllowIrreversible) rule->irreversible = Action::kAllow;
  return decide(sample, *rule).action == Action::kAllow ? remedy.str() : "";
}

std::string judge(const Sample& sample) {
  policy::NetworkRule rule = policy::rule_for_host(sample.request.host, sample.request.port);
  if (decide(sample, rule).action == Action::kAllow) return "read";
  rule.methods = {sample.request.method};
  const policy::Decision decision = decide(sample, rule);
  if (decision.action == Action::kAllow) return "harmless";
  if (decision.action == Action::kDeny) return "credential";
  return "asks\t" + working_remedy(sample, decision.remedy);
}

}  // namespace
}  // namespace redoubt

int main() {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  for (std::string line; std::getline(std::cin, line);)
    std::cout << redoubt::judge(redoubt::parse_sample(line)) << '\n';
}
