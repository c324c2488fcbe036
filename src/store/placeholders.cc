#include "store/placeholders.h"

#include "base/json.h"

namespace redoubt::store {
namespace {

constexpr const char* kPlaceholdersName = "placeholders.v1";

}  // namespace

Result<> keep_placeholders(const StoredSandbox& sandbox, secrets::Vault& vault) {
  if (vault.secrets().empty()) return {};
  const std::string before = sandbox.directory().read(kPlaceholdersName).value_or("");
  const JsonValue stored = JsonValue::parse(before).value_or(JsonValue());
  std::map<std::string, std::string> placeholders;
  for (const JsonValue& entry : stored.items()) {
    placeholders[entry.key()] = entry.text();
    vault.reuse_placeholder(entry.key(), entry.text());
  }
  for (const secrets::Secret& secret : vault.secrets())
    placeholders[secret.grant.variable] = secret.placeholder;
  JsonObject json;
  for (const auto& [name, placeholder] : placeholders) json.text(name, placeholder);
  return json.str() == before ? Result<>()
                              : sandbox.directory().replace(kPlaceholdersName, json.str());
}

Result<Strings> placeholders_of(const StoredSandbox& sandbox) {
  const Directory& own = sandbox.directory();
  if (!own.has(kPlaceholdersName)) return Strings();
  const JsonValue stored = TRY(located(own.read(kPlaceholdersName).and_then(JsonValue::parse),
                                       own.path_of(kPlaceholdersName)));
  Strings placeholders;
  for (const JsonValue& entry : stored.items()) placeholders.push_back(entry.text());
  return placeholders;
}

}  // namespace redoubt::store
