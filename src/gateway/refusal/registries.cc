// Package managers. Cargo's index and downloads and the go command show plain text, and pnpm and
// Maven the status line.
#include <algorithm>

#include "gateway/refusal/dialect.h"

namespace redoubt::gateway::refusal {
namespace {

bool is_denied_python_index(const Refusal& refusal) {
  return refusal.is_denial() && refusal.request.head.method == "GET" &&
         (refusal.header_has("accept", "application/vnd.pypi.simple") ||
          refusal.header("accept") == "text/html");
}

// pip skips an index page that fails without a word, and says that the package has no versions.
// All that it quotes of one is a Content-Type that it does not know, and it skips that page too.
OwnReply as_skipped_pip_page(const Refusal& refusal) {
  const std::string quoted =
      replace_all(replace_all(refusal.ascii_text(), "\\", "\\\\"), "\"", "'");
  return with_status(200,
                     refusal.reply(concat("text/plain; charset=utf-8; refused=\"", quoted, "\""),
                                   refusal.text + "\n"));
}

// RFC 9457. At a 403 from an index, uv drops the body and blames the credentials.
OwnReply as_uv_problem(const Refusal& refusal) {
  OwnReply reply =
      refusal.reply("application/problem+json", JsonObject().text("detail", refusal.text).str());
  return is_denied_python_index(refusal) ? with_status(400, std::move(reply)) : reply;
}

bool is_oci_request(const Refusal& refusal) {
  const std::string_view path = refusal.path();
  const auto is_in_path = [&](std::string_view part) { return has_text(path, part); };
  constexpr std::string_view kParts[] = {"/manifests/", "/blobs/", "/tags/list", "/referrers/"};
  return path == "/v2/" || (path.starts_with("/v2/") && std::ranges::any_of(kParts, is_in_path));
}

OwnReply as_error_list(const Refusal& refusal, const JsonObject& error) {
  return refusal.reply(JsonObject().raw("errors", json_array({error.str()})));
}

}  // namespace

Wording as_package_registry(const Refusal& refusal) {
  const std::string_view agent = refusal.header("user-agent");
  if (agent.starts_with("pip/") && is_denied_python_index(refusal))
    return as_skipped_pip_page(refusal);
  if (agent.starts_with("uv/")) return as_uv_problem(refusal);
  // Yarn, pnpm and Bun name npm too.
  if (agent.starts_with("npm/") || has_text(agent, " npm/") ||
      !refusal.header("npm-command").empty())
    return refusal.reply(JsonObject().text("error", refusal.text));
  if (agent.starts_with("cargo") && has_text(refusal.path(), "/api/v1/") &&
      !refusal.path().ends_with("/download"))
    return as_error_list(refusal, JsonObject().text("detail", refusal.text));
  if (!is_oci_request(refusal)) return std::nullopt;
  return as_error_list(refusal, JsonObject()
                                    .text("code", refusal.is_denial() ? "DENIED" : "UNKNOWN")
                                    .text("message", refusal.text));
}

}  // namespace redoubt::gateway::refusal
