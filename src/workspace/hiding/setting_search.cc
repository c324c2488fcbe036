#include "workspace/hiding/setting_search.h"

#include <algorithm>

#include "workspace/hiding/assignments.h"
#include "workspace/hiding/secret_words.h"

namespace redoubt::workspace {
namespace {

// Whether a name and a value are enough to call their file a credential.
bool proves_a_secret(FileRole role, SecretName name, SecretValue value) {
  using enum SecretValue;
  switch (role) {
    case FileRole::kSecrets:
      return value >= (name >= SecretName::kToken ? kWord : kPasswordLike) ||
             name == SecretName::kPassword;
    case FileRole::kSettings:
      if (name == SecretName::kPassword) return value >= kWord;
      return value >= (name == SecretName::kToken ? kPasswordLike : kRandom);
    case FileRole::kData:
      if (name == SecretName::kPassword) return value >= kPasswordLike;
      return name == SecretName::kToken && value == kRandom;
    default:
      return false;
  }
}

// A label or another setting's name: "password = DB_PASSWORD", "password: Password".
bool only_names_a_secret(std::string_view value, SecretValue kind) {
  return kind <= SecretValue::kWord && classify_name(value) >= SecretName::kKey;
}

void judge_value(const AssignedValue& assigned, SecretName name, FileRole role,
                 SecretSpans& found) {
  std::string_view text = assigned.text;
  for (const std::string_view scheme : {"Bearer ", "Basic ", "Token ", "token "}) {
    if (text.starts_with(scheme)) text.remove_prefix(scheme.size());
  }
  const std::string_view judged = trim(cut(text, '\n').before);
  const SecretValue value = classify_value(judged);
  if (value == SecretValue::kNone) return;
  const bool is_number = assigned.is_bare && parse_unsigned(text);
  const bool is_certain = proves_a_secret(role, name, value) &&
                          !only_names_a_secret(judged, value) && (!is_number || text.size() >= 6);
  if (is_certain || name >= SecretName::kToken || value == SecretValue::kRandom) {
    // A number stays one, so that JSON and TOML still parse.
    found.push_back(
        {.text = text, .replacement = is_number ? "0" : kHiddenValue, .is_certain = is_certain});
  }
}

// In a Kubernetes Secret, every value under `data` or `stringData` is one.
void find_kubernetes_secrets(std::string_view text, SecretSpans& found) {
  while (!text.empty()) {
    const std::string_view document = text.substr(0, text.find("\n---", 1));
    text.remove_prefix(document.size());
    if (!has_text(document, "kind: Secret\n") && !has_text(document, "kind: Secret\r")) continue;
    for (const std::string_view section : {"\ndata:", "\nstringData:"}) {
      const size_t at = document.find(section);
      if (at == std::string_view::npos) continue;
      const std::string_view block = indented_block(document, at + 1);
      const std::string_view replacement = section[1] == 'd' ? kHiddenValueInBase64 : kHiddenValue;
      for (const std::string_view name : names_in(block)) {
        for (const AssignedValue& value : values_assigned_to(name, document, {})) {
          if (classify_value(value.text) != SecretValue::kNone)
            found.push_back({.text = value.text, .replacement = replacement});
        }
      }
    }
  }
}

}  // namespace

SecretSpans find_secret_settings(std::string_view text, const FileTraits& traits) {
  SecretSpans found;
  // SOPS has encrypted the values.
  if (has_text(text, "ENC[AES256_GCM,")) return found;
  if (traits.role >= FileRole::kData) find_kubernetes_secrets(text, found);
  const bool has_web_key = has_text(text, R"("kty")");
  for (const std::string_view name : names_in(text)) {
    // The private parts of a JSON Web Key.
    const bool is_key_part = has_web_key && is_listed("d p q dp dq qi k", name);
    if (traits.role != FileRole::kSecrets && !is_key_part && !may_name_a_secret(name)) continue;
    const SecretName kind = is_key_part ? SecretName::kToken : classify_name(name);
    if (kind < (traits.role == FileRole::kSecrets ? SecretName::kOther : SecretName::kKey))
      continue;
    for (const AssignedValue& value : values_assigned_to(name, text, traits))
      judge_value(value, kind, traits.role, found);
  }
  return found;
}

}  // namespace redoubt::workspace
