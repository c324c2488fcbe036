#include "secrets/aws_keys.h"

#include <algorithm>
#include <array>

#include "net/key_shapes.h"

namespace redoubt::secrets {
namespace {

using Spellings = std::array<std::string_view, 3>;

// In the environment, in ~/.aws/credentials, and from a credential process.
constexpr Spellings kSigningKey = {net::kAwsSigningKeyName, "aws_secret_access_key",
                                   "SecretAccessKey"};
constexpr Spellings kKeyId = {net::kAwsKeyIdName, "aws_access_key_id", "AccessKeyId"};
constexpr Spellings kSessionToken = {net::kAwsSessionTokenName, "aws_session_token",
                                     "SessionToken"};

std::optional<policy::SecretGrant> companion_of(policy::SecretGrant key, const Spellings& wanted) {
  const bool by_variable =
      key.source.field.empty() && key.source.kind == policy::SecretSource::Kind::kVariable;
  std::string& name = by_variable ? key.source.words[0] : key.source.field;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!name.ends_with(kSigningKey.at(i))) continue;
    name = concat(name.substr(0, name.size() - kSigningKey.at(i).size()), wanted.at(i));
    key.variable = wanted[0];
    key.is_optional = key.is_optional || &wanted == &kSessionToken;
    key.one_of.clear();
    return key;
  }
  return std::nullopt;
}

}  // namespace

Result<std::vector<policy::SecretGrant>> with_aws_companions(
    std::vector<policy::SecretGrant> grants) {
  const auto find = [&](std::string_view name) {
    return std::ranges::find(grants, name, &policy::SecretGrant::variable);
  };
  if (find(net::kAwsSigningKeyName) == grants.end()) return grants;
  const policy::SecretGrant key = *find(net::kAwsSigningKeyName);
  for (const Spellings* wanted : {&kKeyId, &kSessionToken}) {
    if (find(wanted->front()) != grants.end()) continue;
    if (auto companion = companion_of(key, *wanted)) grants.push_back(std::move(*companion));
  }
  if (find(net::kAwsKeyIdName) != grants.end()) return grants;
  return fail(concat(key.origin, ": cannot tell where this AWS key's id is"),
              concat("add a secret for ", net::kAwsKeyIdName, " with the same hosts"));
}

}  // namespace redoubt::secrets
