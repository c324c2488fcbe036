#pragma once

#include <optional>

#include "net/request_facts.h"

// Scanners for the formats in which a body can override its method, or show what it does. Each
// takes a body in pieces of any size, keeps only a few bytes, and reports a finding before the byte
// that would let a server act on it has been sent.
namespace redoubt::gateway {

struct ContentFindings {
  Strings methods;
  net::ContentSigns signs;
  bool operator==(const ContentFindings&) const = default;
};

// Finds the start of a GraphQL mutation in text that may as well be prose. Parsers differ on where
// strings and comments end, so it counts wherever it stands.
class MutationFinder {
 public:
  // True at the byte that shows one.
  bool take(char byte);

 private:
  static constexpr int kFar = 2;
  std::string word_;
  int words_since_keyword_ = kFar;
  bool follows_parenthesis_ = false;
};

// Looks at the members of the outermost object, or of each in an array.
class JsonScanner {
 public:
  // Of a body that is declared as JSON, what some parsers would read differently is reported as
  // unreadable.
  enum class Doubts : uint8_t { kNone, kEncoding, kEncodingAndSyntax };
  explicit JsonScanner(Doubts doubts) : doubts_(doubts) {}

  void scan(std::string_view piece, ContentFindings& found);

 private:
  enum class State : uint8_t { kStart, kBetween, kString, kEscape, kHex, kDone };
  void take_outside(char byte, ContentFindings& found);
  void take_escaped(char byte, ContentFindings& found);
  void take_character(char byte, ContentFindings& found);
  void take_key(ContentFindings& found);
  bool is_string_wanted() const;

  Doubts doubts_;
  State state_ = State::kStart;
  size_t depth_ = 0;  // in objects
  std::string text_;  // the start of the latest string
  std::string hex_;
  std::string key_;  // of the outermost member whose value is being read
  MutationFinder mutations_;
  bool has_versions_ = false;
  bool has_attachments_ = false;
};

// For application/x-www-form-urlencoded, and a URL's query.
class FormScanner {
 public:
  void scan(std::string_view piece, ContentFindings& found);

 private:
  enum class State : uint8_t { kName, kMethod, kOtherValue };
  void take_decoded(char byte, ContentFindings& found);

  State state_ = State::kName;
  std::string text_;
  std::string escape_;
  bool is_in_query_ = false;
  MutationFinder mutations_;
};

// Parsers differ on boundaries, so a part begins wherever a header that could name one stands.
class MultipartScanner {
 public:
  void scan(std::string_view piece, ContentFindings& found);

 private:
  enum class State : uint8_t { kContent, kHeaders, kMethod };
  std::string_view skip_to_headers(std::string_view piece);
  void take_header(char byte, ContentFindings& found);
  void take_method(char byte, ContentFindings& found);

  State state_ = State::kContent;
  std::string recent_;
  std::string text_;
  std::string name_;  // of this part, if it is one that matters
  // These see all that follows a part named "operations" or "query".
  std::optional<JsonScanner> operations_;
  std::optional<MutationFinder> query_;
};

}  // namespace redoubt::gateway
