#include "workspace/hiding/credential_content.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/json.h"
#include "base/relaxed_json.h"
#include "workspace/hiding/secret_words.h"
#include "workspace/hiding/setting_search.h"
#include "workspace/hiding/token_search.h"

namespace redoubt::workspace {
namespace {

// A private key (PKCS #1, PKCS #8, SEC 1) or a PKCS #12 store in DER: one SEQUENCE that fills the
// file, and begins with the format's version.
bool is_der_key(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.size() < 48 || bytes[0] != '\x30') return false;
  const auto number = [&](size_t at) -> size_t { return static_cast<unsigned char>(bytes[at]); };
  const size_t header = number(1) == 0x82 ? 4 : number(1) == 0x81 ? 3 : 2;
  const size_t length = header == 4 ? number(2) << 8 | number(3) : number(header - 1);
  return header + length == bytes.size() &&
         contains(std::initializer_list<std::string_view>{"\2\1\0\2"sv, "\2\1\0\x30"sv,
                                                          "\2\1\1\4"sv, "\2\1\3\x30"sv},
                  bytes.substr(header, 4));
}

// Files of which nothing useful would be left.
bool is_all_secret(std::string_view path, std::string_view text, FileRole role) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  if (text.starts_with("PuTTY-User-Key-File-")) return true;
  if (text.starts_with("# Netscape HTTP Cookie File"))
    return has_text(text, "\tTRUE\t") || has_text(text, "\tFALSE\t");
  // A password manager's export.
  return role == FileRole::kSecrets && lower_case(path).ends_with(".csv") &&
         has_text(lower_case(cut(text, '\n').before), "password");
}

// As Docker's secrets and "token.txt" are: the value, and nothing else.
void find_lone_value(std::string_view text, SecretSpans& found) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const std::string_view value = trim(text);
  const std::string_view unpadded = value.substr(0, value.find_last_not_of('=') + 1);
  if (unpadded.find_first_of("\r\n\"=:<") == std::string_view::npos &&
      classify_value(value) >= SecretValue::kWord) {
    found.push_back({.text = value});
  }
}

bool has_certain_span(const SecretSpans& spans) {
  return std::ranges::any_of(spans, &SecretSpan::is_certain);
}

// Spans that overlap are replaced as one.
std::string with_spans_replaced(std::string_view text, SecretSpans spans) {
  std::ranges::stable_sort(spans, std::less(), [](const auto& span) { return span.text.data(); });
  std::string shown;
  size_t copied = 0;
  for (const SecretSpan& span : spans) {
    const size_t start = span.text.data() - text.data();
    if (start >= copied) shown += concat(text.substr(copied, start - copied), span.replacement);
    copied = std::max(copied, start + span.text.size());
  }
  return concat(shown, text.substr(copied));
}

std::string as_plain_lines(std::string_view text) {
  return decode_text(text, "", InvalidUtf8::kKeep).value_or("");
}

bool parses_as_json(std::string_view text) {
  return JsonValue::parse(strict_json(as_plain_lines(text))).has_value();
}

ContentVerdict judge_text(std::string_view path, std::string_view text) {
  const FileTraits traits = traits_of_file(path);
  if (is_all_secret(path, text, traits.role)) return {.is_credential = true};
  const SecretSpans tokens = find_tokens(text, traits.role);
  if (traits.role < FileRole::kData && !has_certain_span(tokens)) return {};
  SecretSpans spans = find_secret_settings(text, traits);
  // In source and prose, a word beside "password" is code or a sentence.
  if (traits.role < FileRole::kData || traits.is_source) {
    std::erase_if(spans, [](const SecretSpan& span) {
      return classify_value(span.text) < SecretValue::kPasswordLike;
    });
  }
  spans.insert(spans.end(), tokens.begin(), tokens.end());
  if (traits.may_be_one_value) find_lone_value(text, spans);
  if (!has_certain_span(spans)) return {};
  if (trim(as_plain_lines(text)).starts_with("-----BEGIN ")) return {.is_credential = true};
  std::string shown = with_spans_replaced(text, std::move(spans));
  // An application makes more sense of a missing file than of a broken one.
  if (parses_as_json(text) && !parses_as_json(shown)) return {.is_credential = true};
  return {.is_credential = true, .redacted = std::move(shown)};
}

// Whether bytes that are not text by their mark hold a secret in any encoding.
bool has_secret_in_any_encoding(std::string_view path, std::string_view bytes) {
  // Most binary files end here: this is a NUL in every encoding, and what has one is not text.
  if (has_text(bytes, {"\0\0\0\0\0\0\0\0", 8})) return false;
  return std::ranges::any_of(all_readings(bytes), [&](const std::string& text) {
    return !contains(text, '\0') && judge_text(path, text).is_credential;
  });
}

}  // namespace

ContentVerdict judge_content(std::string_view path, std::string_view content) {
  if (is_der_key(content)) return {.is_credential = true};
  if (content.find('\0') == std::string_view::npos) return judge_text(path, content);
  // UTF-16 and UTF-32 have NUL bytes until they are decoded.
  const Result<std::string> text = decode_text(content);
  if (!text) return {.is_credential = has_secret_in_any_encoding(path, content)};
  ContentVerdict verdict = judge_text(path, *text);
  // The copy is in UTF-8, and an XML parser believes the declaration.
  if (verdict.redacted && verdict.redacted->starts_with("<?xml")) {
    for (const char* wide : {"\"utf-16\"?>", "\"UTF-16\"?>"})
      verdict.redacted = replace_all(*verdict.redacted, wide, "\"utf-8\"?>");
  }
  return verdict;
}

}  // namespace redoubt::workspace
