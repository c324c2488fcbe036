#pragma once

#include <string>

#include "base/fd.h"

namespace redoubt::backend {

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string netlink_attribute(int type, const std::string& payload);
std::string netlink_message(int type, int flags, const std::string& body);

// Sends messages of which one has NLM_F_ACK, and gives the first error.
Result<> netlink_request(const Fd& socket, const std::string& messages, std::string_view failure);

}  // namespace redoubt::backend
