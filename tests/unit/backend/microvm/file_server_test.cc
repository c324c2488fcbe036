#include <fcntl.h>

#include <cstdio>

#include <gtest/gtest.h>

#include "support/guest_side.h"
#include "support/temporary_directory.h"

namespace redoubt::backend {
namespace {

using wire_protocol::View;
constexpr uint64_t kRoot = NodeTable::kRoot;

class FileServerTest : public testing::Test {
 protected:
  // The reply's body, or its error.
  Result<std::string> ask(uint32_t operation, uint64_t node, const std::string& arguments) {
    const std::string reply =
        TRY(views.at(static_cast<size_t>(view)).answer(file_request(operation, node, arguments)));
    FileRequest reader({}, reply);
    const int code = -TRY(reader.take<fuse_out_header>()).error;
    if (code != 0) return fail_with_errno(code, "refused");
    return std::string(reader.rest());
  }
  int refusal(uint32_t operation, uint64_t node, const std::string& arguments) {
    const auto reply = ask(operation, node, arguments);
    return reply ? 0 : reply.error().errno_value;
  }
  // A node or a handle comes first in its reply.
  uint64_t number(uint32_t operation, uint64_t node, const std::string& arguments) {
    const std::string reply = ask(operation, node, arguments).value();
    return FileRequest({}, reply).take<uint64_t>().value();
  }
  uint64_t find(const std::string& path) {
    uint64_t node = kRoot;
    for (const std::string& name : split(path, '/')) node = number(FUSE_LOOKUP, node, named(name));
    return node;
  }

  TemporaryDirectory top;
  Directory root = make_served_tree(top).value();
  std::vector<FileServer> views = open_views(root).value();
  View view = View::kChanging;
  const std::string for_writing = packed(fuse_open_in{.flags = O_RDWR});
  const std::string directory_mode = packed(fuse_mkdir_in{.mode = 0755});
};

TEST_F(FileServerTest, NoNameLeadsOutOfItsDirectory) {
  EXPECT_EQ(refusal(FUSE_LOOKUP, kRoot, named("file")), 0);
  for (const char* name : {"..", ".", "", "../canary", "/", "up/canary"}) {
    EXPECT_EQ(refusal(FUSE_LOOKUP, kRoot, named(name)), EINVAL) << name;
    EXPECT_EQ(refusal(FUSE_UNLINK, kRoot, named(name)), EINVAL) << name;
  }
  EXPECT_EQ(refusal(FUSE_LOOKUP, kRoot, "file"), EINVAL);
}

TEST_F(FileServerTest, NoLinkIsFollowed) {
  const auto before = top.status("canary").value();
  const std::string touch = packed(fuse_setattr_in{.valid = FATTR_MTIME, .mtime = 5});
  const std::string open_up = packed(fuse_setattr_in{.valid = FATTR_MODE, .mode = 0777});
  EXPECT_EQ(refusal(FUSE_OPEN, find("file"), for_writing), 0);
  EXPECT_NE(refusal(FUSE_OPEN, find("out"), for_writing), 0);
  EXPECT_NE(refusal(FUSE_LOOKUP, find("up"), named("canary")), 0);
  EXPECT_NE(refusal(FUSE_CREATE, kRoot, packed(fuse_create_in{.flags = O_RDWR}) + named("out")), 0);
  for (const char* name : {"out", "file"}) {
    for (const std::string& change : {touch, open_up}) refusal(FUSE_SETATTR, find(name), change);
  }
  EXPECT_EQ(refusal(FUSE_LINK, kRoot, packed(fuse_link_in{find("out")}) + named("hard")), 0);

  const FileStatus changed = root.status("file").value().value_or(FileStatus{});
  EXPECT_EQ(std::pair(changed.st_mtime, changed.st_mode & 0777), std::pair(time_t{5}, 0777U));
  EXPECT_EQ(nanoseconds(top.status("canary").value().value_or(FileStatus{}).st_ctim),
            nanoseconds(before.value_or(FileStatus{}).st_ctim));
}

TEST_F(FileServerTest, ADirectoryThatHasBecomeALinkIsNotEntered) {
  const uint64_t directory = find("directory");
  ASSERT_EQ(refusal(FUSE_LOOKUP, directory, named("canary")), 0);
  ASSERT_TRUE(root.move("up", root, "directory", RENAME_EXCHANGE));
  EXPECT_NE(refusal(FUSE_LOOKUP, directory, named("canary")), 0);
}

TEST_F(FileServerTest, TheRelaysOwnFilesAreClosed) {
  EXPECT_EQ(refusal(FUSE_LOOKUP, find("proc"), named("canary")), EACCES);
  EXPECT_EQ(refusal(FUSE_LOOKUP, find("dev/shm/.redoubt-layer"), named("upper")), EACCES);
  view = View::kFixed;
  const std::string page = packed(fuse_read_in{.size = 4096});
  EXPECT_TRUE(has_text(ask(FUSE_READDIRPLUS, kRoot, page).value(), "file"));
  EXPECT_EQ(ask(FUSE_READDIRPLUS, find("proc"), page).value(), "");
}

TEST_F(FileServerTest, AClosedDirectoryIsNotListedOnceItsNameIsForgotten) {
  const auto list = [&](const char* name, uint64_t forgotten) {
    const uint64_t node = find(name);
    const uint64_t handle = number(FUSE_OPENDIR, node, "");
    EXPECT_TRUE(views.at(static_cast<size_t>(view))
                    .answer(file_request(FUSE_FORGET, node, packed(fuse_forget_in{forgotten}))));
    return ask(FUSE_READDIRPLUS, node, packed(fuse_read_in{.fh = handle, .size = 4096})).value();
  };
  EXPECT_TRUE(has_text(list("dev", 0), "shm"));
  EXPECT_EQ(list("proc", 1), "");
}

TEST_F(FileServerTest, OnlyRegularFilesAreOpenedAndNoDeviceIsMade) {
  const auto node = [](mode_t type) { return packed(fuse_mknod_in{.mode = type | 0600}); };
  ASSERT_EQ(refusal(FUSE_MKNOD, kRoot, node(S_IFIFO) + named("pipe")), 0);
  EXPECT_NE(refusal(FUSE_OPEN, find("pipe"), for_writing), 0);
  EXPECT_EQ(refusal(FUSE_MKNOD, kRoot, node(S_IFCHR) + named("device")), EPERM);
  EXPECT_EQ(refusal(FUSE_MKNOD, kRoot, node(S_IFBLK) + named("device")), EPERM);
  EXPECT_EQ(refusal(FUSE_SETXATTR, find("directory"), "12345678" + named("user.a")), ENOSYS);
}

TEST_F(FileServerTest, TheFixedViewAndTheTopOfTheLayerTakeNoChanges) {
  for (const View closed : {View::kFixed, View::kLayer}) {
    view = closed;
    EXPECT_EQ(refusal(FUSE_MKDIR, kRoot, directory_mode + named("new")), EROFS);
  }
  const uint64_t upper = find("upper");
  ASSERT_EQ(refusal(FUSE_MKDIR, upper, directory_mode + named("new")), 0);
  EXPECT_EQ(refusal(FUSE_RENAME, upper, packed(fuse_rename_in{kRoot}) + named("new") + named("x")),
            EROFS);
}

TEST_F(FileServerTest, LengthsAreChecked) {
  const uint64_t file = find("file");
  const uint64_t handle = number(FUSE_OPEN, file, for_writing);
  EXPECT_EQ(ask(FUSE_READ, file, packed(fuse_read_in{.fh = handle, .size = 99})), "content");
  EXPECT_EQ(refusal(FUSE_READ, file, packed(fuse_read_in{.fh = handle, .size = ~0U})), EINVAL);
  EXPECT_EQ(refusal(FUSE_READ, file, packed(fuse_read_in{.fh = handle + 1, .size = 9})), EBADF);
  EXPECT_EQ(refusal(FUSE_WRITE, file, packed(fuse_write_in{.fh = handle, .size = 9}) + "x"),
            EINVAL);
  EXPECT_EQ(refusal(FUSE_READ, file, "short"), EINVAL);
}

TEST_F(FileServerTest, HardLinksAreOneFileUntilTheHostPartsThem) {
  const uint64_t file = find("file");
  EXPECT_EQ(number(FUSE_LINK, kRoot, packed(fuse_link_in{file}) + named("forked")), file);
  ASSERT_TRUE(root.replace("forked", "other"));
  EXPECT_NE(find("forked"), file);
  EXPECT_EQ(find("file"), file);
}

}  // namespace
}  // namespace redoubt::backend
