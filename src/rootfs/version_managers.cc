#include "rootfs/version_managers.h"

#include "base/directory.h"
#include "base/json.h"
#include "base/path.h"
#include "policy/toml_document.h"

namespace redoubt::rootfs {
namespace {

// Each is mounted separately, so that the directory stays writable and more can be installed beside
// them.
void add_each_in(const std::string& directory, Strings& shown) {
  const auto entries = Directory::open(directory).and_then(&Directory::entries);
  if (!entries) return;
  for (const DirectoryEntry& entry : *entries) {
    if (!entry.name.starts_with('.')) shown.push_back(join_path(directory, entry.name));
  }
}

// The versions alone: the same file's [env] is where people keep tokens.
std::string mise_versions(const std::string& path) {
  const auto document = policy::parse_toml(read_file(path).value_or(""), path);
  if (!document || !(*document)["tools"].exists()) return {};
  std::string text = "[tools]\n";
  for (const JsonValue& tool : (*document)["tools"].items()) {
    Strings versions;
    for (const JsonValue& choice : tool.is_array() ? tool.items() : std::vector{tool})
      versions.push_back(json_string((choice.is_object() ? choice["version"] : choice).scalar()));
    text += concat(json_string(tool.key()), " = ", json_array(versions), "\n");
  }
  return text;
}

}  // namespace

ManagedFiles find_managed_files(const store::Host& host, const std::string& project) {
  const auto is_installed = [&](const char* program) {
    const std::string search_path = variable(host.environment, "PATH");
    return !find_program(program, search_path).empty() &&
           !find_program(program, search_path_outside(search_path, project)).empty();
  };
  const std::string data = host.directory_from("XDG_DATA_HOME", ".local/share");
  ManagedFiles files;
  if (is_installed("rustup")) {
    const std::string root = host.directory_from("RUSTUP_HOME", ".rustup");
    files.shown.push_back(root + "/settings.toml");
    add_each_in(root + "/toolchains", files.shown);
  }
  if (is_installed("uv")) {
    add_each_in(host.directory_from("UV_PYTHON_INSTALL_DIR", data + "/uv/python"), files.shown);
  }
  if (is_installed("mise")) {
    files.shown.push_back(host.directory_from("MISE_DATA_DIR", data + "/mise") + "/installs");
    const std::string settings =
        host.directory_from("XDG_CONFIG_HOME", ".config") + "/mise/config.toml";
    if (std::string versions = mise_versions(settings); !versions.empty()) {
      files.generated["/etc/mise/config.toml"] = std::move(versions);
    }
  }
  files.shown.push_back(host.home + "/.tool-versions");
  files.shown.push_back(host.directory_from("TERMINFO", ".terminfo"));
  return files;
}

}  // namespace redoubt::rootfs
