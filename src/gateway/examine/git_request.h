#pragma once

#include "net/request_facts.h"

// The requests of git's smart HTTP protocol.
namespace redoubt::gateway {

// `start` is the body, or as much of it as has been read.
net::PushFacts read_push(std::string_view start, bool is_whole);

// Whether it is all packet lines, as a fetch is and no other API's request would be.
bool is_fetch_request(std::string_view body);

}  // namespace redoubt::gateway
