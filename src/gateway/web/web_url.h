#pragma once

#include "net/host_name.h"

namespace redoubt::gateway {

// A URL that can be read: http at port 80, or https at port 443.
struct WebUrl {
  bool over_tls = false;
  net::HostName host;
  std::string target;  // as a RequestTarget spells it, and so as it is sent

  std::string str() const;
  bool operator==(const WebUrl&) const = default;
};

// The URLs that clients request for a link on this page, the likeliest first. They differ in which
// characters they escape, and some upgrade http to https. None if the link cannot be read.
std::vector<WebUrl> urls_of_link(const WebUrl& page, std::string_view link);

}  // namespace redoubt::gateway
