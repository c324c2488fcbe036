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

char as_servers_read(char byte) {
  if (byte == '_') return '-';
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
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

size_t Headers::count(std::string_view name) const {
  return std::ranges::count_if(fields_, [&](const Header& field) { return is_named(field, name); });
}

std::string_view Headers::first(std::string_view name) const {
  for (const Header& field : fields_) {
    if (is_named(field, name)) return field.value;
  }
  return {};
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
    for (Halves item{.after = field.value}; !item.after.empty();) {
      item = cut(item.after, ',');
      if (!item.before.empty()) found.push_back(lower_case(trim(item.before)));
    }
  }
  return found;
}

size_t Headers::size_in_bytes() const {
  size_t size = 0;
  for (const Header& field : fields_) size += field.name.size() + field.value.size();
  return size;
}

bool is_read_as(std::string_view name, std::string_view other) {
  return std::ranges::equal(name, other, {}, as_servers_read, as_servers_read);
}

bool is_read_as_any(std::string_view name, std::span<const std::string_view> others) {
  return std::ranges::any_of(others, [&](std::string_view one) { return is_read_as(name, one); });
}

void remove_hop_headers(Headers& headers) {
  for (const std::string& name : headers.tokens("connection")) {
    // The wish for trailers applies at the next hop too, since they are relayed.
    if (name != "te") headers.remove(name);
  }
  headers.remove_if([](const Header& field) {
    return std::ranges::any_of(kHopHeaders,
                               [&](std::string_view name) { return is_named(field, name); });
  });
}

}  // namespace redoubt::net
