#include "dockerfile/file_mode.h"

#include "base/text.h"

namespace redoubt::dockerfile {
namespace {

constexpr mode_t kAllBits = 07777;

// The bits that the letters at the start of `rest` stand for.
mode_t take_bits(std::string_view& rest, std::string_view letters,
                 const std::vector<mode_t>& bits) {
  mode_t taken = 0;
  for (; !rest.empty() && contains(letters, rest[0]); rest.remove_prefix(1))
    taken |= bits[letters.find(rest[0])];
  return taken;
}

}  // namespace

std::optional<mode_t> changed_mode(std::string_view change, mode_t mode, bool is_directory) {
  if (const auto octal = parse_unsigned(change, 8))
    return *octal <= kAllBits ? std::optional(static_cast<mode_t>(*octal)) : std::nullopt;
  const Strings clauses = split(change, ',');
  if (clauses.empty()) return std::nullopt;
  for (std::string_view rest : clauses) {
    mode_t whose = take_bits(rest, "ugoa", {04700, 02070, 01007, kAllBits});
    if (whose == 0) whose = kAllBits;
    do {
      if (rest.find_first_of("+-=") != 0) return std::nullopt;
      const char operation = rest[0];
      rest.remove_prefix(1);
      const mode_t searchable = is_directory || (mode & 0111) != 0 ? 0111 : 0;
      const mode_t bits =
          whose & take_bits(rest, "rwxXstugo",
                            {0444, 0222, 0111, searchable, 06000, 01000, (mode >> 6 & 7) * 0111,
                             (mode >> 3 & 7) * 0111, (mode & 7) * 0111});
      if (operation == '=') mode &= ~whose;
      mode = operation == '-' ? mode & ~bits : mode | bits;
    } while (!rest.empty());
  }
  return mode;
}

}  // namespace redoubt::dockerfile
