#include "approvals/question.h"

#include "base/clock.h"
#include "base/unicode.h"

namespace redoubt::approvals {

JsonObject OpenQuestion::json() const {
  Strings scopes;
  for (const policy::Scope scope :
       {policy::Scope::kOnce, policy::Scope::kRun, policy::Scope::kAlways}) {
    if (scope <= widest) scopes.emplace_back(policy::scope_name(scope));
  }
  JsonObject object;
  object.text("id", id).text("sandbox", sandbox).text("summary", summary).text("kind", kind);
  object.texts("reasons", reasons).texts("credentials", credentials);
  object.text("preview", preview).text("preview_title", preview_title).raw("request", request);
  object.texts("scopes", scopes).text("grant", grant).text("saves", saves);
  object.text("read_only_grant", read_only_grant).text("read_only_saves", read_only_saves);
  object.text("saved_for", saved_for);
  if (!sandbox_id.empty())
    object.text("sandbox_id", sandbox_id).text("sandbox_about", sandbox_about);
  object.number("waiting", static_cast<int64_t>(waiting));
  return object.text("expires", format_time(expires_ns));
}

Strings OpenQuestion::facts() const {
  Strings lines = {"with: " + (credentials.empty() ? "none of your credentials"
                                                   : "your " + join(credentials, ", "))};
  for (const std::string& reason : reasons) lines.push_back("why:  " + reason);
  return lines;
}

std::string preview_text(std::string_view bytes) {
  constexpr size_t kShownOfBinary = 256;
  size_t odd = 0;
  for (std::string_view rest = bytes; !rest.empty();) {
    const CodePoint point = next_code_point(rest);
    if (!point.valid || point.value == 0) ++odd;
    rest.remove_prefix(point.length);
  }
  if (odd <= bytes.size() / 4 || bytes.size() <= kShownOfBinary) return std::string(bytes);
  return concat(bytes.substr(0, kShownOfBinary), "\n(and more that is not text)");
}

}  // namespace redoubt::approvals
