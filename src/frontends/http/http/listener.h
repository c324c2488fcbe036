#pragma once

#include "base/fd.h"
#include "net/ip_address.h"

namespace redoubt::http {

struct ListenAddress {
  std::string path;  // of a Unix socket; or else:
  net::IpAddress address;
  uint16_t port = 0;

  // "IP:PORT", "[IP]:PORT", "localhost:PORT", "PORT" or "unix:PATH".
  static Result<ListenAddress> parse(std::string_view text, const std::string& directory);
  bool is_local() const;
  bool is_wildcard() const;
};

bool is_loopback(const net::IpAddress& address);

class ApiListener {
 public:
  static Result<ApiListener> open(ListenAddress place);
  ApiListener(ApiListener&&) = default;
  ApiListener& operator=(ApiListener&&) = delete;
  ~ApiListener() { close(); }

  int fd() const { return socket_.get(); }
  std::string url(bool has_tls) const;
  void close();

 private:
  explicit ApiListener(ListenAddress place) : place_(std::move(place)) {}
  Result<> open_unix();
  Result<> open_tcp();

  ListenAddress place_;
  Fd mark_;
  Fd socket_;
};

}  // namespace redoubt::http
