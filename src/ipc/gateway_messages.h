#pragma once

#include "ipc/message.h"
#include "net/address_pool.h"
#include "net/request_facts.h"

// The channel between a supervisor and its gateway. The gateway has the policy and decides. It asks
// for the three things that it lacks: a person's approval, a secret's value and a connection.
// Every reply has the id of its question.
namespace redoubt::gateway_protocol {

constexpr int kChannelFd = 3;
constexpr int kSpoolFd = 4;
constexpr int kDnsFd = 5;
constexpr int kFirstListenerFd = 6;

// All that the gateway knows of a secret until it asks for access to one of its hosts.
struct Placeholder {
  std::string name;
  std::string text;
  // Where else the gateway substitutes the real value, besides the usual headers.
  std::string header;
  std::string query;
  bool operator==(const Placeholder&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(self.name, self.text, self.header, self.query);
  }
};

struct BrokeredSecret {
  Placeholder placeholder;
  Strings hosts;  // as patterns
  static void fields(auto& self, auto& visit) { visit(self.placeholder, self.hosts); }
};

struct DnsSettings {
  net::AddressPool pool;
  Strings routed_names;
  bool is_port_routed = false;  // localhost:53, which then is not the gateway's DNS
  static void fields(auto& self, auto& visit) {
    visit(self.pool, self.routed_names, self.is_port_routed);
  }
};

struct Configure {
  static constexpr uint8_t kType = 1;
  int listeners = 0;
  std::string authority;    // the certificate and key that sandboxes trust, in PEM
  std::string extra_roots;  // for checking servers, in PEM
  std::vector<BrokeredSecret> secrets;
  DnsSettings dns;
  std::string policy;          // see pack_network_policy
  uint64_t journal_limit = 0;  // which bounds the spool
  static void fields(auto& self, auto& visit) {
    visit(self.listeners, self.authority, self.extra_roots, self.secrets, self.dns, self.policy,
          self.journal_limit);
  }
};

// How many times the policy has changed, and how many of those took something away.
struct PolicyVersion {
  uint64_t changes = 1;
  uint64_t narrowings = 0;
  static void fields(auto& self, auto& visit) { visit(self.changes, self.narrowings); }
};

// If the new policy is narrower, the gateway aborts what is no longer allowed and closes every idle
// connection.
struct ReplacePolicy {
  static constexpr uint8_t kType = 2;
  std::string policy;
  PolicyVersion version;
  static void fields(auto& self, auto& visit) { visit(self.policy, self.version); }
};

struct PolicyReplaced {
  static constexpr uint8_t kType = 3;
  uint64_t flows_ended = 0;
  static void fields(auto& self, auto& visit) { visit(self.flows_ended); }
};

// From the gateway: the spool has grown. From the supervisor: it has read this much of it.
struct Spooled {
  static constexpr uint8_t kType = 4;
  uint64_t bytes = 0;
  static void fields(auto& self, auto& visit) { visit(self.bytes); }
};

// A request or a tunnel, as the gateway found it.
struct FlowDescription {
  std::string host;
  uint16_t port = 0;
  bool over_tls = false;
  std::string method;  // empty for a tunnel
  std::string target;
  uint64_t size = 0;  // of its head, and of its body where that is declared
  Strings secrets;    // the names of those whose placeholders it carries as credentials
  net::RequestFacts facts;
  net::BodyPreview preview;
  uint64_t examined_for = 0;  // the PolicyVersion::changes that asked for its body, if any has
  static void fields(auto& self, auto& visit) {
    visit(self.host, self.port, self.over_tls, self.method, self.target, self.size, self.secrets,
          self.facts, self.preview, self.examined_for);
  }
};

// The supervisor judges the flow again, so that the gateway cannot choose a question's wording or
// its grant.
struct AskApproval {
  static constexpr uint8_t kType = 5;
  uint64_t id = 0;
  FlowDescription flow;
  uint64_t policy_changes = 0;  // of the policy that the gateway has judged it by
  static void fields(auto& self, auto& visit) { visit(self.id, self.flow, self.policy_changes); }
};

// The client behind an AskApproval has disconnected. The supervisor still replies.
struct ClientGone {
  static constexpr uint8_t kType = 6;
  uint64_t id = 0;
  static void fields(auto& self, auto& visit) { visit(self.id); }
};

struct Approval {
  static constexpr uint8_t kType = 7;
  enum class Outcome : uint8_t {
    kDenied,  // which the supervisor has recorded
    kApproved,
    kNeedsPreview,  // of the body, for the person to see
    kOutdated,      // the policy has changed, and the flow has to be judged again
  };
  uint64_t id = 0;
  Outcome outcome = Outcome::kDenied;
  std::string reason;
  std::string question;  // the id of the one that settled it
  bool has_waited = false;
  PolicyVersion version;
  static void fields(auto& self, auto& visit) {
    visit(self.id, self.outcome, self.reason, self.question, self.has_waited, self.version);
  }
};

// Before a read of an unlisted host. The supervisor judges it again and works out the price.
struct AskRead {
  static constexpr uint8_t kType = 20;
  uint64_t id = 0;
  FlowDescription flow;
  uint16_t link_rank = 0;  // see policy::ReadChoice
  uint64_t policy_changes = 0;
  static void fields(auto& self, auto& visit) {
    visit(self.id, self.flow, self.link_rank, self.policy_changes);
  }
};

struct ReadAnswer {
  static constexpr uint8_t kType = 21;
  enum class Outcome : uint8_t {
    kOverBudget,
    kCharged,
    kHostApproved,  // for this run, so the request can be sent as it is
    kOutdated,
  };
  uint64_t id = 0;
  Outcome outcome = Outcome::kOverBudget;
  static void fields(auto& self, auto& visit) { visit(self.id, self.outcome); }
};

struct AskAccess {
  static constexpr uint8_t kType = 8;
  uint64_t id = 0;
  std::string host;
  uint16_t port = 0;
  Strings secrets;  // those that are about to be sent, and so have to be current
  static void fields(auto& self, auto& visit) {
    visit(self.id, self.host, self.port, self.secrets);
  }
};

struct Credential {
  Placeholder placeholder;
  Strings values;  // the current value, and then the earlier ones
  bool operator==(const Credential&) const = default;
  static void fields(auto& self, auto& visit) { visit(self.placeholder, self.values); }
};

// What the gateway needs to reach one host and port.
struct Access {
  static constexpr uint8_t kType = 9;
  enum class Outcome : uint8_t { kRefused, kGranted, kUnreachable };
  uint64_t id = 0;
  Outcome outcome = Outcome::kRefused;
  std::string reason;
  std::string remedy;
  uint64_t route = 0;  // a handle for the checked addresses, to use in an AskSocket
  Strings addresses;   // the same addresses, for the journal
  std::vector<Credential> credentials;
  uint64_t lease_ms = 0;  // for how long other flows may use this without asking
  static void fields(auto& self, auto& visit) {
    visit(self.id, self.outcome, self.reason, self.remedy, self.route, self.addresses,
          self.credentials, self.lease_ms);
  }
};

struct AskSocket {
  static constexpr uint8_t kType = 10;
  uint64_t id = 0;
  uint64_t route = 0;
  static void fields(auto& self, auto& visit) { visit(self.id, self.route); }
};

// Unless it has an error, a connected socket is passed with it (SCM_RIGHTS).
struct SocketPassed {
  static constexpr uint8_t kType = 11;
  uint64_t id = 0;
  std::string error;
  static void fields(auto& self, auto& visit) { visit(self.id, self.error); }
};

}  // namespace redoubt::gateway_protocol
