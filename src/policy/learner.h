#pragma once

#include <map>
#include <set>

#include "base/json.h"
#include "policy/policy.h"

namespace redoubt::policy {

// Turns the records of a run into a policy. The sandbox chose the text in them, so it never becomes
// a pattern that is wider than it looks.
class PolicyLearner {
 public:
  void take(const JsonValue& record);
  std::string policy_text() const;

 private:
  // All of a rule but its paths.
  struct Kind {
    Endpoint destination;
    std::string method;  // empty for a tunnel
    Strings guards;
    Strings refs;
    Strings operations{};
    auto operator<=>(const Kind&) const = default;
  };

  void take_start(const JsonValue& policy);
  void take_traffic(const JsonValue& record);
  void take_tool_call(const JsonValue& record);
  void leave_out(const std::string& what, const std::string& why);
  std::string network_text() const;
  std::string secrets_text() const;

  std::map<Kind, std::set<std::string>> paths_;
  std::set<std::pair<std::string, std::string>> tools_;  // by server and name
  std::map<std::string, std::set<std::string>> secret_hosts_;
  std::map<std::string, std::string> routes_;
  Strings ca_files_;
  bool has_read_ = false;  // an unlisted host, within the budget
  std::map<std::string, std::string> left_out_;
  bool has_left_out_more_ = false;
};

// Those paths, or patterns over the directories that have very many of them.
Strings cover_paths(std::set<std::string> paths);

}  // namespace redoubt::policy
