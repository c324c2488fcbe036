#include "rootfs/rootfs_plan.h"

#include <unistd.h>

#include <algorithm>

#include "base/path.h"
#include "base/report.h"
#include "net/tls/server_verifier.h"
#include "rootfs/git_brokering.h"
#include "rootfs/git_settings.h"
#include "rootfs/home_files.h"
#include "rootfs/image_directory.h"
#include "rootfs/image_files.h"
#include "rootfs/install_prefix.h"
#include "rootfs/pnpm_store.h"
#include "rootfs/root_sandbox.h"
#include "rootfs/runtime_settings.h"
#include "rootfs/sudo_advice.h"
#include "rootfs/system_files.h"
#include "rootfs/toolchains.h"
#include "rootfs/trust_store.h"
#include "rootfs/variables.h"
#include "rootfs/virtual_environments.h"

namespace redoubt::rootfs {
namespace {

Strings secret_files(const policy::Policy& policy) {
  Strings files;
  for (const policy::SecretGrant& secret : policy.secrets) {
    if (secret.source.kind != policy::SecretSource::Kind::kFile ||
        !secret.source.words[0].starts_with('/'))
      continue;
    if (auto real = real_path(secret.source.words[0])) files.push_back(std::move(*real));
  }
  return files;
}

std::string account_name(const store::Host& host) {
  const auto is_plain = [](char byte) {
    return is_alphanumeric(byte) || contains(std::string_view("._-@"), byte);
  };
  const bool fits = geteuid() != 0 && !host.user.empty() && host.user != "root" &&
                    host.user != "nobody" && std::ranges::all_of(host.user, is_plain);
  return fits ? host.user : "agent";
}

// At the path of the user's own, so that toolchains and links there work, unless that is taken.
std::string add_home(Layout& layout, const RootfsSources& sources) {
  const store::Host& host = sources.host;
  // A snapshot's home stays where its files expect to be.
  const bool is_snapshots = sources.image && !sources.image->record.home.empty();
  const std::string& real = is_snapshots ? sources.image->record.home : host.real_home;
  const bool is_free =
      real != "/" && real != "/tmp" && real != "/etc" && !layout.shows(real) &&
      !backend::is_kernel_interface(real) &&
      (is_snapshots || !sources.image || !image_has_files_in(*sources.image, real));
  layout.add({.kind = backend::Mount::Kind::kWritable,
              .target = is_free ? real : "/home/agent",
              .source = sources.sandbox.directory().path_of(store::StoredSandbox::kHomeName)});
  if (!is_free) return "/home/agent";
  return !sources.image && layout.follow(host.home) == real ? host.home : real;
}

// `user` is set under --root.
Result<Account> add_account(Layout& layout, const RootfsSources& sources,
                            std::optional<init_protocol::User>& user) {
  const store::SandboxRecord& record = sources.sandbox.record();
  if (!record.is_root || !sources.image)
    return Account{sources.identity, account_name(sources.host), add_home(layout, sources)};
  const ImageAccount found = TRY(find_root_account(sources.sandbox, *sources.image));
  user = {found.uid, found.gid, found.groups};
  layout.add({.kind = backend::Mount::Kind::kWritable,
              .target = record.root_home,
              .source = sources.sandbox.directory().path_of(store::StoredSandbox::kHomeName)});
  return Account{.identity = {found.uid, found.gid},
                 .name = found.name,
                 .home = record.root_home,
                 .is_images = true};
}

Result<> add_read_grant(Layout& layout, const RootfsSources& sources, const std::string& path) {
  const std::string& project =
      sources.built_project.empty() ? sources.sandbox.record().project : sources.built_project;
  const std::string real = TRY(or_fix(real_path(path), "name a file or directory that exists"));
  if (sources.host.contains_a_home(real)) {
    return fail(real + " holds your whole home directory, with its keys",
                "name the files or directories that the sandbox needs");
  }
  if (is_within(real, sources.state.directory().path())) {
    return fail(real + " is redoubt's own state", "leave it out");
  }
  if (backend::is_kernel_interface(real) ||
      contains(Strings{"/etc", "/tmp", "/var", "/var/tmp", "/run", "/dev/shm"}, real)) {
    return fail(real + " cannot come from the host, since a sandbox has its own",
                "name the files or directories that the sandbox needs");
  }
  if (!sources.image && real.starts_with("/etc/ssl/certs/") && real != net::system_root_bundle()) {
    return fail("a sandbox has its own /etc/ssl/certs, with the host's roots in it",
                "copy the file to another directory, and name the copy");
  }
  if (!project.empty() && is_within(real, project)) return {};
  // A symbolic link in the project is untrusted, and must not decide where a grant leads.
  if (layout.follow(path, project) != real) {
    return fail(concat(path, " leads through the project to ", real),
                "if the sandbox should see that, name it directly");
  }
  layout.show(real);
  return {};
}

std::string choose_shell(const Layout& layout, const store::Host& host) {
  for (const std::string& shell : {variable(host.environment, "SHELL"), std::string("/bin/bash")}) {
    const bool is_a_shell = shell.starts_with('/') && shell.ends_with("sh");
    if (is_a_shell && layout.shows(real_path(shell).value_or("/"))) return shell;
  }
  return "/bin/sh";
}

}  // namespace

Strings secret_files_in(const policy::Policy& policy, const std::string& project) {
  Strings patterns;
  for (const std::string& path : secret_files(policy)) {
    if (!project.empty() && is_within(path, project))
      patterns.push_back("/" + relative_path(path, project));
  }
  return patterns;
}

Result<> add_read_grants(Layout& layout, const RootfsSources& sources) {
  for (const std::string& path : sources.policy.read) {
    TRY(located(add_read_grant(layout, sources, path), "cannot let the sandbox read " + path));
  }
  if (!sources.built_project.empty()) layout.hide(sources.built_project);
  layout.hide(sources.state.directory().path());
  for (const std::string& path : secret_files(sources.policy)) layout.hide(path);
  return {};
}

Result<RootfsPlan> plan_rootfs(const RootfsSources& sources) {
  const store::Host& host = sources.host;
  const store::SandboxRecord& record = sources.sandbox.record();
  Layout layout;
  for (const backend::Mount& mount : sources.layers) layout.add(mount);
  add_machine_id(layout, record.id);
  const std::optional<image::Image>& image = sources.image;
  image ? add_runtime_directories(layout) : add_system(layout);
  Fd etc_lock = image ? Fd() : TRY(add_host_settings(layout, sources.state.directory()));
  std::optional<init_protocol::User> user;
  Account account = TRY(add_account(layout, sources, user));
  const store::FactCache facts(sources.state.directory());
  Environment toolchain_variables;
  if (image) {
    account.shell = choose_image_shell(*image, variable(host.environment, "SHELL"));
  } else {
    toolchain_variables = add_toolchains(layout, host, sources.host_mounts, facts, record.project,
                                         sources.command.empty() ? "" : sources.command[0]);
    account.shell = choose_shell(layout, host);
  }
  add_generated_settings(layout, account);
  add_git_settings(layout, host, facts, record.project,
                   brokered_git_settings(sources.policy, sources.vault));
  Environment environment =
      sandbox_environment(host, account, sources.policy, sources.vault, image);
  environment.merge(toolchain_variables);
  turn_off_signing(environment, record.project);
  add_limit_variables(environment, sources.policy.limits);
  const Directory& state = sources.state.directory();
  const bool has_network = !sources.policy.rules.empty() || !sources.policy.reading_origin.empty();
  TRY(image ? add_image_trust_store(layout, environment, state, has_network, *image, record.is_root)
            : add_trust_store(layout, environment, state, has_network));
  if (record.is_root) keep_trust_variables(layout, environment);
  TRY(add_read_grants(layout, sources));
  if (!image) {
    for (const Error& notice :
         add_project_interpreters(layout, host, sources.host_mounts, record.project, state.path()))
      say(notice);
  }
  for (const auto& [path, text] : sources.policy.etc_files) {
    if (!layout.shows(path)) layout.add_file(path, text);
  }
  if (!image) {
    add_install_prefix(layout, environment, host, record.project);
    add_sudo_advice(layout, environment);
  } else if (!record.is_root && image->root.has(std::string(kUsualSudo).substr(1))) {
    add_sudo_advice_to_image(layout);
  }
  std::map<std::string, std::string> home_files = sources.policy.home_files;
  home_files.merge(TRY(add_pnpm_store(layout, environment, sources)));
  if (sources.policy.terminal.images == true) TRY(add_image_directory(layout, sources.sandbox));

  RootfsPlan rootfs{.shell = account.shell, .etc_lock = std::move(etc_lock)};
  rootfs.start.user = std::move(user);
  const bool starts_in_project =
      !record.project.empty() && is_within(host.directory, record.project);
  rootfs.start.directory = starts_in_project ? host.directory : sources.layers.at(0).target;
  if (image && record.project.empty())
    rootfs.start.directory = add_working_directory(layout, *image).value_or(rootfs.start.directory);
  const std::string spelled = variable(host.environment, "PWD");
  const bool is_same_place = !image && starts_in_project && spelled.starts_with('/') &&
                             layout.follow(spelled) == host.directory;
  environment["PWD"] = is_same_place ? spelled : rootfs.start.directory;
  environment["REDOUBT_SANDBOX"] = record.name;
  TRY(write_home_files(home_files, environment, sources.sandbox));
  rootfs.start.environment = assignments(environment);
  for (const std::string& word :
       sources.command.empty() ? Strings{account.shell} : sources.command) {
    rootfs.start.command.push_back(sources.vault.with_placeholders(word));
  }
  rootfs.mounts = image ? fit_to_image(layout.finish(), *image) : layout.finish();
  return rootfs;
}

}  // namespace redoubt::rootfs
