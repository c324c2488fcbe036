#include "journal/head.h"

#include <unistd.h>

#include <array>

namespace redoubt::journal {
namespace {

constexpr int kHeadVersion = 1;

}  // namespace

std::string head_path(std::string_view id) {
  return concat("heads/", id, ".json");
}

Result<std::optional<ChainHead>> read_head(int file, std::string_view id, const SigningKey& key) {
  std::array<char, 1024> bytes{};
  const ssize_t size = pread(file, bytes.data(), bytes.size(), 0);
  TRY(check(size, "cannot read its head"));
  if (size == 0) return std::nullopt;
  const std::string_view line = trim({bytes.data(), static_cast<size_t>(size)});
  if (!seal_verifies(line, id, key))
    return Failure(Error{.message = "its head was changed, or sealed with another key",
                         .kind = ErrorKind::kMalformed});
  const JsonValue fields = TRY(JsonValue::parse(line));
  TRY(check_format_version(fields["version"].number(), kHeadVersion, "its head"));
  return ChainHead{.seq = fields["records"].number() + 1, .prev = fields["last"].text()};
}

Result<> write_head(int file, const ChainHead& head, std::string_view id, const SigningKey& key) {
  // No record begins with "version", so a head's seal cannot be reused for a record, nor the
  // reverse.
  const std::string fields = concat(R"({"version":)", kHeadVersion, R"(,"records":)", head.seq - 1,
                                    R"(,"last":")", head.prev, R"("})");
  const std::string line = sealed(fields, id, key) + "\n";
  const ssize_t written = pwrite(file, line.data(), line.size(), 0);
  TRY(check(written, "cannot write its head"));
  if (static_cast<size_t>(written) < line.size())
    return fail_with_errno(ENOSPC, "cannot write its head");
  return {};
}

}  // namespace redoubt::journal
