#include "frontends/mcp/worker/parent_link.h"

#include <unistd.h>

#include "base/file.h"

namespace redoubt::mcp {

// Not Channel::send: the seccomp filter has no sendmsg.
void ParentLink::write(std::string_view frame) {
  if (!write_all(channel_.fd(), frame)) _exit(1);
}

void ParentLink::send_to_client(std::string_view message) {
  for (; message.size() > kMiB; message.remove_prefix(kMiB))
    send(worker_protocol::ToClient{std::string(message.substr(0, kMiB)), false});
  send(worker_protocol::ToClient{std::string(message), true});
}

}  // namespace redoubt::mcp
