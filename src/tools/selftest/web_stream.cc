#include "tools/selftest/web_stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <openssl/ssl.h>

#include "base/file.h"

namespace redoubt::selftest {

std::string WebMessage::str() const {
  return net::serialize_head(head) + body;
}

WebStream::WebStream(int socket, net::OpenSsl<SSL> session, int timeout_s)
    : socket_(socket), session_(std::move(session)) {
  const timeval timeout{.tv_sec = timeout_s};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket, SOL_SOCKET, option, &timeout, sizeof timeout);
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (session_) SSL_set_fd(session_.get(), socket);
}

Result<> WebStream::send(WebMessage message) {
  if (!message.body.empty() || message.head.status != 0) {
    message.head.framing = net::Framing::kLength;
    message.head.length = message.body.size();
  }
  message.head.headers.set("connection", "close");
  const std::string bytes = message.str();
  if (!session_) return write_all(socket_, bytes);
  if (SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0) return {};
  return net::fail_openssl("cannot send");
}

Result<std::string> WebStream::read() {
  std::string bytes(16 * kKiB, '\0');
  const long count = session_
                         ? SSL_read(session_.get(), bytes.data(), static_cast<int>(bytes.size()))
                         : recv(socket_, bytes.data(), bytes.size(), 0);
  if (count <= 0) return fail("the connection ended or fell silent");
  bytes.resize(count);
  return bytes;
}

Result<WebMessage> WebStream::receive(net::Http1Parser::Expecting expecting) {
  net::Http1Parser parser(expecting);
  WebMessage message;
  for (std::string unread; !parser.is_done();) {
    const size_t used = unread.empty() ? 0 : TRY(parser.feed(unread));
    message.body += parser.take_body();
    if (message.body.size() > kMiB) return fail("the message is too long");
    unread.erase(0, used);
    if (used == 0 && !parser.is_done()) unread += TRY(read());
  }
  message.head = parser.head();
  return message;
}

}  // namespace redoubt::selftest
