#pragma once

#include "gateway/http/request.h"
#include "gateway/web/web_url.h"

// What is sent for a read of an unlisted host, and what comes back of its reply's head.
namespace redoubt::gateway {

// Whether a URL and a method say all that the server needs to know of this request.
bool is_readable(const net::MessageHead& request, const Destination& destination);

// It is made from these two values alone, so nothing else of the sandbox's can be in it.
net::MessageHead build_read(const WebUrl& url, bool is_head);

// Removes the headers that ask for what a later read would not send.
void filter_read_reply(net::Headers& headers);

}  // namespace redoubt::gateway
