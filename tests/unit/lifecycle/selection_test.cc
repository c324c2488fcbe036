#include "lifecycle/selection.h"

#include <gtest/gtest.h>

#include "support/error_text.h"
#include "support/test_user.h"
#include "workspace/history.h"

namespace redoubt::lifecycle {
namespace {

class Selection : public testing::Test {
 protected:
  // Stores a sandbox that is later than all before it, and returns its id.
  std::string store_sandbox(store::SandboxRecord record) {
    if (record.project.empty()) record.project = user_.host.directory;
    record.started_in = record.project;
    record.started_ns = ++clock_;
    const store::StoredSandbox sandbox = state_.create(std::move(record)).value();
    EXPECT_TRUE(state_.note_latest(sandbox.record()));
    return sandbox.record().id;
  }

  // The id, or "none", or the error.
  std::string select(const std::string& name = "") const {
    const auto id = select_sandbox(user_.host, state_, name, Purpose::kRead);
    return id ? id->value_or("none") : error_text(id);
  }

  TestUser user_;
  store::State state_ = store::State::open(user_.host).value();
  int64_t clock_ = 0;
};

TEST_F(Selection, WithNoNameIsTheLatestOfThisProjectThatIsNotFinished) {
  const std::string project = user_.host.directory;
  store_sandbox({.finished = true});
  EXPECT_EQ(select(), "none");
  store_sandbox({.name = "older"});
  const std::string latest = store_sandbox({});
  store_sandbox({.finished = true});
  store_sandbox({.name = "neighbour", .project = project + "2"});
  EXPECT_EQ(select(), latest);
  user_.host.directory = project + "/deep/down";
  EXPECT_EQ(select(), latest);
  user_.host.directory = user_.host.home;
  EXPECT_PRED2(has_text, select(), "no sandbox has been run from");
}

TEST_F(Selection, ANameOrAnIdHoldsAnywhereAndASlipGetsASuggestion) {
  const std::string id = store_sandbox({.name = "feature", .project = "/elsewhere"});
  EXPECT_EQ(select("feature"), id);
  EXPECT_EQ(select(id), id);
  EXPECT_PRED2(has_text, select("faeture"), "did you mean 'feature'?");
  EXPECT_PRED2(has_text, select("../sandboxes/" + id), "there is no sandbox named");
}

TEST_F(Selection, OnlyADamagedSandboxIsDiscardedAsDamaged) {
  const std::string sound = store_sandbox({.name = "sound"});
  const std::string damaged = store_sandbox({.name = "damaged"});
  ASSERT_TRUE(state_.directory().replace(concat("sandboxes/", damaged, "/sandbox.json"), "{"));
  EXPECT_PRED2(has_text, select("damaged"), "sandbox.json");
  EXPECT_FALSE(discard_damaged(state_, "sound").value());
  EXPECT_FALSE(discard_damaged(state_, "absent").value());
  EXPECT_TRUE(discard_damaged(state_, "damaged").value());
  EXPECT_EQ(select("damaged"), "none");
  EXPECT_EQ(select(), sound);
}

TEST_F(Selection, ASandboxFollowsItsProjectWhenThatIsRenamed) {
  const std::string old_place = user_.host.directory;
  const std::string new_place = user_.host.home + "/renamed";
  const std::string id =
      store_sandbox({.project_identity = workspace::identity_of(old_place),
                     .policy_files = {old_place + "/redoubt.toml", old_place + "2/redoubt.toml"}});
  ASSERT_EQ(rename(old_place.c_str(), new_place.c_str()), 0);
  user_.host.directory = new_place;
  ASSERT_EQ(select(), id);
  const store::SandboxRecord record = state_.find(id).value().value().record();
  EXPECT_EQ(record.project, new_place);
  EXPECT_EQ(record.policy_files,
            Strings({new_place + "/redoubt.toml", old_place + "2/redoubt.toml"}));
}

TEST(ReviewNames, AreRelativeToTheProjectAndNeverOutsideIt) {
  const store::SandboxRecord record{.project = "/p", .git_directory = "/main/.git"};
  EXPECT_EQ(review_names(record, "/p/src", {"a", "../b", "/p/c/", "/main/.git/config"}).value(),
            Strings({"src/a", "b", "c", "/main/.git/config"}));
  for (const char* typed : {"../..", "/p2/a", "/main/a", ""})
    EXPECT_FALSE(review_names(record, "/p/src", {typed})) << typed;
}

}  // namespace
}  // namespace redoubt::lifecycle
