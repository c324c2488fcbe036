#include "net/http_message.h"

#include <algorithm>

namespace redoubt::net {
namespace {

constexpr size_t kUsualFieldCount = 12;
constexpr std::string_view kHopHeaders[] = {
    "connection",         "keep-alive",        "proxy-connection", "proxy-authorization",
    "proxy-authenticate", "transfer-encoding", "upgrade",          "http2-settings"};

// Most names differ in length, which is found here without a call.
bool is_named(const Header& field, std::string_view name) {
  return field.name.size() == name.size() && equal_ignoring_case(field.name, name);
}

}  // namespace

void Headers::add(std::string_view name, std::string_view value) {
  if (fields_.empty()) fields_.reserve(kUsualFieldCount);
  fields_.push_back({.name = std::string(name), .value = std::string(value)});
}

void Headers::set(std::string_view name, std::string_view value) {
  remove(name);
  add(name, value);
}

void Headers::remove(std::string_view name) {
  std::erase_if(fields_, [&](const Header& field) { return is_named(field, name); });
}

Strings Headers::values(std::string_view name) const {
  Strings found;
  for (const Header& field : fields_) {
    if (is_named(field, name)) found.push_back(field.value);
  }
  return found;
}

Strings Headers::tokens(std::string_view name) const {
  Strings found;
  for (const Header& field : fields_) {
    if (!is_named(field, name)) continue;
    for (const std::string& item : split(field.value, ',')) found.push_back(lower_case(trim(item)));
  }
  return found;
}

size_t Headers::size_in_bytes() const {
  size_t size = 0;
  for (const Header& field : fields_) size += field.name.size() + field.value.size();
  return size;
}

std::string name_as_servers_read(std::string_view name) {
  std::string read = lower_case(name);
  std::ranges::replace(read, '_', '-');
  return read;
}

void remove_hop_headers(Headers& headers) {
  for (const std::string& name : headers.tokens("connection")) {
    // The wish for trailers holds at the next hop too, since they are relayed.
    if (name != "te") headers.remove(name);
  }
  for (const std::string_view name : kHopHeaders) headers.remove(name);
}

}  // namespace redoubt::net
