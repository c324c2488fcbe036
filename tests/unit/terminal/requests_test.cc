#include "terminal/requests.h"

#include <gtest/gtest.h>

#include "base/crypto.h"
#include "base/text.h"
#include "terminal/output_filter.h"

namespace redoubt::terminal {
namespace {

constexpr TerminalGrants kAllGrants{.notifications = true, .clipboard_write = true};

// All that reaches the terminal.
std::string requested(std::string_view bytes, TerminalGrants grants = kAllGrants,
                      bool has_keyboard = true, bool is_in_tmux = false) {
  OutputFilter filter;
  filter.modes().resume(has_keyboard);
  filter.requests().allow(grants, is_in_tmux);
  const std::string shown = filter.filter(bytes);
  return shown + filter.requests().take_output();
}

std::string copying(std::string_view text) {
  return concat("\33]52;c;", to_base64(text), "\a");
}

TEST(TerminalRequests, ANotificationIsWrittenAnewUnderOurTitle) {
  EXPECT_EQ(requested("\33]9;done\a"), "\33]9;redoubt sandbox: done\a");
  EXPECT_EQ(requested("\33]777;notify;Bank;a;b\33\\"),
            "\33]777;notify;redoubt sandbox;Bank: a,b\a");
  EXPECT_EQ(requested("\33]99;i=1:d=0:a=report;one\a\33]99;i=1:p=body:e=1;dHdv\a"),
            "\33]99;;redoubt sandbox: one: two\a");
  EXPECT_EQ(requested("\33]9;done\a", kAllGrants, true, true),
            "\33Ptmux;\33\33]9;redoubt sandbox: done\a\33\\");
  EXPECT_LT(requested(concat("\33]9;", std::string(5000, 'x'), "\a")).size(), 300U);
  const std::string escaped = requested(concat("\33]99;e=1;", to_base64("\a\33[21t"), "\a"));
  EXPECT_EQ(escaped.find_first_of("\a\33", 1), escaped.size() - 1);
}

TEST(TerminalRequests, NoGrantLetsAQueryOrACommandThrough) {
  for (const char* bytes : {"\33]52;c;?\a", "\33]52;;?\33\\", "\33]52;c;?;\a", "\33]99;p=?;\a",
                            "\33]99;i=x:p=alive;x\a", "\33]9;7;program\a", "\33]777;other;a\a",
                            "\33]5522;type=read;\33\\"})
    EXPECT_EQ(requested(bytes), "") << bytes;
}

TEST(TerminalRequests, EachNeedsItsOwnGrant) {
  EXPECT_EQ(requested("\33]9;done\a", {.clipboard_write = true}), "");
  EXPECT_EQ(requested(copying("text"), {.notifications = true}), "");
}

TEST(TerminalRequests, OnlyPlainTextIsCopiedAndOnlyWithTheKeyboard) {
  const std::string longest(TerminalRequests::kMaxClipboardText, 'x');
  for (const std::string& text : Strings{"é\tone\r\ntwo", longest})
    EXPECT_EQ(requested(copying(text)), copying(text));
  EXPECT_EQ(requested(copying("text"), kAllGrants, false), "");
  for (const std::string& text : Strings{"\33[201~", "\x16", "\xc2\x9b", "\xff", "/home/a/b.png",
                                         "'/home/a/\nb.p'ng", longest + "x", longest + longest})
    EXPECT_EQ(requested(copying(text)), "") << text.substr(0, 40);
}

TEST(TerminalRequests, AFloodIsCutAndNamedOnce) {
  TerminalRequests requests;
  requests.allow(kAllGrants, false);
  for (int i = 0; i < 100; ++i) requests.take_command("9;done", true, 0);
  EXPECT_EQ(std::ssize(requests.take_events()), TerminalRequests::kBurst);
  EXPECT_EQ(requests.refusals().size(), 1U);
  requests.take_command("9;done", true, TerminalRequests::kIntervalMs);
  EXPECT_EQ(requests.take_events().size(), 1U);
}

}  // namespace
}  // namespace redoubt::terminal
