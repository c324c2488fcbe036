#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/address_pool.h"
#include "policy/host_pattern.h"

// What a sandbox is granted. An `origin` is the file and line, or the flag, that a grant came from.
namespace redoubt::policy {

// In order of strength: where rules disagree, the later value here wins.
enum class Action : uint8_t { kAllow, kAsk, kDeny };
std::string_view action_name(Action action);
// What goes before a rule's origin in a reason, as in "denied by ".
std::string_view action_phrase(Action action);

// How far an approval reaches.
enum class Scope : uint8_t { kNone, kOnce, kRun, kAlways };
std::string_view scope_name(Scope scope);

struct NetworkRule {
  HostPattern host;
  std::vector<uint16_t> ports = {80, 443};
  Strings methods;     // none: all
  Strings paths;       // none: all
  Strings refs;        // of the git pushes that its action is for
  Strings operations;  // AWS actions or GraphQL mutations; none: all
  Action action = Action::kAllow;
  // The guards: the action for a request that the rule allows, but that would do one of these
  // things.
  std::optional<Action> irreversible;
  std::optional<Action> provider_fetch;
  std::optional<Action> new_credentials;
  std::optional<uint64_t> max_upload;  // in all of one run
  bool inspect = true;
  bool allows_websocket = true;  // whose handshake is a GET
  // If false, requests to its host that match no rule are treated as those to an unlisted host.
  bool is_exclusive = true;
  // For a built-in profile's denial of its client's background requests: recorded, but not reported
  // as a refusal.
  bool is_quiet = false;
  std::string origin;
  bool is_from_update = false;  // added by `redoubt update`

  // Whether the rule makes its host a listed one, where a request that matches no rule is denied.
  bool lists_its_host() const {
    return action == Action::kAllow || (action == Action::kAsk && refs.empty());
  }
  bool operator==(const NetworkRule&) const = default;
};

constexpr std::array<std::pair<std::string_view, std::optional<Action> NetworkRule::*>, 3>
    kRuleGuards = {{{"irreversible", &NetworkRule::irreversible},
                    {"provider_fetch", &NetworkRule::provider_fetch},
                    {"new_credentials", &NetworkRule::new_credentials}}};

// A canonical host name or an IP address, with a port.
struct Endpoint {
  std::string host;
  uint16_t port = 0;

  std::string str() const;
  auto operator<=>(const Endpoint&) const = default;
};

// Where a profile's provider is served for this user: at its usual address, or at one that the
// user's own variables or settings name.
struct ServiceEndpoint {
  std::string profile;
  std::string url;
  Endpoint server;
  std::string prefix;  // of its paths
  // The host and prefix at the provider itself, by which the catalogue recognises its requests.
  std::string provider_host;
  std::string provider_prefix;
  std::string named_by;     // the variable or file; empty at the usual address
  Strings written_secrets;  // those that a policy or a flag sends to this host by name
  // A package registry, which is only read. `secret` is the variable of its token, if it has one.
  bool is_registry = false;
  std::string secret;

  bool is_usual() const { return named_by.empty(); }
};

struct Proxy {
  Endpoint endpoint;
  std::string login;  // "user:password", or empty
};

// A port of the sandbox that shows on the host's loopback.
struct PublishedPort {
  uint16_t on_host = 0;
  uint16_t inside = 0;
  bool operator==(const PublishedPort&) const = default;
};

struct SecretSource {
  enum class Kind : uint8_t { kVariable, kFile, kCommand };
  Kind kind = Kind::kVariable;
  Strings words;  // the variable's name, the file's path, or the command
  // If the source contains more than the key: the field with the key, and the one with its expiry.
  std::string field;
  std::string expires;
  std::optional<uint64_t> refresh_ms;
  // Finds the value where the source has a program's own format. `field` then only names it.
  using Finder = std::function<Result<std::string>()>;
  std::shared_ptr<const Finder> finder;

  bool has_place_of(const SecretSource& other) const {
    return kind == other.kind && words == other.words;
  }
  bool operator==(const SecretSource&) const = default;
};

struct SecretGrant {
  std::string variable;
  SecretSource source;
  std::vector<HostPattern> hosts;
  // Where else the gateway substitutes the real value, besides the usual headers.
  std::string header;
  std::string query;
  bool allows_foreign = false;
  // Secrets that share this label are alternatives: the first that has a value is used.
  std::string one_of;
  bool is_optional = false;
  std::string remedy;  // what to do where it is missing or has expired
  std::string origin;
  // If there are any, the value is sent only in the requests that one of these matches.
  std::vector<NetworkRule> scope;
  std::string alias;  // one more variable for its placeholder, unless that is taken

  bool is_for(const net::HostName& host) const;
};

struct ToolRule {
  std::string name;
  std::string server;  // empty: all
  Action action = Action::kAllow;
  std::string origin;

  bool operator==(const ToolRule&) const = default;
};

struct Limits {
  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> pids;
  std::optional<uint64_t> millicpus;
  std::optional<uint64_t> disk_bytes;
  std::optional<uint64_t> journal_bytes;
  std::optional<uint64_t> timeout_ms;
  std::optional<uint64_t> tokens;  // at the model APIs: input, cached or not, and output
};

// An OpenTelemetry collector that gets the journals' records.
struct Collector {
  std::string endpoint;
  std::string place;  // its host and port, which unlike the full URL can contain no credential
  Strings headers;    // each as "Name: value"
  std::string ca_file;
};

// What may pass between a sandbox and the user's terminal, beside keys and drawing. All are off
// unless set. In a ceiling: whether a user may turn them on.
struct TerminalPolicy {
  std::optional<bool> images;
  std::optional<bool> notifications;
  std::optional<bool> clipboard_write;
};

constexpr std::array<std::pair<std::string_view, std::optional<bool> TerminalPolicy::*>, 3>
    kTerminalKeys = {{{"images", &TerminalPolicy::images},
                      {"notifications", &TerminalPolicy::notifications},
                      {"clipboard_write", &TerminalPolicy::clipboard_write}}};

// A path in the sandbox's home that lasts from run to run, for one project.
struct KeptPath {
  enum class Kind : uint8_t { kConversation, kMemory, kCache };
  std::string pattern;  // relative to the home directory
  Kind kind = Kind::kMemory;
  bool operator==(const KeptPath&) const = default;
};

enum class WorkspaceMode : uint8_t { kOverlay, kCopy, kLive };

struct Policy {
  Strings profiles;

  Strings hide;
  Strings show;
  std::optional<WorkspaceMode> workspace_mode;  // never kLive, which is_live stands for
  // Changes reach the project as they are made. In a ceiling: whether a user may ask for that.
  std::optional<bool> is_live;
  std::optional<bool> auto_sync;
  Strings read;
  Strings copy_to_home;                           // paths relative to the home directory
  std::map<std::string, std::string> home_files;  // likewise, with their templates
  std::map<std::string, std::string> etc_files;   // by absolute path; only a profile has any
  std::vector<KeptPath> keep;
  bool lists_keep = false;  // a ceiling with its own `keep` gets no kept paths from its profiles

  Strings passed_variables;
  std::map<std::string, std::string> set_variables;
  Strings plain_variables;  // those of the above that go in even if they look like credentials
  Limits limits;
  TerminalPolicy terminal;

  std::optional<Action> unlisted;
  std::string unlisted_origin;
  // Where `unlisted = "read"` is written, or empty. See policy/web_reading.h.
  std::string reading_origin;
  std::optional<uint64_t> read_budget;  // in bytes
  bool allows_any_host = false;         // in a ceiling: whether a user may have a rule for "*"
  std::optional<bool> proxy_resolves_unlisted;
  std::optional<Proxy> upstream_proxy;
  std::optional<bool> proxy_resolves;
  std::optional<net::AddressPool> address_pool;
  Strings ca_files;
  std::map<Endpoint, Endpoint> routes;
  std::vector<PublishedPort> published;
  std::vector<NetworkRule> rules;
  std::vector<SecretGrant> secrets;
  std::vector<ServiceEndpoint> endpoints;

  std::vector<ToolRule> tools;
  std::optional<uint64_t> approval_timeout_ms;
  Strings approval_command;
  Scope max_scope = Scope::kAlways;
  std::string max_scope_origin;

  // The administrator's policy, which has to allow a request too.
  std::shared_ptr<const Policy> ceiling;
  // Likewise, the rules to which a client of the API has restricted its sandbox.
  std::shared_ptr<const Policy> narrowed_to;
  // Set only in a ceiling or a narrowing: its name in messages.
  std::string ceiling_file;
  Strings backends;  // none: all
  bool allows_root = false;
  std::optional<Collector> collector;

  bool is_ceiling() const { return !ceiling_file.empty(); }
};

// Adds the grants of a source whose single values take precedence.
void merge(Policy& policy, const Policy& stronger);
// The part of an untrusted file that still applies: its denials.
Policy denials_of(const Policy& policy);
// Finds grants that contradict each other.
Result<> check_consistency(const Policy& policy);
// The host files that a policy reads or runs.
Strings files_named_by(const Policy& policy);

}  // namespace redoubt::policy
