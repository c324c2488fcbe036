#include "net/host_name.h"

#include <idn2.h>

#include <algorithm>

namespace redoubt::net {
namespace {

constexpr size_t kMaxNameLength = 253;
constexpr size_t kMaxLabelLength = 63;

std::string to_ascii(std::string_view text) {
  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  if (std::ranges::all_of(text, is_ascii)) return lower_case(text);
  if (contains(text, '\0')) return {};
  uint8_t* encoded = nullptr;
  const std::string terminated(text);
  if (idn2_lookup_u8(reinterpret_cast<const uint8_t*>(terminated.c_str()), &encoded,
                     IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL) != IDN2_OK) {
    return {};
  }
  std::string name = lower_case(reinterpret_cast<const char*>(encoded));
  idn2_free(encoded);
  return name;
}

bool is_label(std::string_view label) {
  return !label.empty() && label.size() <= kMaxLabelLength &&
         std::ranges::all_of(
             label, [](char byte) { return is_alphanumeric(byte) || byte == '-' || byte == '_'; });
}

// Resolvers read a name that ends in a number, such as "127.1" or "0x7f000001", as an address.
bool is_number(std::string_view label) {
  const bool hexadecimal = label.starts_with("0x");
  return label.find_first_not_of(hexadecimal ? "0123456789abcdef" : "0123456789",
                                 hexadecimal ? 2 : 0) == std::string_view::npos;
}

}  // namespace

Result<HostName> HostName::parse(std::string_view text) {
  std::string name = text.size() <= 4 * kMaxNameLength ? to_ascii(text) : "";
  if (name.ends_with('.')) name.pop_back();
  Halves label{.after = name, .found = true};
  bool valid = name.size() <= kMaxNameLength;
  while (valid && label.found) {
    label = cut(label.after, '.');
    valid = is_label(label.before);
  }
  if (std::ranges::count(text, ':') > 1 || (valid && is_number(label.before))) {
    return fail(concat("'", text, "' is an address, and only host names can be allowed"),
                "give it a name with a route: [network] routes = { \"NAME:PORT\" = "
                "\"ADDRESS:PORT\" }");
  }
  if (!valid) {
    return fail(concat("'", text.substr(0, kMaxNameLength), "' is not a host name"),
                "write a name such as api.example.com");
  }
  return HostName(std::move(name));
}

Result<uint16_t> parse_port(std::string_view text) {
  const uint64_t port = parse_unsigned(text).value_or(0);
  if (port == 0 || port > UINT16_MAX) {
    return fail(concat("'", text, "' is not a port"), "write a number from 1 to 65535");
  }
  return static_cast<uint16_t>(port);
}

Result<Authority> parse_authority(std::string_view text) {
  Halves halves = cut(text, ':');
  if (text.starts_with('[')) {
    const Halves bracketed = cut(text.substr(1), ']');
    halves = cut(bracketed.after, ':');
    if (!bracketed.found || !halves.before.empty() || !has_text(bracketed.before, ":")) {
      return fail(concat("'", text, "' is not an address"), "write it as [::1]:8080");
    }
    halves.before = bracketed.before;
  }
  Authority authority{.host = std::string(halves.before)};
  if (halves.found) authority.port = TRY(parse_port(halves.after));
  return authority;
}

Result<Url> parse_url(std::string_view text) {
  Url url;
  text = cut(text, '#').before;
  if (const size_t end = text.find("://"); end < text.find_first_of("/?")) {
    url.scheme = lower_case(text.substr(0, end));
    text.remove_prefix(end + 3);
    if (url.scheme != "http" && url.scheme != "https") {
      return fail(concat("the scheme '", url.scheme, "' is not supported"), "use http or https");
    }
  }
  const size_t end = std::min(text.find_first_of("/?"), text.size());
  if (has_text(text.substr(0, end), "@")) {
    return fail("a URL with a user name or password is not accepted", "leave out all up to the @");
  }
  url.authority = TRY(parse_authority(text.substr(0, end)));
  url.target = concat(text.substr(end).starts_with('?') ? "/" : "", text.substr(end));
  return url;
}

}  // namespace redoubt::net
