#include "frontends/http/http/listener.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "base/path.h"
#include "net/api_mark.h"

namespace redoubt::http {
namespace {

constexpr std::string_view kListenFix = "write IP:PORT, [IP]:PORT or unix:PATH";

Result<Fd> listening_socket(int family) {
  return own(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "cannot open a socket");
}

// What a killed server leaves.
Result<bool> is_abandoned(const sockaddr_un& address) {
  struct stat status{};
  if (lstat(address.sun_path, &status) < 0 || !S_ISSOCK(status.st_mode)) return false;
  const Fd probe = TRY(listening_socket(AF_UNIX));
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0 &&
         errno == ECONNREFUSED;
}

}  // namespace

bool is_loopback(const net::IpAddress& address) {
  return address.is_v4() ? address.bytes()[12] == 127 : address == net::IpAddress::parse("::1");
}

Result<ListenAddress> ListenAddress::parse(std::string_view text, const std::string& directory) {
  if (text.starts_with("unix:") && text != "unix:") {
    ListenAddress place{.path = absolute_path(directory, text.substr(5))};
    if (place.path.size() < sizeof(sockaddr_un::sun_path)) return place;
    return fail_input(place.path + " is too long for a socket", "use a path of up to 107 bytes");
  }
  const size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "localhost" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (has_text(host, ":")) {
    host = {};
  }
  const auto address = net::IpAddress::parse(host == "localhost" ? "127.0.0.1" : host);
  const uint64_t port = parse_unsigned(text.substr(colon + 1)).value_or(UINT64_MAX);
  if (!address || port > UINT16_MAX)
    return fail_input(concat("'", text, "' is not an address to listen on"),
                      std::string(kListenFix));
  return ListenAddress{.address = *address, .port = static_cast<uint16_t>(port)};
}

bool ListenAddress::is_local() const {
  return !path.empty() || is_loopback(address);
}

bool ListenAddress::is_wildcard() const {
  return path.empty() && (address == net::IpAddress::from_v4(0) || address == net::IpAddress());
}

Result<ApiListener> ApiListener::open(ListenAddress place) {
  ApiListener listener(std::move(place));
  TRY(or_fix(listener.place_.path.empty() ? listener.open_tcp() : listener.open_unix(),
             "end what listens there, or choose another address with --listen"));
  TRY(check(listen(listener.fd(), SOMAXCONN), "cannot listen for clients"));
  return listener;
}

Result<> ApiListener::open_unix() {
  sockaddr_un address{.sun_family = AF_UNIX};
  place_.path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (TRY(is_abandoned(address))) unlink(address.sun_path);
  Fd bound = TRY(listening_socket(AF_UNIX));
  // The file takes the socket's mode.
  TRY(check(fchmod(bound.get(), 0600), "cannot make a socket private"));
  TRY(check(bind(bound.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "cannot listen on ", place_.path));
  socket_ = std::move(bound);
  return {};
}

Result<> ApiListener::open_tcp() {
  const bool is_v4 = place_.address.is_v4();
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(place_.port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(place_.port)};
  std::memcpy(&v4.sin_addr, &place_.address.bytes()[12], sizeof v4.sin_addr);
  std::memcpy(&v6.sin6_addr, place_.address.bytes().data(), sizeof v6.sin6_addr);
  auto* address = is_v4 ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
  socklen_t size = is_v4 ? sizeof v4 : sizeof v6;

  socket_ = TRY(listening_socket(address->sa_family));
  const int on = 1;
  TRY(check(setsockopt(fd(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "cannot set up a socket"));
  TRY(check(bind(fd(), address, size), "cannot listen on port ", place_.port, " of ",
            place_.address.str()));
  TRY(check(getsockname(fd(), address, &size), "cannot tell the port"));
  place_.port = ntohs(is_v4 ? v4.sin_port : v6.sin6_port);
  mark_ = TRY(net::mark_api_port(place_.port));
  return {};
}

std::string ApiListener::url(bool has_tls) const {
  if (!place_.path.empty()) return "unix:" + place_.path;
  const std::string host = place_.address.str();
  return concat(has_tls ? "https://" : "http://",
                place_.address.is_v4() ? host : concat("[", host, "]"), ":", place_.port);
}

void ApiListener::close() {
  if (socket_ && !place_.path.empty()) unlink(place_.path.c_str());
  // The worker has the socket too, and the port must not outlast its mark.
  if (socket_) shutdown(fd(), SHUT_RDWR);
  socket_.close();
  mark_.close();
}

}  // namespace redoubt::http
