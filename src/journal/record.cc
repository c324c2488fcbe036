#include "journal/record.h"

#include "base/crypto.h"

namespace redoubt::journal {
namespace {

constexpr std::string_view kSealOpening = R"(,"seal":")";
constexpr std::string_view kSealClosing = R"("})";
constexpr size_t kSealSize = kSealOpening.size() + SigningKey::kSealDigits + kSealClosing.size();

// Takes `opening`, and what follows it up to `end`.
std::optional<std::string_view> take_field(std::string_view& line, std::string_view opening,
                                           char end) {
  if (!line.starts_with(opening)) return std::nullopt;
  const Halves halves = cut(line.substr(opening.size()), end);
  line = halves.after;
  return halves.found ? std::optional(halves.before) : std::nullopt;
}

}  // namespace

std::optional<Envelope> envelope_of(std::string_view line) {
  const auto digits = take_field(line, R"({"seq":)", ',');
  const auto time = take_field(line, R"("time":")", '"');
  const auto type = take_field(line, R"(,"type":")", '"');
  const auto prev = take_field(line, R"(,"prev":")", '"');
  const uint64_t seq = parse_unsigned(digits.value_or("")).value_or(0);
  if (seq == 0 || seq > INT64_MAX / 2 || !time || !type || !prev) return std::nullopt;
  return Envelope{static_cast<int64_t>(seq), *time, *type, *prev};
}

std::string journal_path(std::string_view id) {
  return concat("journals/", id, ".jsonl");
}

void ChainHead::advance(std::string_view line) {
  ++seq;
  prev = sha256_hex(line);
}

std::string format_record(const ChainHead& head, std::string_view time, std::string_view type,
                          const JsonObject& fields) {
  constexpr size_t kRoomForEnvelopeAndSeal = 256;
  const std::string object = fields.str();
  const std::string_view members = std::string_view(object).substr(1);
  std::string line;
  line.reserve(members.size() + kRoomForEnvelopeAndSeal);
  // Neither a time nor a hash has anything to escape.
  line.append(R"({"seq":)").append(std::to_string(head.seq)).append(R"(,"time":")").append(time);
  line.append(R"(","type":)").append(json_string(type)).append(R"(,"prev":")").append(head.prev);
  line.append(members == "}" ? "\"" : "\",").append(members);
  return line;
}

std::string format_checkpoint(const ChainHead& head, std::string_view time,
                              std::string_view journal_id, const SigningKey& key) {
  const std::string signature =
      key.sign(concat(journal_id, "\n", format_record(head, time, "checkpoint", {})));
  return format_record(head, time, "checkpoint", JsonObject().text("signature", signature));
}

std::string sealed(std::string object, std::string_view journal_id, const SigningKey& key) {
  object.pop_back();
  const std::string seal = key.seal(journal_id, object);
  object.append(kSealOpening).append(seal).append(kSealClosing);
  return object;
}

bool has_seal(std::string_view line) {
  return line.size() > kSealSize && line.ends_with(kSealClosing) &&
         line.substr(line.size() - kSealSize).starts_with(kSealOpening);
}

bool seal_verifies(std::string_view line, std::string_view journal_id, const SigningKey& key) {
  if (!has_seal(line)) return false;
  const size_t covered = line.size() - kSealSize;
  return line.substr(covered + kSealOpening.size(), SigningKey::kSealDigits) ==
         key.seal(journal_id, line.substr(0, covered));
}

}  // namespace redoubt::journal
