#include <set>

#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

// What `docker inspect` and `podman inspect` print, of containers and of images.
namespace redoubt::scan {
namespace {

// One mount is listed in up to three places.
void read_mounts(const JsonValue& object, Container& container) {
  std::set<std::string> targets;
  for (const Mount& mount : container.mounts) targets.insert(mount.target);
  for (const JsonValue* list : {&object["HostConfig"]["Mounts"], &object["Mounts"]}) {
    for (const JsonValue& mount : list->items()) {
      const std::string& target =
          (mount["Target"].exists() ? mount["Target"] : mount["Destination"]).scalar();
      if (!mount["Source"].exists() || mount["Type"].scalar() == "volume" ||
          !targets.insert(target).second)
        continue;
      container.mounts.push_back(
          {mount["Source"].scalar(), target, mount["Source"].line(),
           is_true(mount["ReadOnly"].scalar()) || mount["RW"].scalar() == "false",
           mount["Propagation"].scalar().ends_with("shared")});
    }
  }
}

bool read_object(const JsonValue& object, Reading& reading) {
  const JsonValue& host = object["HostConfig"];
  const JsonValue& config = object["Config"];
  if (!host.exists() && !(config.exists() && object["RepoTags"].exists())) return false;
  std::string name = object["Name"].scalar();
  if (name.starts_with('/')) name.erase(0, 1);
  Container& container = reading.add(host.exists() ? "container" : "image", name, object.line());
  apply_members(host,
                {{"Privileged", "privileged"},
                 {"CapAdd", "cap-add"},
                 {"PidMode", "pid"},
                 {"IpcMode", "ipc"},
                 {"UTSMode", "uts"},
                 {"UsernsMode", "userns"},
                 {"NetworkMode", "network"},
                 {"SecurityOpt", "security-opt"},
                 {"Binds", "volume"},
                 {"DeviceCgroupRules", "device"},
                 {"ExtraHosts", "add-host"}},
                container);
  apply_members(config, {{"Env", "env"}, {"Image", "image"}}, container);
  // The image's USER is already applied in this output, so an empty user means root.
  if (const JsonValue& user = config["User"]; user.exists())
    container.users = {{user.scalar().empty() ? "root" : user.scalar(), user.line()}};
  for (const JsonValue& device : host["Devices"].items())
    apply_members(device, {{"PathOnHost", "device"}}, container);
  for (const JsonValue& port : host["PortBindings"].items()) {
    for (const JsonValue& binding : port.items()) {
      container.ports.push_back(
          {concat(binding["HostIp"].scalar(), ":", binding["HostPort"].scalar(), ":",
                  port.key().substr(0, 16)),
           port.line()});
    }
  }
  read_mounts(object, container);
  container.commands.push_back(words_of(config["Entrypoint"]));
  append(container.commands.back(), words_of(config["Cmd"]));
  return true;
}

}  // namespace

bool read_inspection(const JsonValue& root, Reading& reading) {
  if (!root.is_array()) return read_object(root, reading);
  bool found = false;
  for (const JsonValue& object : root.items()) found = read_object(object, reading) || found;
  return found;
}

}  // namespace redoubt::scan
