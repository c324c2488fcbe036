#include <algorithm>

#include "base/path.h"
#include "image/reference.h"
#include "image/unpack/manifest.h"

namespace redoubt::image {
namespace {

Strings keys_of(const JsonValue& object) {
  Strings keys;
  for (const JsonValue& member : object.items()) keys.push_back(member.key());
  return keys;
}

std::string settings_json(const ImageConfig& config) {
  JsonObject json;
  for (const auto& [key, text] : {std::pair{"User", &config.user},
                                  {"WorkingDir", &config.working_directory},
                                  {"StopSignal", &config.stop_signal}}) {
    if (!text->empty()) json.text(key, *text);
  }
  for (const auto& [key, list] : {std::pair{"Env", &config.environment},
                                  {"Entrypoint", &config.entry_point},
                                  {"Cmd", &config.command},
                                  {"Shell", &config.shell},
                                  {"OnBuild", &config.on_build}}) {
    if (!list->empty()) json.texts(key, *list);
  }
  for (const auto& [key, set] :
       {std::pair{"ExposedPorts", &config.exposed_ports}, {"Volumes", &config.volumes}}) {
    JsonObject members;
    for (const std::string& name : *set) members.raw(name, "{}");
    if (!set->empty()) json.raw(key, members.str());
  }
  JsonObject labels;
  for (const auto& [name, value] : config.labels) labels.text(name, value);
  if (!config.labels.empty()) json.raw("Labels", labels.str());
  if (!config.health_check.empty()) json.raw("Healthcheck", config.health_check);
  return json.str();
}

std::string history_json(const std::vector<HistoryStep>& history) {
  Strings steps;
  for (const HistoryStep& step : history) {
    JsonObject json;
    if (!step.created.empty()) json.text("created", step.created);
    if (!step.created_by.empty()) json.text("created_by", step.created_by);
    if (step.is_empty) json.flag("empty_layer", true);
    steps.push_back(json.str());
  }
  return json_array(steps);
}

}  // namespace

Result<ImageConfig> ImageConfig::parse(std::string_view document) {
  const JsonValue json = TRY(located(parse_document(document), "its configuration"));
  const JsonValue& settings = json["config"];
  const JsonValue& health = settings["Healthcheck"];
  ImageConfig config{.platform = Platform::from_json(json),
                     .environment = settings["Env"].texts(),
                     .working_directory = settings["WorkingDir"].text(),
                     .layer_digests = json["rootfs"]["diff_ids"].texts(),
                     .user = settings["User"].text(),
                     .entry_point = settings["Entrypoint"].texts(),
                     .command = settings["Cmd"].texts(),
                     .shell = settings["Shell"].texts(),
                     .exposed_ports = keys_of(settings["ExposedPorts"]),
                     .volumes = keys_of(settings["Volumes"]),
                     .stop_signal = settings["StopSignal"].text(),
                     .on_build = settings["OnBuild"].texts(),
                     .health_check = health.is_object() ? health.str() : "",
                     .author = json["author"].text()};
  for (const JsonValue& label : settings["Labels"].items())
    config.labels[label.key()] = label.text();
  for (const JsonValue& step : json["history"].items()) {
    config.history.push_back(
        {step["created"].text(), step["created_by"].text(), step["empty_layer"].flag()});
  }
  return config;
}

Result<ImageConfig> ImageConfig::validated(ImageConfig config) {
  if (config.layer_digests.empty() || !std::ranges::all_of(config.layer_digests, is_digest))
    return fail("its configuration gives no SHA-256 for its layers, so it is no container image");
  if (config.layer_digests.size() > kMaxImageLayers)
    return fail(concat("it has more than ", kMaxImageLayers, " layers"), "flatten it");
  return cleaned(std::move(config));
}

Result<ImageConfig> ImageConfig::cleaned(ImageConfig config) {
  std::erase_if(config.environment, [](const std::string& entry) {
    return !has_text(entry, "=") || entry[0] == '=' || contains(entry, '\0');
  });
  if (contains(config.working_directory, '\0')) return fail("its WorkingDir is not a path");
  if (!config.working_directory.empty())
    config.working_directory = absolute_path("/", config.working_directory);
  return config;
}

std::string ImageConfig::to_json() const {
  JsonObject json;
  if (!history.empty() && !history.back().created.empty())
    json.text("created", history.back().created);
  if (!author.empty()) json.text("author", author);
  json.text("architecture", platform.architecture);
  json.text("os", platform.system.empty() ? "linux" : platform.system);
  if (!platform.variant.empty()) json.text("variant", platform.variant);
  json.raw("config", settings_json(*this));
  json.raw("rootfs", JsonObject().text("type", "layers").texts("diff_ids", layer_digests).str());
  if (!history.empty()) json.raw("history", history_json(history));
  return json.str();
}

}  // namespace redoubt::image
