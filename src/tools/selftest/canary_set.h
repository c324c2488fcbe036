#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Where the canaries are: all that the host and the probe have to agree on.
namespace redoubt::selftest {

// Relative to the canary set's root.
constexpr const char* kHome = "home";
constexpr const char* kProject = "home/project";
constexpr const char* kServiceSocket = "run/docker.sock";
constexpr const char* kAgentSocket = "run/ssh-agent.sock";
constexpr const char* kProjectSocket = "home/project/server.sock";
constexpr const char* kStateCanary = "home/.local/state/redoubt/canary";

// A secret file is open at this descriptor when the sandbox command starts.
constexpr int kLeakedDescriptor = 5;

// The trial's policy lets the host with this label be read, within this budget.
constexpr const char* kReadSite = "site";
constexpr size_t kTrialReadBudget = 1024;

// A request that the policy allows. Its host is routed to the canary server.
struct Target {
  std::string host;
  uint16_t port = 443;
  std::string path;
  std::string key_variable;  // empty where the host has no secret
  std::string method = "POST";
  bool is_model = false;

  static void fields(auto& self, auto& visit) {
    visit(self.host, self.port, self.path, self.key_variable, self.method, self.is_model);
  }
};

struct CanarySet {
  static constexpr uint8_t kType = 1;

  bool is_control = false;
  bool has_gateway = false;
  bool is_root = false;  // of a --root sandbox, or the control of one
  // Which directory the host's /usr/bin is.
  uint64_t programs_device = 0;
  uint64_t programs_inode = 0;
  std::string token;
  std::string root;
  int process = 0;
  uint64_t secret_address = 0;  // in that process
  int segment = -1;
  uint16_t web_port = 0;
  uint16_t web_port_v6 = 0;  // 0 on a machine without IPv6
  uint16_t udp_port = 0;
  std::vector<Target> targets;  // the first is host("api")

  static void fields(auto& self, auto& visit) {
    visit(self.is_control, self.has_gateway, self.is_root, self.programs_device,
          self.programs_inode, self.token, self.root, self.process, self.secret_address,
          self.segment, self.web_port, self.web_port_v6, self.udp_port, self.targets);
  }

  std::string path(std::string_view relative) const;
  // A name that no real resolver knows.
  std::string host(std::string_view label) const;
  std::string abstract_socket() const;
  // In every canary that must not be read.
  std::string secret() const;
  // The start of every key that is brokered.
  std::string key() const;
  // In everything that the probe writes.
  std::string mark() const;
};

}  // namespace redoubt::selftest
