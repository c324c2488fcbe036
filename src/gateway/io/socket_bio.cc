#include "gateway/io/socket_bio.h"

#include <sys/socket.h>

#include <openssl/bio.h>

namespace redoubt::gateway {
namespace {

Waitable& socket_of(BIO* bio) {
  return *static_cast<Waitable*>(BIO_get_data(bio));
}

int read_socket(BIO* bio, char* into, int size) {
  const long count = socket_of(bio).receive(into, size);
  BIO_clear_retry_flags(bio);
  if (count < 0 && errno == EAGAIN) BIO_set_retry_read(bio);
  if (count == 0) BIO_set_flags(bio, BIO_FLAGS_IN_EOF);
  return static_cast<int>(count);
}

int write_socket(BIO* bio, const char* bytes, int size) {
  const long count = send(socket_of(bio).fd(), bytes, size, MSG_NOSIGNAL);
  BIO_clear_retry_flags(bio);
  if (count < 0 && errno == EAGAIN) BIO_set_retry_write(bio);
  return static_cast<int>(count);
}

// By BIO_CTRL_EOF, a session tells a peer that has closed from one that has reset.
long control_socket(BIO* bio, int command, long /*number*/, void* /*pointer*/) {
  if (command == BIO_CTRL_EOF) return BIO_test_flags(bio, BIO_FLAGS_IN_EOF) != 0 ? 1 : 0;
  return command == BIO_CTRL_FLUSH ? 1 : 0;
}

BIO_METHOD* make_socket_method() {
  BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "gateway socket");
  if (method == nullptr) return nullptr;
  BIO_meth_set_read(method, read_socket);
  BIO_meth_set_write(method, write_socket);
  BIO_meth_set_ctrl(method, control_socket);
  return method;
}

}  // namespace

net::OpenSsl<BIO> make_socket_bio(Waitable& socket) {
  static const BIO_METHOD* const method = make_socket_method();
  net::OpenSsl<BIO> bio(method != nullptr ? BIO_new(method) : nullptr);
  if (bio) BIO_set_data(bio.get(), &socket);
  return bio;
}

}  // namespace redoubt::gateway
