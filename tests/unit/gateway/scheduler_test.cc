#include "gateway/io/scheduler.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <gtest/gtest.h>

namespace redoubt::gateway {
namespace {

FdPair connect_over_loopback() {
  const Fd listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  Fd client(socket(AF_INET, SOCK_STREAM, 0));
  EXPECT_TRUE(bind(listener.get(), generic, size) == 0 && listen(listener.get(), 1) == 0 &&
              getsockname(listener.get(), generic, &size) == 0 &&
              connect(client.get(), generic, size) == 0);
  return {Fd(accept(listener.get(), nullptr, nullptr)), std::move(client)};
}

Task<> read_to_end(Waitable& socket, std::string& log) {
  std::string buffer(100, '\0');
  while (true) {
    const Result<> ready = co_await socket.readable();
    const long count = ready ? socket.receive(buffer.data(), buffer.size()) : 0;
    if (count > 0) log += buffer.substr(0, count);
    if (count != 0) continue;
    log += ready ? "<end>" : "<expired>";
    co_return;
  }
}

Task<> log_turns(Scheduler& scheduler, std::string& log, char name) {
  for (int turn = 0; turn < 2; ++turn) {
    log += name;
    co_await scheduler.yield();
  }
}

Task<int> one_at_once() {
  co_return 1;
}

Task<> add_ones(int& sum, int count) {
  for (int i = 0; i < count; ++i) sum += co_await one_at_once();
}

class SchedulerTest : public testing::Test {
 protected:
  // A turn that does not block.
  void take_turn() {
    const DelayedCall at_once(scheduler_, 0, [] {});
    scheduler_.take_turn();
  }

  Scheduler scheduler_;
  std::string log_;
};

TEST_F(SchedulerTest, ALongLoopOfTasksThatNeverWaitLeavesTheStackFlat) {
  int sum = 0;
  scheduler_.start(add_ones(sum, 1'000'000));
  EXPECT_EQ(sum, 1'000'000);
}

TEST_F(SchedulerTest, TasksThatYieldTakeTurns) {
  scheduler_.start(log_turns(scheduler_, log_, 'a'));
  scheduler_.start(log_turns(scheduler_, log_, 'b'));
  EXPECT_EQ(log_, "ab");
  take_turn();
  take_turn();
  EXPECT_EQ(log_, "abab");
}

TEST_F(SchedulerTest, ACallMayDestroyItselfAndAnotherThatIsDue) {
  std::optional<DelayedCall> first;
  std::optional<DelayedCall> second;
  first.emplace(scheduler_, 0, [&] {
    first.reset();
    second.reset();
    log_ += "first";
  });
  second.emplace(scheduler_, 0, [&] { log_ += "second"; });
  take_turn();
  EXPECT_EQ(log_, "first");
}

TEST_F(SchedulerTest, AnEndThatArrivesWithTheLastBytesIsRead) {
  FdPair ends = connect_over_loopback();
  Waitable socket(scheduler_, std::move(ends.first));
  scheduler_.start(read_to_end(socket, log_));
  ASSERT_TRUE(write_all(ends.second.get(), "last"));
  ends.second.close();
  ASSERT_TRUE(wait_for(socket.fd(), POLLRDHUP, -1));
  take_turn();
  EXPECT_EQ(log_, "last<end>");
}

TEST_F(SchedulerTest, BytesPastAnUrgentMarkAreRead) {
  FdPair ends = connect_over_loopback();
  Waitable socket(scheduler_, std::move(ends.first));
  scheduler_.start(read_to_end(socket, log_));
  ASSERT_EQ(send(ends.second.get(), "before !", 8, MSG_OOB), 8);
  ASSERT_TRUE(write_all(ends.second.get(), "after"));
  // Until all is acknowledged, and so has arrived.
  for (int unsent = 1; unsent > 0;) ASSERT_EQ(ioctl(ends.second.get(), TIOCOUTQ, &unsent), 0);
  take_turn();
  EXPECT_EQ(log_, "before after");
  socket.expire_now();
  take_turn();
  EXPECT_EQ(log_, "before after<expired>");
}

TEST_F(SchedulerTest, ADeadlineThatWasTakenAwayDoesNotExpire) {
  FdPair ends = connect_over_loopback();
  Waitable socket(scheduler_, std::move(ends.first));
  scheduler_.start(read_to_end(socket, log_));
  socket.expire_after(0);
  socket.expire_after(-1);
  take_turn();
  EXPECT_EQ(log_, "");
  socket.expire_after(0);
  take_turn();
  EXPECT_EQ(log_, "<expired>");
}

}  // namespace
}  // namespace redoubt::gateway
