#include "base/encoding.h"

#include <unistr.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "base/unicode.h"

namespace redoubt {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

struct Conversion {
  std::string text;  // each invalid code unit has become U+FFFD
  size_t bad_line = 0;
};

// libunistring converts, because iconv(3) loads UTF-16 from a file, which a confined process
// cannot.
template <typename Unit, std::endian kOrder, auto find_invalid, auto to_utf8>
Conversion convert_units(std::string_view bytes) {
  std::vector<Unit> units(bytes.size() / sizeof(Unit));
  for (size_t i = 0; i < units.size(); ++i) {
    auto* const unit = reinterpret_cast<char*>(&units[i]);
    std::memcpy(unit, &bytes[i * sizeof(Unit)], sizeof(Unit));
    if (kOrder != std::endian::native) std::reverse(unit, unit + sizeof(Unit));
  }
  const Unit* const begin = units.data();
  const Unit* const end = begin + units.size();
  Conversion result;
  const auto note_fault = [&](const Unit* at) {
    if (result.bad_line == 0) result.bad_line = 1 + std::count(begin, at, '\n');
  };
  for (const Unit* at = begin; at != end && (at = find_invalid(at, end - at)) != nullptr;) {
    note_fault(at);
    units[at - begin] = 0xfffd;
  }
  if (bytes.size() % sizeof(Unit) != 0) note_fault(end);
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&free)> text(to_utf8(begin, units.size(), nullptr, &size),
                                                       free);
  // The code units are valid by now, so the conversion fails only for lack of memory.
  if (!text) std::abort();
  result.text.assign(reinterpret_cast<const char*>(text.get()), size);
  return result;
}

struct WideEncoding {
  std::string_view name;  // as iconv spells it
  std::string_view mark;
  Conversion (*convert)(std::string_view);
};

// UTF-32LE's mark begins with UTF-16LE's, so it comes first.
constexpr WideEncoding kWideEncodings[] = {
    {"UTF-32LE",
     {"\xff\xfe\0\0", 4},
     convert_units<uint32_t, std::endian::little, u32_check, u32_to_u8>},
    {"UTF-32BE",
     {"\0\0\xfe\xff", 4},
     convert_units<uint32_t, std::endian::big, u32_check, u32_to_u8>},
    {"UTF-16LE", "\xff\xfe", convert_units<uint16_t, std::endian::little, u16_check, u16_to_u8>},
    {"UTF-16BE", "\xfe\xff", convert_units<uint16_t, std::endian::big, u16_check, u16_to_u8>}};

// Drops the mark and DOS's end-of-file character, and ends each line with LF.
std::string normalized(std::string_view text) {
  if (text.ends_with('\x1a')) text.remove_suffix(1);
  while (text.starts_with(kUtf8Mark)) text.remove_prefix(kUtf8Mark.size());
  std::string lines;
  lines.reserve(text.size());
  for (size_t at = 0; (at = text.find('\r')) != std::string_view::npos;) {
    lines += text.substr(0, at);
    const size_t end = std::min(text.find_first_not_of('\r', at), text.size());
    text.remove_prefix(end);
    // Any number of CRs before an LF belong to that line ending. Any other CR ends a line by
    // itself.
    if (!text.starts_with('\n')) lines.append(end - at, '\n');
  }
  lines += text;
  return lines;
}

std::string iconv_command(std::string_view options, std::string_view file) {
  return concat("iconv ", options, " -t UTF-8", file.empty() ? "" : " " + shell_word(file));
}

}  // namespace

tl::expected<std::string, EncodingFault> text_or_fault(std::string_view bytes,
                                                       std::string_view file, InvalidUtf8 invalid) {
  const auto fault = [](size_t line, std::string message, std::string fix) {
    return tl::unexpected(EncodingFault{line, std::move(message), std::move(fix)});
  };
  const auto* const wide = std::ranges::find_if(
      kWideEncodings, [&](const WideEncoding& one) { return bytes.starts_with(one.mark); });
  Conversion converted;
  if (wide != std::end(kWideEncodings)) {
    converted = wide->convert(bytes);
    if (converted.bad_line != 0) {
      return fault(converted.bad_line,
                   concat("this is not ", wide->name, ", which the byte-order mark says it is"),
                   concat("convert what is valid, and check the result: ",
                          iconv_command(concat("-c -f ", wide->name), file)));
    }
    bytes = converted.text;
  }
  std::string text = normalized(bytes);
  const auto line_at = [&](size_t at) -> size_t {
    return 1 + std::ranges::count(std::string_view(text).substr(0, at), '\n');
  };
  if (const size_t at = text.find('\0'); at != std::string::npos) {
    return fault(line_at(at),
                 "there is a NUL byte here, as in UTF-16 or UTF-32 with no byte-order mark",
                 concat("remove it, or convert the text from its encoding, such as: ",
                        iconv_command("-f UTF-16LE", file)));
  }
  const auto* const start = reinterpret_cast<const uint8_t*>(text.data());
  if (const uint8_t* at = invalid == InvalidUtf8::kKeep ? nullptr : u8_check(start, text.size())) {
    return fault(line_at(at - start), "this is not UTF-8",
                 concat("convert the text from its encoding, such as: ",
                        iconv_command("-f WINDOWS-1252", file)));
  }
  return text;
}

Result<std::string> decode_text(std::string_view bytes, std::string_view file,
                                InvalidUtf8 invalid) {
  auto text = text_or_fault(bytes, file, invalid);
  if (text) return std::move(*text);
  const EncodingFault& fault = text.error();
  return fail(concat(file, file.empty() ? "line " : ":", fault.line, ": ", fault.message),
              fault.fix);
}

Strings all_readings(std::string_view bytes) {
  Strings readings = {normalized(bytes)};
  for (const WideEncoding& wide : kWideEncodings)
    readings.push_back(normalized(wide.convert(bytes).text));
  std::erase_if(readings, [](const std::string& text) {
    return std::ranges::none_of(text, [](unsigned char byte) { return byte < 0x80; });
  });
  return readings;
}

}  // namespace redoubt
