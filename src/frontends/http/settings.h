#pragma once

#include "client/types.h"
#include "frontends/http/http/listener.h"
#include "net/host_name.h"

namespace redoubt::http {

// What the operator has chosen.
struct ServerSettings {
  ListenAddress listen;
  std::string tls_certificate;
  std::string tls_key;
  std::vector<net::Authority> hosts;  // from --host
  // Its parent is the operator, and its only client.
  bool is_private = false;

  client::RunRequest sandbox;               // what every request starts from
  std::optional<uint64_t> idle_timeout_ms;  // 0: never
  Strings workspaces;
  Strings images;
  bool lets_apply = false;
  uint64_t max_sandboxes = 32;
};

}  // namespace redoubt::http
