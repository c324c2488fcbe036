#include <random>

#include <gtest/gtest.h>

#include "base/text.h"
#include "terminal/dropped_paths.h"
#include "terminal/image_paster.h"

namespace redoubt::terminal {
namespace {

Strings dropped_in(std::string_view text) {
  Strings paths;
  for (const DroppedPath& dropped : dropped_images(text)) paths.push_back(dropped.path);
  return paths;
}

TEST(DroppedPaths, EachTerminalsSpellingIsRead) {
  for (const char* text : {"/a/my shot.PNG", "'/a/my shot.PNG' ", "\"/a/my shot.PNG\"",
                           "/a/my\\ shot.PNG ", "file:///a/my%20shot.PNG\r\n"})
    EXPECT_EQ(dropped_in(text), Strings{"/a/my shot.PNG"}) << text;
  EXPECT_EQ(dropped_in("'/a/it'\\''s.png'"), Strings{"/a/it's.png"});
  EXPECT_EQ(dropped_in("/a.jpg /b.txt\r/c.webp"), (Strings{"/a.jpg", "/c.webp"}));
}

TEST(DroppedPaths, OtherTextNamesNoImage) {
  for (const char* text : {"see /a.png", "/a.png\rand more", "a.png", "~/a.png", "/a.pem",
                           "file://server/a.png", "https://a.test/a.png", "file:///a%00.png"})
    EXPECT_EQ(dropped_in(text), Strings()) << text;
}

TEST(DroppedPathsProperty, NoTextThatASandboxMayCopyPastesAsADrop) {
  const Strings pieces = split("/|/a|file://|.|png|.png|%2|e|'|\"|\\| |\t|\n|\r|é|word", '|');
  unsigned drops = 0;
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random(seed);
    std::string text;
    for (auto count = 2 + (random() % 6); count > 0; --count)
      text += pieces[random() % pieces.size()];
    for (const std::string& pasted : {text, replace_all(text, "\n", ""), replace_all(text, "é", ""),
                                      text.substr(0, random() % text.size())}) {
      if (dropped_images(pasted).empty()) continue;
      ++drops;
      ASSERT_TRUE(may_paste_as_dropped_image(text)) << "seed " << seed;
    }
  }
  EXPECT_GT(drops, 50U);
  EXPECT_FALSE(may_paste_as_dropped_image("<img src=\"/logo.png\">"));
}

bool has_paste_key(const Strings& reads) {
  InputScanner scanner;
  for (const std::string& input : reads) {
    for (const InputScanner::Piece& piece : scanner.scan(input)) {
      if (piece.kind == InputScanner::Piece::Kind::kPasteKey) return true;
    }
  }
  return false;
}

TEST(InputScanner, ControlVIsFoundInEachKeyEncoding) {
  for (const char* key :
       {"\x16", "\33[27;5;118~", "\33[118;5u", "\33[118;133:1u", "\33[1084::118;5u"})
    EXPECT_TRUE(has_paste_key({concat("a", key, "b")})) << key;
}

TEST(InputScanner, NothingThatASandboxCanProvokeIsControlV) {
  const std::vector<Strings> inputs = {
      {"\33[118;5R"},          {"\33[?118u"},    {"\33[118;5$y"},     {"\33[M \x16\x16"},
      {"\33[", "M ", "\x16!"}, {"\33[118;5:3u"}, {"\33[107::118;5u"}, {"\33[200~\x16\33[201~"}};
  for (const Strings& reads : inputs) EXPECT_FALSE(has_paste_key(reads)) << join(reads, "|");
}

class ImagePasterTest : public testing::Test {
 protected:
  std::string passed(const Strings& reads, bool takes_pastes = true) {
    for (const std::string& input : reads) paster_.take(input, takes_pastes);
    return std::exchange(keys_, {});
  }

  EventLoop loop_;
  TerminalAccess access_{.bring_image = [](const std::string& path, std::string_view) {
    return Result<std::string>("/inside" + path);
  }};
  std::string keys_;
  ImagePaster paster_{loop_, access_, [this](std::string_view keys) { keys_ += keys; }};
};

TEST_F(ImagePasterTest, APasteIsRewrittenHoweverItIsCut) {
  const std::string input = "a\33[200~'/b c.png' /d.txt\33[201~e";
  for (size_t at = 1; at < input.size(); ++at) {
    EXPECT_EQ(passed({input.substr(0, at), input.substr(at)}),
              "a\33[200~/inside/b c.png /d.txt\33[201~e");
  }
}

TEST_F(ImagePasterTest, AnUnmarkedDropBecomesAPasteUnlessTheSandboxCouldHaveWrittenIt) {
  EXPECT_EQ(passed({"/a.png"}), "\33[200~/inside/a.png\33[201~");
  EXPECT_EQ(passed({"/a.png"}, false), "/a.png");
  const std::string filler(4095, ' ');
  EXPECT_EQ(passed({filler, "/a.png"}), filler + "/a.png");
  EXPECT_EQ(passed({"/a.png" + filler, "x"}), "/a.png" + filler + "x");
  access_.grants.clipboard_write = true;
  EXPECT_EQ(passed({"/a.png"}), "/a.png");
}

TEST_F(ImagePasterTest, ALongOrUnfinishedPasteLosesNothing) {
  const std::string whole = concat("\33[200~", std::string(20'000, ' '), "/a.png\33[201~");
  EXPECT_EQ(passed({whole}), whole);
  EXPECT_EQ(passed({"\33[200~/a.png"}), "\33[200~");
  paster_.interrupt();
  EXPECT_EQ(passed({"/b.png"}), "/a.png/b.png");
  EXPECT_EQ(passed({"\33[200~a", "\3"}), "\33[200~a\3");
}

}  // namespace
}  // namespace redoubt::terminal
