#include <map>

#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

namespace redoubt::scan {
namespace {

// The members of a top-level section, which each service looks up.
using Index = std::map<std::string_view, const JsonValue*>;

Index index_of(const JsonValue& section) {
  Index index;
  for (const JsonValue& member : section.items()) index[member.key()] = &member;
  return index;
}

class ComposeReader {
 public:
  explicit ComposeReader(const JsonValue& root)
      : volumes_(index_of(root["volumes"])),
        networks_(index_of(root["networks"])),
        secrets_(index_of(root["secrets"])) {}

  void read(const JsonValue& service, Container& container) const {
    apply_members(service,
                  {{"image", "image"},
                   {"privileged", "privileged"},
                   {"cap_add", "cap-add"},
                   {"pid", "pid"},
                   {"ipc", "ipc"},
                   {"uts", "uts"},
                   {"userns_mode", "userns"},
                   {"cgroup", "cgroupns"},
                   {"security_opt", "security-opt"},
                   {"devices", "device"},
                   {"device_cgroup_rules", "device"},
                   {"user", "user"},
                   {"volumes", "volume"},
                   {"environment", "env"},
                   {"env_file", "env-file"},
                   {"ports", "publish"},
                   {"extra_hosts", "add-host"},
                   {"use_api_socket", "use-api-socket"}},
                  container);
    // With `build`, `image` only names the result, and nothing is pulled by that name.
    if (service["build"].exists()) container.images.clear();
    read_networks(service, container);
    read_long_syntax(service, container);
    read_volumes(service, container);

    Container build;
    apply_members(service["build"], {{"args", "env"}}, build);
    for (Variable& argument : build.variables) container.variables.push_back(std::move(argument));

    Words arguments = arguments_of(service["entrypoint"]);
    if (service["entrypoint"].is_array() && service["command"].is_array()) {
      append(arguments, words_of(service["command"]));
    } else {
      container.commands.push_back(arguments_of(service["command"]));
    }
    container.commands.push_back(std::move(arguments));
  }

 private:
  static const JsonValue& find(const Index& index, std::string_view name) {
    const auto found = index.find(name);
    static const JsonValue absent;
    return found == index.end() ? absent : *found->second;
  }

  void read_networks(const JsonValue& service, Container& container) const {
    using enum Container::Network;
    Strings names;
    for (const JsonValue& entry : service["networks"].items())
      names.push_back(service["networks"].is_object() ? entry.key() : entry.scalar());
    if (names.empty()) names = {"default"};
    container.network = service["extends"].exists() ? kUnknown : kClosed;
    for (const std::string& name : names) {
      const JsonValue& network = find(networks_, name);
      const bool is_external =
          network["external"].exists() && network["external"].scalar() != "false";
      if (is_external && (name == "host" || network["name"].scalar() == "host"))
        apply_option("network", {"host", service["networks"].line()}, container);
      if (is_true(network["internal"].scalar()) || container.network == kOpen) continue;
      container.network = is_external || service["extends"].exists() ? kUnknown : kOpen;
    }
    apply_members(service, {{"network_mode", "network"}, {"net", "network"}}, container);
  }

  static void read_long_syntax(const JsonValue& service, Container& container) {
    for (const JsonValue& port : service["ports"].items()) {
      if (!port["target"].exists()) continue;
      container.ports.push_back({concat(port["host_ip"].scalar(), ":", port["published"].scalar(),
                                        ":", port["target"].scalar()),
                                 port.line()});
    }
    for (const JsonValue& file : service["env_file"].items())
      apply_members(file, {{"path", "env-file"}}, container);
    for (const JsonValue& device : service["devices"].items())
      apply_members(device, {{"source", "device"}}, container);
  }

  void read_volumes(const JsonValue& service, Container& container) const {
    for (const JsonValue& volume : service["volumes"].items()) {
      if (!volume["source"].exists()) continue;
      container.mounts.push_back({volume["source"].scalar(), volume["target"].scalar(),
                                  volume["source"].line(), is_true(volume["read_only"].scalar()),
                                  volume["bind"]["propagation"].scalar().ends_with("shared")});
    }
    // A named volume can be a directory of the host's.
    for (Mount& mount : container.mounts) {
      const JsonValue& options = find(volumes_, mount.source)["driver_opts"];
      if (has_text(options["o"].scalar(), "bind"))
        mount.source = options["device"].scalar().substr(0, kKiB);
    }
    // A secret that was made for the service is as it should be. The user's own keys are not.
    for (const JsonValue& secret : service["secrets"].items()) {
      const JsonValue& file = find(secrets_, secret["source"].exists() ? secret["source"].scalar()
                                                                       : secret.scalar())["file"];
      if (file.scalar().starts_with('~') || file.scalar().starts_with("${HOME}"))
        container.mounts.push_back({file.scalar().substr(0, kKiB), "", file.line(), true});
    }
  }

  Index volumes_;
  Index networks_;
  Index secrets_;
};

bool is_service(const JsonValue& node) {
  return node["image"].is_scalar() || node["build"].exists() || node["extends"].exists() ||
         node["privileged"].exists() || node["volumes"].exists() || node["network_mode"].exists() ||
         node["cap_add"].exists();
}

}  // namespace

bool read_compose(const JsonValue& root, bool is_named_so, Reading& reading) {
  // The first version of the format had its services at the top.
  const bool is_old = is_named_so && !root["services"].exists();
  const JsonValue& written = is_old ? root : root["services"];
  if (is_named_so && (written.is_array() || written.is_scalar())) {
    reading.fault = {written.line(), "this is not a map of services",
                     "write services: and, indented below it, NAME: for each"};
  }
  bool found = is_named_so && root["services"].exists();
  for (const JsonValue& service : written.items()) found = found || is_service(service);
  if (!written.is_object() || !found) return false;

  const JsonValue whole = expanded(root, reading.variables);
  const ComposeReader reader(whole);
  for (const JsonValue& service : (is_old ? whole : whole["services"]).items())
    reader.read(service, reading.add("service", service.key(), service.line()));
  return true;
}

}  // namespace redoubt::scan
