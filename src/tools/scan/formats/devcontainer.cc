#include "devcontainer/hooks.h"
#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

namespace redoubt::scan {
namespace {

void read_hook(const JsonValue& hook, std::vector<Words>& commands) {
  for (const JsonValue* command : devcontainer::commands_of(hook))
    commands.push_back(arguments_of(*command));
}

// These features change the container's settings by being named.
void read_features(const JsonValue& features, Container& container) {
  for (const JsonValue& feature : features.items()) {
    if (has_any_of(feature.key(), "docker-outside-of-docker docker-from-docker"))
      apply_option("use-api-socket", {"true", feature.line()}, container);
    if (has_text(feature.key(), "docker-in-docker"))
      container.privileged.push_back({"docker-in-docker", feature.line()});
  }
}

}  // namespace

bool read_devcontainer(const JsonValue& written, bool is_named_so, Reading& reading) {
  if (!is_named_so && !written["runArgs"].exists() && !written["remoteUser"].exists() &&
      !written["containerEnv"].exists() && !written["workspaceMount"].exists() &&
      !written["postCreateCommand"].exists() &&
      !(written["image"].exists() && (written["mounts"].exists() || written["features"].exists() ||
                                      written["privileged"].exists())))
    return false;
  const JsonValue root = expanded(written, reading.variables);
  Container& container = reading.add("dev container", root["name"].scalar(), root.line());
  if (!root["dockerComposeFile"].exists()) container.network = Container::Network::kOpen;
  apply_options(words_of(root["runArgs"]), 0, container);
  apply_members(root,
                {{"image", "image"},
                 {"privileged", "privileged"},
                 {"capAdd", "cap-add"},
                 {"securityOpt", "security-opt"},
                 {"workspaceMount", "mount"},
                 {"mounts", "mount"},
                 {"containerEnv", "env"},
                 {"remoteEnv", "env"},
                 {"containerUser", "user"},
                 {"remoteUser", "user"}},
                container);
  apply_members(root["build"], {{"args", "env"}}, container);
  // A bare number is published on loopback.
  for (const Word& port : words_of(root["appPort"])) {
    if (has_text(port.text, ":")) container.ports.push_back(port);
  }
  for (const JsonValue& mount : root["mounts"].items()) {
    if (mount["source"].exists())
      container.mounts.push_back(
          {mount["source"].scalar(), mount["target"].scalar(), mount["source"].line()});
  }
  // Every dev container has its project mounted, whether or not the file says so.
  std::erase_if(container.mounts,
                [](const Mount& mount) { return mount.source == "${localWorkspaceFolder}"; });
  read_features(root["features"], container);
  read_hook(root["initializeCommand"], container.host_commands);
  for (const char* hook : devcontainer::kCreateHooks)
    read_hook(root[hook], container.build_commands);
  for (const char* hook : devcontainer::kStartHooks) read_hook(root[hook], container.commands);
  return true;
}

}  // namespace redoubt::scan
