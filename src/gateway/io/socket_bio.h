#pragma once

#include "gateway/io/scheduler.h"
#include "net/tls/openssl.h"

namespace redoubt::gateway {

// As OpenSSL's own socket BIO, but it reads through the Waitable, which must outlive it. Null for
// want of memory.
net::OpenSsl<BIO> make_socket_bio(Waitable& socket);

}  // namespace redoubt::gateway
