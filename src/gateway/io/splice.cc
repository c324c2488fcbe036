#include "gateway/io/splice.h"

namespace redoubt::gateway {
namespace {

Task<Result<>> relay_to_end(Connection& from, Connection& to, Passage& passage) {
  while (true) {
    Result<std::string_view> bytes = co_await from.read();
    CO_CHECK(bytes);
    if (bytes->empty()) co_return Result<>();
    Result<std::string_view> passed = co_await passage.pass(*bytes);
    CO_CHECK(passed);
    Result<> written = co_await to.write(*passed);
    CO_CHECK(written);
  }
}

Task<> relay(Connection& from, Connection& to, Passage& passage, Event& done) {
  const Result<> relayed = co_await relay_to_end(from, to, passage);
  if (relayed) {
    to.finish_writing();
  } else {
    for (Connection* side : {&from, &to}) {
      side->reset_on_close();
      side->socket().expire_now();
    }
  }
  done.set();
}

}  // namespace

Task<> splice(Scheduler& scheduler, Connection& client, Connection& server, Passage& outward,
              Passage& inward) {
  Event sent(scheduler);
  Event received(scheduler);
  scheduler.start(relay(client, server, outward, sent));
  co_await relay(server, client, inward, received);
  co_await sent.wait();
}

}  // namespace redoubt::gateway
