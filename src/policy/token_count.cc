#include "policy/token_count.h"

#include "base/units.h"

namespace redoubt::policy {
namespace {

constexpr uint64_t kMostTokens = 1'000'000'000'000;

std::optional<uint64_t> read_token_count(std::string_view text) {
  constexpr std::pair<char, uint64_t> kUnits[] = {{'k', 1}, {'m', 1000}, {'b', 1'000'000}};
  for (const auto& [letter, thousands] : kUnits) {
    if (!text.ends_with(letter)) continue;
    const uint64_t thousandths = parse_thousandths(text.substr(0, text.size() - 1)).value_or(0);
    return thousandths <= kMostTokens ? std::optional(thousandths * thousands) : std::nullopt;
  }
  // Only as separators of thousands: to many people "1,5" is one and a half.
  const std::string grouped = replace_all(std::string(text), "_", ",");
  const auto count = parse_unsigned(replace_all(grouped, ",", ""));
  return count && has_text(grouped, ",") && format_token_count(*count) != grouped ? std::nullopt
                                                                                  : count;
}

}  // namespace

Result<uint64_t> parse_token_count(std::string_view text) {
  const uint64_t count = read_token_count(lower_case(trim(text))).value_or(0);
  if (count == 0 || count > kMostTokens) {
    return fail(concat("'", text, "' is not a number of tokens from 1 to 1,000,000M"),
                "write one such as 20000, 500k or 2M");
  }
  return count;
}

std::string format_token_count(uint64_t count) {
  std::string digits = concat(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

}  // namespace redoubt::policy
