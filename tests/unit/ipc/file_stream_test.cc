#include "ipc/file_stream.h"

#include <gtest/gtest.h>

#include "base/process.h"
#include "support/temporary_directory.h"

namespace redoubt::ipc {
namespace {

using enum FileHead::Type;

// What a sandbox whose init has been subverted could send.
class HostileStream : public testing::Test {
 protected:
  Result<Strings> unpack(const std::string& frames) const {
    const std::string top = encode(FileHead{.type = kDirectory, .mode = 0755});
    return unpack_tree(memory_file(top + frames).value().get(), host_.path(), "copy",
                       LinkRule::kWithinTree);
  }
  static std::string file(const std::string& path, const std::string& bytes = "new") {
    return encode(FileHead{.path = path, .mode = 0644}) + encode(FileData{bytes});
  }

  TemporaryDirectory host_;
  std::string done_ = encode(FilesDone{});
};

TEST_F(HostileStream, NoPathLeavesTheCopy) {
  for (const std::string& path :
       Strings{"../out", "a/../../out", host_.path_of("out"), "", ".", std::string("..\0a", 4)}) {
    EXPECT_FALSE(unpack(file(path) + done_)) << path;
  }
  EXPECT_EQ(host_.entries()->size(), 1);
  EXPECT_TRUE(unpack(file("in") + done_));
  EXPECT_EQ(host_.read("copy/in").value(), "new");
}

TEST_F(HostileStream, NothingIsWrittenThroughALinkThatCameEarlier) {
  EXPECT_FALSE(unpack(encode(FileHead{.path = "link", .type = kLink, .target = "."}) +
                      file("link/file") + done_));
  EXPECT_TRUE(host_.has("copy/link"));
  EXPECT_FALSE(host_.has("copy/file"));
}

TEST_F(HostileStream, NoNameIsLongerThanAPathCanBe) {
  const auto special = [](size_t length) {
    return encode(FileHead{.path = std::string(length, 'x'), .type = kOther});
  };
  EXPECT_EQ(unpack(special(PATH_MAX - 1) + done_).value().size(), 1);
  EXPECT_FALSE(unpack(special(PATH_MAX) + done_));
}

TEST_F(HostileStream, ItsComplaintIsQuotedAndIsNoRemedy) {
  const Error error = unpack(encode(Failed{std::string(kMiB, 'x'), "run this", ENOENT})).error();
  EXPECT_TRUE(error.message.starts_with("in the sandbox: xxx"));
  EXPECT_TRUE(error.message.ends_with("; run this"));
  EXPECT_LT(error.message.size(), 2 * kKiB);
  EXPECT_EQ(std::pair(error.fix, error.errno_value), std::pair(std::string(), ENOENT));
}

TEST_F(HostileStream, AFileThatIsCutShortLeavesTheOldOneWhole) {
  ASSERT_TRUE(unpack(file("file", "old") + done_));
  EXPECT_FALSE(unpack(file("file")));
  EXPECT_EQ(host_.read("copy/file").value(), "old");
  EXPECT_EQ(host_.subdirectory("copy")->entries()->size(), 1);
}

}  // namespace
}  // namespace redoubt::ipc
