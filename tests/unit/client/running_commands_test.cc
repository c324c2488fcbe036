#include "client/running_commands.h"

#include <future>

#include <gtest/gtest.h>

#include "client/fake_command.h"

namespace redoubt::client {
namespace {

RunningCommand::Input input_of(std::string_view bytes, bool is_last = false) {
  return {.source = [bytes](const RunningCommand::InputWriter& write) { return write(bytes); },
          .is_last = is_last};
}

class RunningCommandTest : public testing::Test {
 protected:
  void start_pump(const CommandIo& io) {
    pumped_ = std::async(std::launch::async, [this, io] { return command_->pump(io, {}); });
  }
  void TearDown() override {
    fake_.exit_with(0);
    if (pumped_.valid()) {
      EXPECT_TRUE(pumped_.get());
    }
  }

  const std::string much_ = numbered_lines(300 * kKiB);
  FakeCommand fake_;
  std::shared_ptr<RunningCommand> command_ =
      std::make_shared<RunningCommand>("box", std::move(*fake_.execution));
  RunningCommands commands_;
  std::string id_ = commands_.add(command_);
  std::future<Result<ExecOutcome>> pumped_;
};

TEST_F(RunningCommandTest, LaterInputFollowsTheFirst) {
  auto written = std::async(std::launch::async,
                            [&] { return command_->write_input(input_of("second", true)); });
  start_pump({.input = much_, .keeps_input_open = true});
  EXPECT_TRUE(read_all(fake_.input.get(), kMiB).value() == much_ + "second");
  EXPECT_TRUE(written.get());
  EXPECT_EQ(command_->write_input(input_of("third")).error().kind, ErrorKind::kConflict);
}

TEST_F(RunningCommandTest, RefusesInputUnlessItWasKeptOpen) {
  start_pump({});
  EXPECT_EQ(command_->write_input(input_of("late")).error().kind, ErrorKind::kConflict);
}

TEST_F(RunningCommandTest, ABlockedWriteEndsWithTheCommand) {
  start_pump({.keeps_input_open = true});
  auto written =
      std::async(std::launch::async, [&] { return command_->write_input(input_of(much_)); });
  wait_for(fake_.input.get(), POLLIN, -1);
  commands_.remove(id_);
  EXPECT_EQ(written.get().error().kind, ErrorKind::kConflict);
}

TEST_F(RunningCommandTest, ABlockedWriteEndsWithItsCaller) {
  start_pump({.keeps_input_open = true});
  EXPECT_TRUE(command_->write_input(input_of("fits")));
  RunningCommand::Input input = input_of(much_, true);
  input.has_caller_gone = [] { return true; };
  EXPECT_FALSE(command_->write_input(input));
  EXPECT_FALSE(fake_.has_input_ended());
}

TEST_F(RunningCommandTest, IsFoundOnlyInItsOwnSandbox) {
  EXPECT_EQ(commands_.find("box", id_).value(), command_);
  EXPECT_FALSE(commands_.find("another", id_));
  commands_.remove(id_);
  EXPECT_FALSE(commands_.find("box", id_));
}

}  // namespace
}  // namespace redoubt::client
