#pragma once

#include <functional>

#include "base/text.h"

namespace redoubt::gateway {

// Finds what a browser or a model could take for a link in HTML, XML, CSS, JavaScript, JSON,
// Markdown or plain text. It parses none of them, and needs no precision: a link that is missed
// costs its full length, and a false one makes those after it a fraction of a bit dearer.
//
// It takes a byte at a time, so where the pieces of a text end changes nothing.
class LinkScanner {
 public:
  // `link` is as it was written, less the text's own escapes. `is_base` is for a <base href>.
  using Sink = std::function<void(std::string_view link, bool is_base)>;
  static constexpr size_t kMaxLinkSize = 8192;

  explicit LinkScanner(Sink sink) : sink_(std::move(sink)) {}

  void read(std::string_view piece);
  void finish() { read(" "); }

 private:
  enum class Kind : uint8_t {
    kNone,
    kAttribute,  // href="..."
    kBase,       // <base href="...">
    kSourceSet,  // srcset="... 1x, ... 2x"
    kBracketed,  // url(...), [text](...) and [label]: ...
    kImport,     // @import "..."
    kPath,       // a string that begins with "/" or "."
    kBare,       // https://...
  };

  void look_for_opening(char byte);
  void open(Kind kind, char quote = 0, std::string_view start = {});
  Kind kind_of_attribute() const;
  bool has_just_seen(std::string_view text) const;
  // These two return false if the byte is no part of the link.
  bool take_first(char byte);
  bool take_next(char byte);
  bool is_terminator(char byte) const;
  void report(char terminator) const;

  Sink sink_;
  std::string recent_;  // the last few bytes, in lower case
  bool is_in_base_tag_ = false;
  Kind kind_ = Kind::kNone;
  bool has_begun_ = false;
  char quote_ = 0;
  int depth_ = 0;  // of the brackets within the link
  std::string link_;
};

}  // namespace redoubt::gateway
