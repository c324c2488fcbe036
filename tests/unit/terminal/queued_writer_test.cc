#include "terminal/queued_writer.h"

#include <gtest/gtest.h>

#include "base/fd.h"

namespace redoubt::terminal {
namespace {

constexpr size_t kMoreThanAPipeTakes = size_t{1} << 20;

TEST(QueuedWriter, KeepsInOrderWhatAStalledReaderHasNotTaken) {
  const FdPair pipe = make_pipe().value();
  QueuedWriter writer(pipe.second.get());
  const std::string much(kMoreThanAPipeTakes, 'x');
  writer.add(much);
  const uint64_t end = writer.add("last");
  EXPECT_FALSE(writer.await_written(10));
  EXPECT_FALSE(writer.has_written(end));

  std::string read(end, '\0');
  for (size_t done = 0; done < end;)
    done += read_some(pipe.first.get(), &read[done], end - done).value();
  EXPECT_TRUE(read == much + "last");
  writer.await_room(0);
  EXPECT_TRUE(writer.has_written(end));
}

TEST(QueuedWriter, CanBeAbandonedWhileItsWriteIsBlocked) {
  const FdPair pipe = make_pipe().value();
  QueuedWriter writer(pipe.second.get());
  writer.add(std::string(kMoreThanAPipeTakes, 'x'));
  EXPECT_FALSE(writer.await_written(50));
  writer.abandon();
  writer.add("more");
  EXPECT_EQ(writer.unwritten(), 0U);
}

}  // namespace
}  // namespace redoubt::terminal
