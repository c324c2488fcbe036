#include "store/placeholders.h"

#include "base/json.h"

namespace redoubt::store {

Result<> keep_placeholders(const StoredSandbox& sandbox, secrets::Vault& vault) {
  constexpr const char* kName = "placeholders.v1";
  if (vault.secrets().empty()) return {};
  const std::string before = sandbox.directory().read(kName).value_or("");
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
  return json.str() == before ? Result<>() : sandbox.directory().replace(kName, json.str());
}

}  // namespace redoubt::store
