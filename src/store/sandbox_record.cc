#include "store/sandbox_record.h"

#include <algorithm>

#include "base/json.h"
#include "base/path.h"

namespace redoubt::store {
namespace {

// Version 1 has the same keys. Its reader would take a layer over a mirror for an empty one.
constexpr int kSandboxVersion = 2;
constexpr size_t kMaxNameLength = 63;

}  // namespace

bool SandboxRecord::belongs_to(const std::string& directory) const {
  return directory == started_in || (!project.empty() && is_within(directory, project));
}

std::string SandboxRecord::to_json() const {
  JsonObject json;
  json.number("version", kSandboxVersion).text("id", id).text("name", name);
  json.text("project", project)
      .text("project_identity", project_identity)
      .text("git_directory", git_directory);
  if (!image.empty()) json.text("image", image).text("image_digest", image_digest);
  if (is_root) {
    json.flag("root", true).text("user", user).text("root_home", root_home);
    json.number("own_uid", own_uid).number("own_gid", own_gid);
  }
  json.text("started_in", started_in).number("started_ns", started_ns).texts("command", command);
  json.texts("hide", hide).texts("show", show).texts("policy_files", policy_files);
  if (!owner.empty()) json.text("owner", owner);
  if (!label.empty()) json.text("label", label);
  if (!terms.empty()) json.text("terms", terms);
  if (discard_at_exit) json.flag("discard_at_exit", true);
  if (is_fresh) json.flag("fresh", true);
  return json.flag("finished", finished).str() + "\n";
}

Result<SandboxRecord> SandboxRecord::from_json(std::string_view text, const std::string& path) {
  const JsonValue json = TRY(located(JsonValue::parse(text), path));
  TRY(check_format_version(json["version"].number(), kSandboxVersion, path));
  return SandboxRecord{.id = json["id"].text(),
                       .name = json["name"].text(),
                       .project = json["project"].text(),
                       .project_identity = json["project_identity"].text(),
                       .git_directory = json["git_directory"].text(),
                       .image = json["image"].text(),
                       .image_digest = json["image_digest"].text(),
                       .is_root = json["root"].flag(),
                       .user = json["user"].text(),
                       .own_uid = static_cast<uint32_t>(json["own_uid"].number()),
                       .own_gid = static_cast<uint32_t>(json["own_gid"].number()),
                       .root_home = json["root_home"].text(),
                       .started_in = json["started_in"].text(),
                       .started_ns = json["started_ns"].number(),
                       .command = json["command"].texts(),
                       .hide = json["hide"].texts(),
                       .show = json["show"].texts(),
                       .policy_files = json["policy_files"].texts(),
                       .finished = json["finished"].flag(),
                       .discard_at_exit = json["discard_at_exit"].flag(),
                       // An earlier release did not mark the sandboxes of the API.
                       .is_fresh = json["fresh"].flag() || !json["owner"].text().empty(),
                       .owner = json["owner"].text(),
                       .label = json["label"].text(),
                       .terms = json["terms"].text()};
}

Result<> check_sandbox_name(std::string_view name) {
  const auto is_allowed = [](char byte) {
    return is_alphanumeric(byte) || byte == '-' || byte == '_';
  };
  if (!name.empty() && name.size() <= kMaxNameLength && is_alphanumeric(name[0]) &&
      std::ranges::all_of(name, is_allowed)) {
    return {};
  }
  return fail(concat("'", name, "' cannot be a sandbox's name"),
              concat("use up to ", kMaxNameLength,
                     " letters, digits, '-' and '_', with a letter or digit first"));
}

}  // namespace redoubt::store
