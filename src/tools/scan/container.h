#pragma once

#include "tools/scan/syntax/located.h"

// The one model that every format is reduced to, and that every rule is checked against.
namespace redoubt::scan {

struct Mount {
  std::string source;  // on the host, as it was written; or the name of a volume
  std::string target;
  size_t line = 0;
  bool is_read_only = false;
  bool propagates = false;  // mounts made inside show on the host
  bool is_on_node = false;  // of a cluster, whose nodes run other people's work too
};

struct Variable {
  std::string name;
  std::string value;  // "${NAME}" where it is passed in
  size_t line = 0;
};

// What redoubt's own policy lets through a gate.
struct Waiver {
  enum class Kind : uint8_t {
    kIrreversible,
    kProviderFetch,
    kForeignKey,
    kNewCredentials,
    kPlainSecret,
    kTunnel
  };
  Kind kind = Kind::kIrreversible;
  Word subject;  // the host or the variable
};

// Whatever an agent, or a tool of its, runs in.
struct Container {
  enum class Network : uint8_t { kUnknown, kOpen, kClosed };

  std::string kind;  // what its format calls it: "service", "MCP server"
  std::string name;
  size_t line = 0;
  // False where keys from the host's environment are how it is meant to get them.
  bool should_have_no_keys = true;

  Words privileged;        // each is what turns it on
  Words capabilities;      // those that are added
  Words host_namespaces;   // "pid", "ipc", "net" and so on
  Words security_options;  // in Docker's spelling, such as "seccomp=unconfined"
  Words devices;
  Words users;
  Words cluster_roles;
  Words cluster_tokens;

  std::vector<Mount> mounts;
  std::vector<Variable> variables;
  Words variable_files;

  Network network = Network::kUnknown;
  Words ports;      // [ADDRESS:][HOST:]CONTAINER
  Words addresses;  // that it is given a name for, or a route to
  Words allowed_hosts;
  Words server_urls;

  Words images;
  Words copied_files;
  Words downloads;  // with no checksum
  // Each is a list of arguments.
  std::vector<Words> commands;
  std::vector<Words> build_commands;
  std::vector<Words> host_commands;
  std::vector<Words> server_commands;  // tools for a model, which run on the host

  Words approved_tools;  // names or patterns
  Words approvals_off;   // each is the setting that does it
  std::vector<Waiver> waivers;
};

}  // namespace redoubt::scan
