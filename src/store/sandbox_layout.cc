#include "store/sandbox_layout.h"

#include "base/json.h"

namespace redoubt::store {
namespace {

Strings as_list(const std::set<std::string>& set) {
  return {set.begin(), set.end()};
}

std::set<std::string> as_set(const JsonValue& json) {
  const Strings list = json.texts();
  return {list.begin(), list.end()};
}

std::string tree_json(const SandboxLayout::Tree& tree) {
  return JsonObject().text("target", tree.target).flag("shows_image", tree.shows_image).str();
}

SandboxLayout::Tree tree_from(const JsonValue& json) {
  return {json["target"].text(), json["shows_image"].flag()};
}

}  // namespace

Result<SandboxLayout> SandboxLayout::load(const Directory& sandbox) {
  const JsonValue json = JsonValue::parse(TRY(sandbox.read(kName))).value_or(JsonValue());
  if (!json["generated"].is_object()) return fail(sandbox.path_of(kName) + " is damaged");
  SandboxLayout layout{.home = tree_from(json["home"]),
                       .scratch = tree_from(json["scratch"]),
                       .mount_points = as_set(json["mount_points"]),
                       .settings = as_set(json["settings"]),
                       .has_mounts = !json["only_settings"].flag()};
  for (const JsonValue& file : json["generated"].items())
    layout.generated[file.key()] = {as_set(file["digests"]), as_set(file["lines"])};
  return layout;
}

Result<> SandboxLayout::save(const Directory& sandbox) const {
  JsonObject files;
  for (const auto& [path, file] : generated) {
    files.raw(path, JsonObject()
                        .texts("digests", as_list(file.digests))
                        .texts("lines", as_list(file.lines))
                        .str());
  }
  JsonObject json;
  json.raw("home", tree_json(home))
      .raw("scratch", tree_json(scratch))
      .raw("generated", files.str());
  json.texts("mount_points", as_list(mount_points)).texts("settings", as_list(settings));
  if (!has_mounts) json.flag("only_settings", true);
  return sandbox.read(kName) == json.str() ? Result<>() : sandbox.replace(kName, json.str());
}

}  // namespace redoubt::store
