#include "supervisor/updater.h"

#include <algorithm>

#include "net/sandbox_network.h"
#include "policy/describe.h"
#include "policy/public_hosts.h"

namespace redoubt::supervisor {
namespace {

using control_protocol::Update;
using control_protocol::Updated;

bool is_revocation(const policy::RuleEdit& edit) {
  return edit.kind == policy::RuleEdit::Kind::kRevoke;
}

Strings ports_text(const std::vector<policy::PublishedPort>& ports) {
  Strings texts;
  for (const policy::PublishedPort& port : ports)
    texts.push_back(concat(port.on_host, ":", port.inside));
  return texts;
}

// Names what is still allowed, so that a revocation that misses, by its port for example, does not
// seem to have worked.
void note_what_remains(const policy::Policy& policy, const Update& request, Strings& notices) {
  for (const policy::RuleEdit& edit : request.edits) {
    if (!is_revocation(edit)) continue;
    const policy::NetworkRule revoked = policy::rules_of(edit).value().at(0);
    for (const policy::NetworkRule& rule : policy.rules) {
      const std::string notice = "this stays: " + policy::describe_grants({.rules = {rule}}).at(0);
      if (rule.action == policy::Action::kAllow && rule.host.overlaps(revoked.host) &&
          !contains(notices, notice))
        notices.push_back(notice);
    }
  }
}

void announce_new_grants(const policy::Policy& before, const policy::Policy& after,
                         Strings& notices) {
  const Strings announced = policy::announce_public_grants(before);
  for (std::string& line : policy::announce_public_grants(after)) {
    if (!contains(announced, line)) notices.push_back(std::move(line));
  }
}

JsonObject update_record(const Update& request, const Updated& done, const policy::Policy& policy) {
  Strings flags;
  if (request.reload) flags.emplace_back("--reload");
  for (const policy::RuleEdit& edit : request.edits)
    flags.insert(flags.end(), {concat("--", edit.flag()), edit.text});
  for (const std::string& port : request.publish) flags.insert(flags.end(), {"--publish", port});
  for (const std::string& port : request.unpublish)
    flags.insert(flags.end(), {"--unpublish", port});
  JsonObject fields;
  fields.texts("flags", flags).texts("added", done.added).texts("removed", done.removed);
  fields.texts("published", done.published)
      .texts("unpublished", done.unpublished)
      .number("approvals_cleared", static_cast<int64_t>(done.approvals_cleared));
  return fields.raw("policy", policy::policy_json(policy));
}

}  // namespace

Updater::Updater(const Parts& parts, std::vector<Publication> publications)
    : parts_(parts), publications_(std::move(publications)), gateway_ports_{net::kGatewayPort} {
  const policy::Policy& policy = parts_.policy.current();
  for (const auto& [from, to] : policy.routes) {
    if (from.host == "localhost") gateway_ports_.push_back(from.port);
  }
  if (std::ranges::count(policy.published, net::kDnsPort, &policy::PublishedPort::inside) == 0)
    gateway_ports_.push_back(net::kDnsPort);
}

Result<std::vector<policy::PublishedPort>> Updater::new_ports(const Strings& texts) const {
  const policy::Policy& policy = parts_.policy.current();
  std::vector<policy::PublishedPort> ports =
      TRY(policy::parse_policy_flags({.publish = texts}, {})).published;
  std::erase_if(
      ports, [&](const policy::PublishedPort& port) { return contains(policy.published, port); });
  for (const policy::PublishedPort& port : ports) {
    if (contains(gateway_ports_, port.inside)) {
      return fail(concat("--publish: the gateway has port ", port.inside, " of the sandbox"),
                  "have the server listen on another");
    }
    if (std::ranges::count(policy.published, port.on_host, &policy::PublishedPort::on_host) > 0) {
      return fail(concat("--publish: port ", port.on_host, " of the host is published already"),
                  concat("first: redoubt update --unpublish ", port.on_host));
    }
  }
  return ports;
}

// Each is named by its port on the host, or as it was published.
Result<std::vector<policy::PublishedPort>> Updater::ports_to_withdraw(const Strings& texts) const {
  const std::vector<policy::PublishedPort>& published = parts_.policy.current().published;
  std::vector<policy::PublishedPort> ports;
  for (const std::string& text : texts) {
    const auto found = std::ranges::find_if(published, [&](const policy::PublishedPort& port) {
      return text == concat(port.on_host) || text == concat(port.on_host, ":", port.inside);
    });
    if (found == published.end()) {
      return fail(concat("--unpublish: ", text, " is not published on the host"),
                  published.empty() ? "this sandbox publishes no port"
                                    : "name one of " + join(ports_text(published), ", "));
    }
    if (!contains(ports, *found)) ports.push_back(*found);
  }
  return ports;
}

Result<Updated> Updater::update(const Update& request) {
  RunningPolicy& policy = parts_.policy;
  RunningPolicy::Proposal proposal =
      TRY(as_bad_input(policy.propose(request.edits, request.reload)));
  const auto withdrawn = TRY(as_bad_input(ports_to_withdraw(request.unpublish)));
  const auto ports = TRY(as_bad_input(new_ports(request.publish)));
  std::vector<Publication> started = TRY(publish_ports(ports, parts_.backend.init_handle()));
  std::vector<policy::PublishedPort>& published = proposal.policy.published;
  std::erase_if(published,
                [&](const policy::PublishedPort& port) { return contains(withdrawn, port); });
  published.insert(published.end(), ports.begin(), ports.end());

  policy::RuleChanges changes = policy::compare_rules(policy.current(), proposal.policy);
  const bool narrows = changes.narrows || std::ranges::any_of(request.edits, is_revocation);
  Updated done{.added = std::move(changes.added),
               .removed = std::move(changes.removed),
               .published = ports_text(ports),
               .unpublished = ports_text(withdrawn),
               .approvals_cleared = narrows ? parts_.approvals.count_granted() : 0,
               .needs_restart = std::move(proposal.needs_restart),
               .notices = std::move(proposal.notices)};
  note_what_remains(proposal.policy, request, done.notices);
  announce_new_grants(policy.current(), proposal.policy, done.notices);
  if (!parts_.recorder.record("policy.update", update_record(request, done, proposal.policy)))
    return Failure(*parts_.recorder.failure());

  std::erase_if(publications_, [&](const Publication& one) {
    if (contains(withdrawn, one.port())) one.withdraw();
    return contains(withdrawn, one.port());
  });
  for (Publication& one : started) {
    parts_.backend.expose_port(one.port().inside);
    publications_.push_back(std::move(one));
  }
  policy.adopt(std::move(proposal));
  if (narrows) parts_.approvals.clear_granted();
  done.requests_ended = parts_.gateway.follow_policy(narrows);
  parts_.tools.follow_policy();
  return done;
}

}  // namespace redoubt::supervisor
