#include "secrets/vault.h"

#include <sys/resource.h>

#include <algorithm>

#include "base/clock.h"
#include "base/file.h"
#include "net/key_shapes.h"
#include "secrets/aws_keys.h"
#include "secrets/fields.h"
#include "secrets/placeholder.h"

namespace redoubt::secrets {
namespace {

constexpr size_t kMinSecretSize = 4;
constexpr size_t kMaxSecretSize = 16 * kKiB;
constexpr size_t kMaxValuesKept = 8;
constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kRenewEarlyNs = 60'000 * kMillisecond;
constexpr int64_t kRetryNs = 5000 * kMillisecond;

Result<> check_value(std::string_view value) {
  if (value.size() < kMinSecretSize || value.size() > kMaxSecretSize) {
    return fail(concat("its value must be from ", kMinSecretSize, " to ", kMaxSecretSize, " bytes"),
                "check that its source holds the whole key, and only that");
  }
  if (std::ranges::any_of(value, [](char byte) { return byte < ' ' || byte > '~'; })) {
    return fail("its value has several lines, or characters that an HTTP header cannot carry",
                "check that its source holds only the key, or name its field = \"...\"");
  }
  return {};
}

Result<std::string> value_in(const policy::SecretSource& source, const SourceText& found) {
  if (source.finder) return (*source.finder)();
  return source.field.empty() ? found.text : read_field(found.text, source.field);
}

// False where the source does not have it.
Result<bool> take_reading(Secret& secret, const SourceText& found) {
  const policy::SecretSource& source = secret.grant.source;
  const std::string value(trim(TRY(value_in(source, found))));
  if (value.empty()) return false;
  TRY(check_value(value));
  const std::string expiry =
      source.expires.empty() ? "" : TRY(read_field(found.text, source.expires));
  secret.expires_ns = parse_expiry(expiry);
  if (!expiry.empty() && !secret.expires_ns) {
    return fail(concat("its field '", source.expires, "' is not a time"),
                "name one with seconds since 1970, or a time such as 2030-01-31T12:00:00Z");
  }
  std::erase(secret.values, value);
  secret.values.insert(secret.values.begin(), value);
  secret.values.resize(std::min(secret.values.size(), kMaxValuesKept));
  return true;
}

Failure missing(const policy::SecretGrant& grant, const std::vector<policy::SecretGrant>& grants) {
  Strings sources;
  for (const policy::SecretGrant& other : grants) {
    const bool is_named = other.source.kind != policy::SecretSource::Kind::kFile ||
                          other.source.words[0].starts_with('/');
    if (&other == &grant || (is_named && !grant.one_of.empty() && other.one_of == grant.one_of))
      sources.push_back(source_name(other.source));
  }
  const std::string usual =
      grant.source.kind == policy::SecretSource::Kind::kVariable
          ? concat("export ", grant.source.words[0], "=... before you run redoubt")
          : "put the key there, or name another source";
  return fail(
      concat(grant.origin,
             sources.size() > 1 ? ": found no key or login: " : ": the secret has no value: ",
             join(sources, ", "), sources.size() > 1 ? " are all" : " is", " missing or empty"),
      grant.remedy.empty() ? usual : grant.remedy);
}

// An RLIMIT_CORE of 1 is the only value that also stops a dump that core_pattern pipes to a
// program.
void forbid_core_dumps() {
  rlimit limit{};
  getrlimit(RLIMIT_CORE, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, 1);
  setrlimit(RLIMIT_CORE, &limit);
}

}  // namespace

bool can_be_secret(std::string_view value) {
  return check_value(value).has_value();
}

bool Secret::is_stale(int64_t now_ns) const {
  const policy::SecretSource& source = grant.source;
  if (source.kind == policy::SecretSource::Kind::kFile)
    return source.words[0].starts_with('/') && source_stamp(source.words[0]) != stamp;
  if (source.kind == policy::SecretSource::Kind::kVariable) return false;
  const bool is_doubted =
      is_rejected || problem || (expires_ns && now_ns > *expires_ns - kRenewEarlyNs);
  return (is_doubted && now_ns >= retry_ns) ||
         (source.refresh_ms &&
          static_cast<uint64_t>((now_ns - read_ns) / kMillisecond) >= *source.refresh_ms);
}

uint64_t Secret::sure_for_ms(int64_t now_ns) const {
  const policy::SecretSource& source = grant.source;
  const bool is_variable = source.kind == policy::SecretSource::Kind::kVariable;
  // A file can change at any time.
  if (problem || source.kind == policy::SecretSource::Kind::kFile || (is_rejected && !is_variable))
    return 0;
  uint64_t left_ms = UINT64_MAX;
  if (expires_ns)
    left_ms = std::max<int64_t>(*expires_ns - kRenewEarlyNs - now_ns, 0) / kMillisecond;
  if (!source.refresh_ms) return left_ms;
  const auto age_ms = static_cast<uint64_t>((now_ns - read_ns) / kMillisecond);
  return std::min(left_ms, *source.refresh_ms - std::min(age_ms, *source.refresh_ms));
}

Result<> Secret::check_usable(int64_t now_ns) const {
  const std::string place = "the secret " + grant.variable;
  if (problem) return located(Result<>(Failure(*problem)), place);
  if (!expires_ns || now_ns < *expires_ns) return {};
  return fail(
      concat(place, " has expired, in ", source_name(grant.source)),
      grant.remedy.empty() ? "renew it there; a running sandbox takes the new one" : grant.remedy);
}

bool Vault::satisfies(const policy::SecretGrant& grant) const {
  return std::ranges::any_of(secrets_, [&](const Secret& found) {
    return found.grant.variable == grant.variable ||
           (!grant.one_of.empty() && found.grant.one_of == grant.one_of);
  });
}

Result<Vault> Vault::open(const std::vector<policy::SecretGrant>& grants, const Environment& host,
                          const std::string& workspace) {
  Vault vault;
  if (grants.empty()) return vault;
  forbid_core_dumps();
  vault.reader_ = SourceReader(host, workspace);
  const std::vector<policy::SecretGrant> all = TRY(with_aws_companions(grants));
  // Each source is read once, so that fields which belong together come from one reading.
  std::map<std::pair<policy::SecretSource::Kind, Strings>, SourceText> texts;
  for (const policy::SecretGrant& grant : all) {
    if (vault.satisfies(grant)) continue;
    const std::string place =
        concat("the secret ", grant.variable, " in ", source_name(grant.source));
    const auto [text, is_new] = texts.try_emplace({grant.source.kind, grant.source.words});
    if (is_new)
      text->second =
          TRY(located(vault.reader_.read(grant.source, SourceReader::When::kAtStart), place));
    Secret secret{.grant = grant, .stamp = text->second.stamp, .read_ns = wall_clock_ns()};
    if (!TRY(located(take_reading(secret, text->second), place))) continue;
    TRY(secret.check_usable(secret.read_ns));
    secret.placeholder = make_placeholder(secret.values[0]);
    vault.secrets_.push_back(std::move(secret));
  }
  for (const policy::SecretGrant& grant : all) {
    if (!grant.is_optional && !vault.satisfies(grant)) return missing(grant, all);
  }
  return vault;
}

void Vault::renew(const policy::SecretSource& source, const Result<SourceText>& found) {
  for (Secret& secret : secrets_) {
    if (!secret.grant.source.has_place_of(source)) continue;
    secret.read_ns = wall_clock_ns();
    secret.retry_ns = secret.read_ns + kRetryNs;
    secret.is_rejected = false;
    secret.stamp = found ? found->stamp : "unread";
    const Result<bool> taken = found ? take_reading(secret, *found) : Failure(found.error());
    secret.problem.reset();
    if (!taken) secret.problem = taken.error();
    if (taken && !*taken)
      secret.problem =
          Error{source_name(secret.grant.source) + " no longer has it", secret.grant.remedy};
  }
}

void Vault::reuse_placeholder(const std::string& variable, const std::string& earlier) {
  for (Secret& secret : secrets_) {
    if (secret.grant.variable == variable && check_value(earlier) &&
        net::known_key_prefix(earlier) == net::known_key_prefix(secret.placeholder))
      secret.placeholder = earlier;
  }
}

void Vault::note_rejected(const Strings& names) {
  for (Secret& secret : secrets_)
    secret.is_rejected = secret.is_rejected || contains(names, secret.grant.variable);
}

std::string Vault::with_placeholders(std::string text) const {
  // A shorter value may well be an ordinary word.
  constexpr size_t kMinSwappedSize = 8;
  for (const Secret& secret : secrets_) {
    if (secret.values[0].size() >= kMinSwappedSize)
      text = replace_all(std::move(text), secret.values[0], secret.placeholder);
  }
  return text;
}

std::string Vault::redact(std::string text) const {
  for (const Secret& secret : secrets_) {
    for (const std::string& value : secret.values)
      text = replace_all(std::move(text), value, concat("[", secret.grant.variable, "]"));
  }
  return text;
}

}  // namespace redoubt::secrets
