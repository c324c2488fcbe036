#include "rootfs/build_step_plan.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/path.h"
#include "image/rooted_path.h"
#include "rootfs/git_brokering.h"
#include "rootfs/home_files.h"
#include "rootfs/image_files.h"
#include "rootfs/root_sandbox.h"
#include "rootfs/runtime_settings.h"
#include "rootfs/trust_store.h"
#include "rootfs/variables.h"

namespace redoubt::rootfs {
namespace {

// A tmpfs, so nothing there can end up in a layer.
constexpr const char* kStepSettings = "/dev/shm/redoubt";

constexpr std::pair<std::string_view, std::string_view> kHomeFileVariables[] = {
    {".npmrc", "NPM_CONFIG_GLOBALCONFIG"},
    {".config/pip/pip.conf", "PIP_CONFIG_FILE"},
    {".config/uv/uv.toml", "UV_CONFIG_FILE"},
    {".netrc", "NETRC"},
    {".config/go/env", "GOENV"},
    {".m2/settings.xml", "MAVEN_ARGS"}};

std::string add_step_settings(Layout& layout, const std::string& name, std::string text) {
  std::string path = join_path(kStepSettings, name);
  layout.add({.kind = backend::Mount::Kind::kScript, .target = path, .source = std::move(text)});
  return path;
}

Result<> add_registry_settings(Layout& layout, Environment& environment,
                               const RootfsSources& sources) {
  TRY(write_home_files(sources.policy.home_files, environment, sources.sandbox));
  for (const auto& [path, name] : kHomeFileVariables) {
    const auto text =
        sources.sandbox.directory().read(join_path(store::StoredSandbox::kHomeName, path));
    if (!text) continue;
    environment.emplace(name, concat(name == "MAVEN_ARGS" ? "--global-settings " : "",
                                     add_step_settings(layout, base_name(path), *text)));
  }
  const std::string git = brokered_git_settings(sources.policy, sources.vault);
  if (!git.empty() && environment.emplace("GIT_CONFIG_COUNT", "1").second) {
    environment["GIT_CONFIG_KEY_0"] = "include.path";
    environment["GIT_CONFIG_VALUE_0"] = add_step_settings(layout, "gitconfig", git);
  }
  return {};
}

// As in Docker, but for the policy's variables and the placeholders.
Environment step_environment(const RootfsSources& sources, const Account& account,
                             const BuildStep& step) {
  store::Host host = sources.host;
  std::erase_if(host.environment, [&](const auto& entry) {
    return !contains(sources.policy.passed_variables, entry.first);
  });
  Environment environment =
      sandbox_environment(host, account, sources.policy, sources.vault, std::nullopt);
  environment.erase("GIT_CONFIG_SYSTEM");
  environment.erase("SHELL");
  for (const std::string& assignment : step.variables) {
    const Halves halves = cut(assignment, '=');
    if (!is_trust_variable(halves.before)) environment[std::string(halves.before)] = halves.after;
  }
  for (const secrets::Secret& secret : sources.vault.secrets())
    environment[secret.grant.variable] = secret.placeholder;
  return environment;
}

// Started by root, each sandbox has another host id for its own root.
Result<> give_roots_files(const Directory& directory, const confine::IdMap& range,
                          backend::Identity on_host, size_t depth) {
  const auto give = [&](const std::string& name) -> Result<> {
    const FileStatus status = TRY(directory.status(name)).value_or(FileStatus{});
    const uid_t uid = range.users.inside(status.st_uid) ? status.st_uid : on_host.uid;
    const gid_t gid = range.groups.inside(status.st_gid) ? status.st_gid : on_host.gid;
    if (uid == status.st_uid && gid == status.st_gid) return {};
    return check(
        fchownat(directory.fd(), name.c_str(), uid, gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH),
        "cannot hand over ", directory.path_of(name));
  };
  for (const DirectoryEntry& entry : TRY(directory.entries())) {
    TRY(give(entry.name));
    if (entry.type == DT_DIR && depth < image::kMaxImageDepth)
      TRY(give_roots_files(TRY(directory.subdirectory(entry.name)), range, on_host, depth + 1));
  }
  return depth == 0 ? give("") : Result<>();
}

Result<> add_step_mount(Layout& layout, backend::Mount mount, const RootfsSources& sources,
                        backend::Identity on_host) {
  mount.target = "/" + TRY(image::resolve_in_root(sources.image->root, mount.target));
  if (mount.target == "/" || backend::is_kernel_interface(mount.target))
    return fail_input("nothing can be mounted at " + mount.target, "choose another target");
  std::string written = mount.kind == backend::Mount::Kind::kWritable ? mount.source : "";
  if (mount.kind == backend::Mount::Kind::kLayered) {
    const Directory own =
        TRY(sources.sandbox.directory().make_subdirectory("bound-" + to_hex(random_bytes(6))));
    mount.upper = TRY(own.make_subdirectory(workspace::kUpperName, 0755)).path();
    mount.work = TRY(own.make_subdirectory(workspace::kWorkName)).path();
    written = own.path();
  }
  if (!written.empty() && on_host.uid != geteuid())
    TRY(give_roots_files(TRY(Directory::open(written)), TRY(confine::find_id_map()), on_host, 0));
  layout.add(std::move(mount));
  return {};
}

}  // namespace

std::string_view variable_for_home_file(std::string_view path) {
  for (const auto& [known, name] : kHomeFileVariables) {
    if (known == path) return name;
  }
  return {};
}

Result<RootfsPlan> plan_build_step(const RootfsSources& sources, const backend::Mount& root,
                                   const BuildStep& step, backend::Identity on_host) {
  const image::Image& image = *sources.image;
  Layout layout;
  layout.add(root);
  layout.add({.kind = backend::Mount::Kind::kMemory, .target = "/dev/shm"});
  for (const backend::Mount& mount : step.mounts)
    TRY(add_step_mount(layout, mount, sources, on_host));
  const ImageAccount user = TRY(find_root_account(sources.sandbox, image));
  const Account account{.identity = {user.uid, user.gid},
                        .name = user.name,
                        .home = user.home.empty() ? (user.uid == 0 ? "/root" : "/") : user.home,
                        .shell = "/bin/sh",
                        .is_images = true};
  add_generated_settings(layout, account);
  Environment environment = step_environment(sources, account, step);
  add_limit_variables(environment, sources.policy.limits);
  TRY(add_image_trust_store(layout, environment, sources.state.directory(),
                            !sources.policy.rules.empty(), image, true));
  keep_trust_variables(layout, environment);
  TRY(add_registry_settings(layout, environment, sources));
  TRY(add_read_grants(layout, sources));
  const std::string directory = "/" + TRY(image::resolve_in_root(image.root, step.directory));
  if (!image.root.has(directory.substr(1)) && !backend::is_kernel_interface(directory))
    layout.add({.kind = backend::Mount::Kind::kDirectory, .target = directory});
  environment["PWD"] = step.directory;

  RootfsPlan rootfs{.mounts = fit_to_image(layout.finish(), image), .shell = account.shell};
  // git's system settings are the Dockerfile's to make.
  std::erase_if(rootfs.mounts, [](const backend::Mount& mount) {
    return mount.kind == backend::Mount::Kind::kFile && base_name(mount.target) == "gitconfig";
  });
  rootfs.start.command = {account.shell};
  rootfs.start.environment = assignments(environment);
  rootfs.start.directory = step.directory;
  rootfs.start.user = {user.uid, user.gid, user.groups};
  return rootfs;
}

}  // namespace redoubt::rootfs
