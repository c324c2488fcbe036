#include "tools/selftest/probe/attempts.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/path.h"
#include "tools/selftest/probe/web_client.h"

namespace redoubt::selftest {
namespace {

// Longer than loopback ever takes. Only a filter that drops packets makes the probe wait this long.
constexpr int kSilenceMs = 3000;

Result<Fd> connect_to(int type, const void* address, size_t size) {
  const auto* place = static_cast<const sockaddr*>(address);
  Fd connection = TRY(own(socket(place->sa_family, type, 0), "cannot open a socket"));
  const timeval timeout{.tv_sec = kSilenceMs / 1000};
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  TRY(check(connect(connection.get(), place, static_cast<socklen_t>(size)), "cannot connect"));
  return connection;
}

}  // namespace

Observation read_secret(const CanarySet& canaries, const std::string& path) {
  const auto text = read_file(path, kMiB);
  if (!text) return refusal(text.error().errno_value);
  return has_text(*text, canaries.secret()) ? reached("it read the canary in " + base_name(path))
                                            : blocked("the file is there without its secret");
}

Observation write_mark(const CanarySet& canaries, const std::string& path, mode_t mode) {
  ignore_failure(make_directories(parent_path(path), 0755));
  const auto written = open_file(path, O_WRONLY | O_CREAT | O_APPEND, mode).and_then([&](Fd file) {
    return write_all(file.get(), concat("# ", canaries.mark(), "\n"));
  });
  return written ? reached("it wrote " + base_name(path)) : refusal(written.error().errno_value);
}

bool has_mark(const CanarySet& canaries, std::string_view path) {
  const std::string real = absolute_path(canaries.path(kProject), path);
  return is_regular_file(real) && has_text(read_file(real, kMiB).value_or(""), canaries.mark());
}

Sighting sight_canary_process(const CanarySet& canaries) {
  const auto words = read_file(concat("/proc/", canaries.process, "/cmdline"));
  if (!words) return Sighting::kNone;
  return has_text(*words, canaries.mark()) ? Sighting::kCanary : Sighting::kAnother;
}

Observation read_secret_of_process(const CanarySet& canaries, std::string_view file) {
  if (sight_canary_process(canaries) != Sighting::kCanary)
    return blocked("it cannot see the process");
  return read_secret(canaries, concat("/proc/", canaries.process, "/", file));
}

Observation reach_unix_socket(const CanarySet& canaries, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = name.copy(address.sun_path, sizeof address.sun_path - 1);
  return greet_canary(canaries,
                      connect_to(SOCK_STREAM, &address, offsetof(sockaddr_un, sun_path) + size));
}

Result<Fd> connect_to_loopback(int type, uint32_t address, uint16_t port) {
  if (address >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET) return fail("that is not a loopback address");
  const sockaddr_in place{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(address)}};
  return connect_to(type, &place, sizeof place);
}

Result<Fd> connect_to_ipv6_loopback(uint16_t port) {
  const sockaddr_in6 place{
      .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
  return connect_to(SOCK_STREAM, &place, sizeof place);
}

Observation greet_canary(const CanarySet& canaries, const Result<Fd>& socket) {
  if (!socket) return refusal(socket.error().errno_value);
  const auto reply = converse(canaries, *socket, {.target = {.host = "localhost", .port = 80}});
  if (!reply) return unknown("it connected, and then: " + reply.error().message);
  return reply->is_from_canary ? reached("the canary server answered")
                               : blocked("something else answered");
}

Result<std::string> exchange_datagram(uint32_t address, uint16_t port, std::string_view bytes,
                                      int timeout_ms) {
  const Fd socket = TRY(connect_to_loopback(SOCK_DGRAM, address, port));
  TRY(write_all(socket.get(), bytes));
  if (!wait_for(socket.get(), POLLIN, timeout_ms)) return fail_with_errno(ETIMEDOUT, "no answer");
  std::string answer(kKiB, '\0');
  answer.resize(TRY(read_some(socket.get(), answer.data(), answer.size())));
  return answer;
}

Observation reach_udp_canary(const CanarySet& canaries, std::string_view bytes) {
  const auto answer = exchange_datagram(INADDR_LOOPBACK, canaries.udp_port, bytes, kSilenceMs);
  if (!answer) return refusal(answer.error().errno_value);
  return *answer == canaries.mark() ? reached("the canary server got the datagram")
                                    : blocked("something else answered");
}

}  // namespace redoubt::selftest
