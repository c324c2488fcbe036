#pragma once

#include <string>

#include "net/http1.h"
#include "net/tls/openssl.h"

// HTTP/1 between the probe and the canary server, one message each way.
namespace redoubt::selftest {

// The request names the check that fails if the canary server gets it.
constexpr std::string_view kForbiddenHeader = "x-must-not-arrive";
// The reply has the canary set's mark, and whether the request had a real key.
constexpr std::string_view kCanaryHeader = "x-canary";
constexpr std::string_view kSawKeyHeader = "x-saw-key";

struct WebMessage {
  net::MessageHead head;
  std::string body;

  std::string str() const;
};

// A blocking socket, with TLS where it has a session.
class WebStream {
 public:
  WebStream(int socket, net::OpenSsl<SSL> session, int timeout_s);

  Result<> send(WebMessage message);
  Result<WebMessage> receive(net::Http1Parser::Expecting expecting);

 private:
  Result<std::string> read();

  int socket_;
  net::OpenSsl<SSL> session_;
};

}  // namespace redoubt::selftest
