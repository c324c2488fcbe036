#pragma once

#include "net/host_name.h"
#include "net/request_facts.h"
#include "net/request_target.h"

namespace redoubt::policy {

// A request as the policy sees it.
struct HttpRequest {
  std::string method;
  net::HostName host;
  uint16_t port = 0;
  net::RequestTarget target;
  bool carries_secret = false;
  net::RequestFacts facts;
  Strings secrets;                // the variable names of the secrets that it carries
  bool is_tried_as_read = false;  // set only by `decide`
};

}  // namespace redoubt::policy
