#include "terminal/output_filter.h"

#include <random>
#include <set>

#include <gtest/gtest.h>

#include "base/text.h"
#include "base/unicode.h"

namespace redoubt::terminal {
namespace {

std::string filtered(std::string_view bytes) {
  OutputFilter filter;
  filter.modes().resume(true);
  return filter.filter(bytes);
}

TEST(OutputFilter, TextAndDrawingPassUnchanged) {
  for (const char* bytes :
       {"plain\ttext\r\n\a\b", "é Ý 語 🙂", "\33[1;38;2;1;2;3;4:3mcolour\33[m",
        "\33[2J\33[5;7H\33[K", "\33[?1049h\33[?25l", "\33[3;9r\33M\33[2L", "\33(0qq\33(B",
        "\0337\0338", "\33[5 q", "\33]8;id=1;https://example.test/\33\\link\33]8;;\33\\"}) {
    EXPECT_EQ(filtered(bytes), bytes);
  }
}

TEST(OutputFilter, WhatActsOnTheHostIsDropped) {
  for (const char* bytes : {"\33]52;c;eA==\a",
                            "\33]52;c;?\33\\",
                            "\33]052;c;eA==\a",  // the clipboard
                            "\33Ptmux;\33\33]52;c;eA==\a\33\\",
                            "\33Ptmux;\33\33]52;c;eA==\33\33\\\33\\",
                            "\33]1337;File=name=eA==:eA==\a",
                            "\33]5113;ac=send\33\\",
                            "\33_Gt=f;eA==\33\\",  // files
                            "\33P@kitty-cmd{}\33\\",
                            "\33P1000p\33\\",  // remote control
                            "\33]9;note\a",
                            "\33]777;notify;a;b\a",
                            "\33]7;file:///\a",  // the desktop
                            "\33]8;;file:///etc\a",
                            "\33]8;;ssh://host\a",
                            "\33]50;font\a",
                            "\33]4;1;red\a",
                            "\33[8;1;1t",
                            "\33[3;0;0t",
                            "\33[?3h",
                            "\33[5i",
                            "\33[?5522h",  // windows and printers
                            "\33%@",
                            "\33 G",
                            "\33[?2l",
                            "\33kname\33\\"}) {  // another syntax
    EXPECT_EQ(filtered(concat("a", bytes, "b")), "ab") << printable(bytes);
  }
}

TEST(OutputFilter, QueriesThatCouldEchoTextAreDropped) {
  for (const char* bytes : {"\33[21t", "\33[20t", "\33P$qm\33\\", "\33P+q6869\33\\", "\5", "\33Z",
                            "\33]50;?\a", "\33]4;1;?\a", "\33[1;1;1;1;1;1*y"}) {
    EXPECT_EQ(filtered(bytes), "") << printable(bytes);
  }
}

TEST(OutputFilter, EightBitControlsAndStrayBytesAreReplaced) {
  EXPECT_EQ(filtered("\x9dx"), "\ufffdx");
  EXPECT_EQ(filtered("\xc2\x9dx"), "\ufffdx");
  EXPECT_EQ(filtered("\xc0\x9bx"), "\ufffdx");
  EXPECT_EQ(filtered("\xe8\xaa\33[m"), "\ufffd\33[m");
}

TEST(OutputFilter, AStringThatNeverEndsHidesOneLineAtMost) {
  EXPECT_EQ(filtered("\33]0;" + std::string(100'000, 'x') + "\nnext"), "next");
  EXPECT_EQ(filtered("\33[" + std::string(100'000, '1') + "mnext"), "next");
}

TEST(OutputFilter, QueriesPassOnlyWithTheKeyboard) {
  const std::string queries = "\33[c\33[6n\33[5n\33]11;?\a\33[?2026$p";
  OutputFilter filter;
  EXPECT_EQ(filter.filter(queries), "");
  EXPECT_FALSE(filter.take_provoked());
  filter.modes().resume(true);
  EXPECT_EQ(filter.filter(queries), queries);
  EXPECT_TRUE(filter.take_provoked());
  EXPECT_EQ(filter.status_queries(), 1U);
}

TEST(OutputFilter, ModesThatChangeInputWaitForTheKeyboard) {
  OutputFilter filter;
  EXPECT_EQ(filter.filter("\33[?1000;1049h\33[?2004l\33[>1u"), "\33[?1049h");
  EXPECT_EQ(filter.modes().resume(true), "\33[?1000h\33[>1u");
  EXPECT_TRUE(filter.take_provoked());
  filter.modes().suspend();
  EXPECT_EQ(filter.modes().resume(false), "\33[?1049h");
}

TEST(OutputFilter, AModeThatTheProgramTookBackIsNotTakenBackAgain) {
  OutputFilter filter;
  filter.filter("\33[?1049h\33[?25l\33[?1049l");
  EXPECT_EQ(filter.modes().suspend(), "\33[?25h");
  EXPECT_EQ(filter.modes().suspend(), "");
}

TEST(OutputFilter, TheUsersTitleIsSavedOnceAndRestored) {
  OutputFilter filter;
  EXPECT_EQ(filter.filter("\33[23;0t\33]2;one\a\33]0;two\a"), "\33[22;0t\33]2;one\a\33]0;two\a");
  EXPECT_EQ(filter.modes().suspend(), "\33[23;0t");
  EXPECT_EQ(filter.modes().resume(false), "\33[22;0t\33]0;two\a");
}

TEST(OutputFilter, TheShellsKeyEncodingCannotBePopped) {
  EXPECT_EQ(filtered("\33[<u\33[>1u\33[>3u\33[<9u\33[<u"), "\33[>1u\33[>3u\33[<2u");
}

// Reads the filter's output as a terminal would, by rules of its own.
class ModelTerminal {
 public:
  // False at the first thing that is not known to be harmless.
  bool read(std::string_view bytes) {
    while (!bytes.empty()) {
      const size_t length = bytes[0] == '\33' ? read_sequence(bytes) : read_character(bytes);
      if (length == 0) return false;
      bytes.remove_prefix(length);
    }
    return true;
  }

  std::set<std::string> modes;
  int titles_saved = 0;
  int key_encodings = 0;
  int queries = 0;

 private:
  static size_t read_character(std::string_view bytes) {
    const CodePoint point = next_code_point(bytes);
    const bool is_control = point.value < 7 || (point.value > 15 && point.value < ' ') ||
                            (point.value >= 0x7f && point.value <= 0x9f);
    return point.valid && !is_control ? point.length : 0;
  }

  size_t read_sequence(std::string_view bytes) {
    if (bytes.size() < 2) return 0;
    if (bytes[1] == '[') return read_control(bytes);
    if (bytes[1] == ']') return read_command(bytes);
    if (bytes[1] == '(' || bytes[1] == ')') return bytes.size() < 3 ? 0 : 3;
    return has_text("78=>DEHMc", bytes.substr(1, 1)) ? 2 : 0;
  }

  size_t read_command(std::string_view bytes) {
    const size_t end = bytes.find_first_of("\a\33", 2);
    if (end == std::string_view::npos) return 0;
    if (bytes[end] == '\33' && bytes.substr(end + 1, 1) != "\\") return 0;
    const std::string_view number = cut(bytes.substr(2, end - 2), ';').before;
    if (contains(Strings{"10", "11", "12"}, number)) {
      ++queries;
    } else if (!contains(Strings{"0", "1", "2", "8"}, number)) {
      return 0;
    }
    return end + (bytes[end] == '\a' ? 1 : 2);
  }

  size_t read_control(std::string_view bytes) {
    const size_t end = bytes.find_first_not_of("0123456789;:<=>? !$", 2);
    if (end == std::string_view::npos || bytes[end] < '@' || bytes[end] == 'i') return 0;
    const std::string body(bytes.substr(2, end - 1));
    const char last = body.back();
    if (body == "22;0t" || body == "23;0t") {
      titles_saved += body == "22;0t" ? 1 : -1;
    } else if (last == 't' && !contains(Strings{"14t", "16t", "18t"}, body)) {
      return 0;
    } else if (last == 't' || last == 'n' || last == 'c') {
      ++queries;
    } else if (last == 'h' || last == 'l') {
      const std::string mode = body.substr(0, body.size() - 1);
      modes.erase(mode);
      if ((last == 'h') != (mode == "?7" || mode == "?25")) modes.insert(mode);
    } else if (last == 'u' && body[0] == '>') {
      ++key_encodings;
    } else if (last == 'u' && body[0] == '<') {
      const auto count = parse_unsigned(body.substr(1, body.size() - 2)).value_or(1);
      key_encodings = std::max(0, key_encodings - static_cast<int>(count));
    }
    return titles_saved < 0 ? 0 : end + 1;
  }
};

std::string random_output(std::mt19937& random) {
  static const Strings pieces = split(
      "\33|\33|\33[|\33[?|\33]|\33P|\33_|\33\\|\a|\n|\30|;|?|0|2|8|21|23|52|1000|1049|25|h|l|t|n|c|"
      "m|u|"
      "i|>|<|\xc2|\x9d|\x9b|é|text|52;c;eA==|\33]2;|\33[?1003h|\33[?1049h|\33[?25l|\33[>1u|\33[<u|"
      "\33[6n|\33]11;?\a|\33]0;title\a|\33[23;0t",
      '|');
  std::string bytes;
  for (auto count = random() % 40; count > 0; --count) {
    if (random() % 16 == 0) bytes += static_cast<char>(random());
    bytes += pieces[random() % pieces.size()];
  }
  return bytes;
}

constexpr unsigned kSeeds = 3000;

TEST(OutputFilterProperty, OnlyWholeHarmlessSequencesComeOutHoweverTheInputIsCut) {
  unsigned harmful_inputs = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    std::mt19937 random(seed);
    const std::string bytes = random_output(random);
    if (!ModelTerminal().read(bytes)) ++harmful_inputs;

    OutputFilter filter;
    ModelTerminal terminal;
    std::string shown = filter.modes().resume(true);
    for (size_t at = 0, length = 0; at < bytes.size(); at += length) {
      length = 1 + (random() % 8);
      const std::string piece = filter.filter(bytes.substr(at, length));
      ASSERT_TRUE(terminal.read(piece)) << "seed " << seed << ": " << printable(piece);
      shown += piece;
    }
    ASSERT_EQ(shown, filtered(bytes)) << "seed " << seed;
  }
  EXPECT_GT(harmful_inputs, kSeeds / 2);
}

TEST(OutputFilterProperty, SuspendingLeavesNothingInForceAndTheShellsInputAlone) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    OutputFilter filter;
    ModelTerminal terminal;
    for (int round = 0; round < 3; ++round) {
      const bool with_keyboard = random() % 2 == 0;
      terminal.queries = 0;
      ASSERT_TRUE(terminal.read(filter.modes().resume(with_keyboard)));
      ASSERT_TRUE(terminal.read(filter.filter(random_output(random))));
      const bool provoked =
          terminal.queries > 0 || terminal.modes.contains("?1003") || terminal.key_encodings > 0;
      ASSERT_TRUE(!provoked || (with_keyboard && filter.take_provoked()));

      ASSERT_TRUE(terminal.read(filter.modes().suspend()));
      ASSERT_TRUE(terminal.modes.empty());
      ASSERT_EQ(terminal.titles_saved, 0);
      ASSERT_EQ(terminal.key_encodings, 0);
    }
  }
}

}  // namespace
}  // namespace redoubt::terminal
