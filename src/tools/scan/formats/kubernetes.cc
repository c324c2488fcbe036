#include <map>

#include "base/crypto.h"
#include "base/path.h"
#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

namespace redoubt::scan {
namespace {

constexpr std::string_view kContainerLists = "containers initContainers ephemeralContainers";

void read_security_context(const JsonValue& context, Container& container) {
  apply_members(context, {{"privileged", "privileged"}, {"runAsUser", "user"}}, container);
  apply_members(context["windowsOptions"], {{"hostProcess", "privileged"}}, container);
  apply_members(context["capabilities"], {{"add", "cap-add"}}, container);
  const auto option_if = [&](const JsonValue& node, std::string_view value, const char* option) {
    if (equal_ignoring_case(node.scalar(), value))
      container.security_options.push_back({option, node.line()});
  };
  option_if(context["seccompProfile"]["type"], "Unconfined", "seccomp=unconfined");
  option_if(context["appArmorProfile"]["type"], "Unconfined", "apparmor=unconfined");
  option_if(context["seLinuxOptions"]["type"], "spc_t", "label=type:spc_t");
  option_if(context["procMount"], "Unmasked", "systempaths=unconfined");
  if (const JsonValue& escalation = context["allowPrivilegeEscalation"];
      is_true(escalation.scalar()))
    container.security_options.push_back({"no-new-privileges=false", escalation.line()});
}

void read_annotations(const JsonValue& metadata, Container& pod) {
  for (const JsonValue& note : metadata["annotations"].items()) {
    if (note.scalar() != "unconfined" || !has_any_of(note.key(), "apparmor seccomp")) continue;
    pod.security_options.push_back(
        {has_text(note.key(), "apparmor") ? "apparmor=unconfined" : "seccomp=unconfined",
         note.line()});
  }
}

class PodReader {
 public:
  explicit PodReader(const JsonValue& spec) : spec_(spec) {
    for (const JsonValue& volume : spec["volumes"].items()) {
      if (const JsonValue& path = volume["hostPath"]["path"]; path.exists())
        host_paths_[volume["name"].scalar()] = {&path};
    }
  }

  void read(const std::string& kind, const std::string& name, Reading& reading) {
    bool inherits_user = false;
    for (const JsonValue& list : spec_.items()) {
      if (!is_one_of(list.key(), kContainerLists)) continue;
      for (const JsonValue& entry : list.items()) {
        inherits_user = inherits_user || !entry["securityContext"]["runAsUser"].exists();
        read_container(entry, reading.add("container", entry["name"].scalar(), entry.line()));
      }
    }
    Container& pod = reading.add(kind, name, spec_.line());
    read_pod(pod);
    // In a user namespace of its own, its root is nobody on the node.
    if (!inherits_user || spec_["hostUsers"].scalar() == "false") pod.users.clear();
  }

 private:
  struct HostPath {
    const JsonValue* path;
    bool is_mounted = false;
  };

  void read_pod(Container& pod) const {
    read_security_context(spec_["securityContext"], pod);
    for (const auto& [key, name] :
         {OptionKey{"hostNetwork", "net"}, {"hostPID", "pid"}, {"hostIPC", "ipc"}}) {
      if (is_true(spec_[key].scalar()))
        pod.host_namespaces.push_back({std::string(name), spec_[key].line()});
    }
    if (const JsonValue& token = spec_["automountServiceAccountToken"]; is_true(token.scalar()))
      pod.cluster_tokens.push_back(word_of(token));
    for (const JsonValue& alias : spec_["hostAliases"].items())
      pod.addresses.push_back(word_of(alias["ip"]));
    // A patch or an injected sidecar may mount what no container here does.
    for (const auto& [name, volume] : host_paths_) {
      if (!volume.is_mounted)
        pod.mounts.push_back(
            {.source = volume.path->scalar(), .line = volume.path->line(), .is_on_node = true});
    }
  }

  void read_container(const JsonValue& entry, Container& container) {
    apply_members(entry, {{"image", "image"}}, container);
    read_security_context(entry["securityContext"], container);
    for (const JsonValue& variable : entry["env"].items()) {
      if (const JsonValue& value = variable["value"]; value.exists())
        container.variables.push_back({variable["name"].scalar(), value.scalar(), value.line()});
    }
    for (const JsonValue& port : entry["ports"].items()) {
      if (!port["hostPort"].exists() || port["hostPort"].scalar() == "0") continue;
      container.ports.push_back({concat(port["hostIP"].scalar(), ":", port["hostPort"].scalar(),
                                        ":", port["containerPort"].scalar()),
                                 port["hostPort"].line()});
    }
    for (const JsonValue& mount : entry["volumeMounts"].items()) {
      const auto volume = host_paths_.find(mount["name"].scalar());
      if (volume == host_paths_.end()) continue;
      const JsonValue& path = *volume->second.path;
      volume->second.is_mounted = true;
      container.mounts.push_back(
          {join_path(path.scalar().substr(0, kKiB), mount["subPath"].scalar()),
           mount["mountPath"].scalar(), path.line(), is_true(mount["readOnly"].scalar()),
           mount["mountPropagation"].scalar() == "Bidirectional", true});
    }
    container.commands.push_back(words_of(entry["command"]));
    append(container.commands.back(), words_of(entry["args"]));
  }

  const JsonValue& spec_;
  std::map<std::string, HostPath> host_paths_;
};

bool is_pod_spec(const JsonValue& node) {
  for (const JsonValue& member : node.items()) {
    if (member.is_array() && is_one_of(member.key(), kContainerLists)) return true;
  }
  return node["hostNetwork"].is_scalar() || node["hostPID"].is_scalar();
}

void read_stored_values(const JsonValue& object, Container& container) {
  const bool is_secret = container.kind == "Secret";
  for (const JsonValue& entry : object["stringData"].items())
    container.variables.push_back({entry.key(), entry.scalar(), entry.line()});
  for (const JsonValue& entry : object["data"].items()) {
    container.variables.push_back(
        {entry.key(), is_secret ? from_base64(entry.scalar()).value_or("") : entry.scalar(),
         entry.line()});
  }
}

// A pod is found by its shape, wherever it is, so lists and custom workloads need no table of
// kinds.
void walk(const JsonValue& node, std::string kind, std::string name, Reading& reading) {
  if (node["kind"].is_scalar() && (node["metadata"].exists() || node["apiVersion"].exists())) {
    kind =
        is_alphanumeric(node["kind"].scalar()[0]) ? node["kind"].scalar().substr(0, 64) : "object";
    name = node["metadata"]["name"].scalar().substr(0, 256);
    // These have the shape of a pod, and only say what one may be.
    if (kind.ends_with("Policy") || kind.ends_with("Constraints")) return;
    if (is_one_of(kind, "Secret ConfigMap")) {
      Container& stored = reading.add(kind, name, node.line());
      stored.should_have_no_keys = false;
      read_stored_values(node, stored);
    }
    if (const JsonValue& role = node["roleRef"]["name"];
        role.exists() && kind == "ClusterRoleBinding")
      reading.add(kind, name, node.line()).cluster_roles.push_back(word_of(role));
  }
  const JsonValue& spec = node["spec"];
  for (const JsonValue& item : node.items()) {
    if (item.items().empty() || is_one_of(item.key(), "status metadata")) continue;
    if (is_pod_spec(item)) {
      PodReader(item).read(kind, name, reading);
      if (&item == &spec) read_annotations(node["metadata"], reading.containers.back());
    } else {
      walk(item, kind, name, reading);
    }
  }
}

bool is_object(const JsonValue& node) {
  const bool has_kind = node["kind"].is_scalar();
  return has_kind ? node["apiVersion"].exists() || node["spec"].exists()
                  : node["apiVersion"].exists() && node["spec"].exists();
}

}  // namespace

bool read_kubernetes(const JsonValue& root, Reading& reading) {
  const bool is_list = root.is_array() && !root.items().empty();
  if (!is_object(is_list ? root.items()[0] : root)) return false;
  walk(root, "pod", "", reading);
  return true;
}

}  // namespace redoubt::scan
