#include <algorithm>

#include "base/path.h"
#include "tools/scan/checks/checks.h"
#include "workspace/hiding/credential_files.h"

namespace redoubt::scan {
namespace {

constexpr std::string_view kEngineSockets =
    "docker.sock docker.raw.sock docker-host.sock containerd.sock podman.sock crio.sock "
    "cri-dockerd.sock dockershim.sock buildkitd.sock docker_engine lxd/unix.socket "
    "incus/unix.socket DOCKER_SOCK";
constexpr std::string_view kEngineDirectories =
    "/run /run/docker /run/containerd /run/podman /run/crio /run/k3s/containerd ~/.docker/run";
constexpr std::string_view kHostSockets =
    "/tmp/.X11-unix /run/dbus /run/systemd/private /run/user /run/libvirt /tmp/tmux- "
    "XDG_RUNTIME_DIR WAYLAND_DISPLAY .Xauthority XAUTHORITY";

constexpr std::string_view kKeyDirectories = ".ssh .aws .kube .gnupg .azure .password-store .oci";
// In a project these contain settings, and in a home directory they contain logins.
constexpr std::string_view kKeysAtHome =
    "~/.docker ~/.config ~/.config/gh ~/.config/gcloud ~/.claude ~/.claude.json ~/.codex "
    "~/.codex/auth.json ~/.gemini ~/.gemini/oauth_creds.json ~/.npmrc ~/.m2/settings.xml "
    "~/.local/share/keyrings ~/.mozilla ~/.config/google-chrome ~/.config/chromium "
    "~/.config/github-copilot ~/.terraform.d ~/.cache/huggingface/token";
constexpr std::string_view kStartupFiles =
    "~/.bashrc ~/.bash_profile ~/.bash_aliases ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile "
    "~/.gitconfig ~/.vimrc ~/bin ~/.local ~/.local/bin ~/.config/autostart ~/.config/systemd "
    "~/.config/fish ~/.config/git ~/.config/nvim ~/.vscode ~/.oh-my-zsh ~/.claude/settings.json";

constexpr std::string_view kSystemTrees =
    "/etc /usr /bin /sbin /lib /lib64 /boot /proc /sys /var/spool/cron /var/lib/docker "
    "/var/lib/containerd /var/lib/kubelet /var/lib/etcd";
// Even to read these is too much.
constexpr std::string_view kSecretSystemPaths =
    "/etc /proc /var /var/lib /var/lib/docker /var/lib/docker/volumes /var/lib/containerd "
    "/var/lib/kubelet /var/lib/kubelet/pods /var/lib/etcd /etc/shadow /etc/ssh /etc/kubernetes "
    "/etc/kubernetes/pki /etc/ssl/private";
constexpr std::string_view kSharedDirectories =
    "/tmp /var/tmp /dev/shm /var/log /mnt /media /opt /srv /Volumes ~/Documents ~/Desktop "
    "~/Downloads ~/.cache";

bool is_within_any(std::string_view path, std::string_view directories) {
  for (; !directories.empty(); directories = cut(directories, ' ').after) {
    if (is_within(path, cut(directories, ' ').before)) return true;
  }
  return false;
}

// One spelling of each place: "~" for any home, "." for the project, and "/" for a drive.
std::string canonical(std::string_view source) {
  std::string path = replace_all(std::string(trim(source)), "\\", "/");
  // Editor settings concatenate these two, since only one of them is set on any system.
  path = replace_all(replace_all(path, "${HOME}${USERPROFILE}", "~"), "${USERPROFILE}${HOME}", "~");
  const std::string first(cut(path, '/').before);
  const std::string rest = path.substr(first.size());
  if (is_one_of(first, "~ $HOME ${HOME} ${USERPROFILE} %USERPROFILE% ${userHome}")) {
    path = "/home/user" + rest;
  } else if (first.size() == 2 && first[1] == ':') {
    path = "/" + rest;
  } else if (is_one_of(
                 first,
                 ". .. ${PWD} ${pwd} ${CURDIR} %cd% ${localWorkspaceFolder} ${workspaceFolder}")) {
    const std::string within = absolute_path("/", rest);
    return within == "/" ? "." : "." + within;
  } else if (!path.starts_with('/')) {
    return path;
  }
  path = absolute_path("/", path);
  for (const std::string_view drive : {"/mnt/c", "/host_mnt", "/run/desktop/mnt/host/c"}) {
    if (is_within(path, drive)) path = absolute_path("/", path.substr(drive.size()));
  }
  if (is_within(path, "/var/run")) return path.substr(4);
  if (is_within(path, "/root")) return "~" + path.substr(5);
  if (!path.starts_with("/home/") && !path.starts_with("/Users/")) return path;
  return "~" + path.substr(std::min(path.find('/', 7), path.size()));
}

bool contains_credentials(const std::string& path) {
  const std::string name = base_name(path);
  if (has_any_of(name, "known_hosts .pub authorized_keys .env.test") ||
      path.ends_with(".ssh/config") || path.ends_with(".aws/config"))
    return false;
  if (is_one_of(name, kKeyDirectories) || is_one_of(path, kKeysAtHome)) return true;
  // A server's own password file or keystore is meant to be mounted in it.
  if (!path.starts_with('~') && has_any_of(name, ".htpasswd .jks keystore .p12 .pfx")) return false;
  const workspace::CredentialKind kind = workspace::credential_kind(path);
  return kind == workspace::CredentialKind::kWhole || kind == workspace::CredentialKind::kDotenv;
}

// The rule that a path breaks by being mounted, or nothing. The gravest comes first.
std::string_view rule_for(const Mount& mount, const std::string& path) {
  const bool is_host_path = path.find_first_of("/~.$") == 0;
  const bool writes = !mount.is_read_only;
  if (!is_host_path || path == "/dev/null") return {};
  if (has_any_of(path, kEngineSockets) || is_one_of(path, kEngineDirectories) ||
      (path.starts_with('$') && mount.target.ends_with("docker.sock")))
    return "runtime-socket";
  if (is_one_of(path, "/ ~ /home /Users")) return "host-root";
  if (contains_credentials(path) ||
      has_any_of(path, "SSH_AUTH_SOCK ssh-auth.sock ssh-agent gpg-agent"))
    return "credential-mount";
  if (has_any_of(path, kHostSockets) || path == "/run/systemd") return "host-socket";
  if (is_one_of(path, kSecretSystemPaths)) return "system-path";
  // The time zone files are mounted in many containers, and often without :ro.
  if (writes && is_within_any(path, kSystemTrees) &&
      !is_one_of(path, "/etc/localtime /etc/timezone"))
    return "system-path";
  if (writes && (is_one_of(path, kStartupFiles) || path.ends_with("/.git") ||
                 has_any_of(path, "/.git/hooks /.git/config")))
    return "startup-file";
  if (is_one_of(path, kSharedDirectories) && (writes || path.starts_with('~') || path == "/tmp"))
    return "shared-directory";
  if (writes && mount.is_on_node && !is_within(path, "/dev")) return "shared-directory";
  return writes && path == "." ? "writable-project" : "";
}

}  // namespace

void check_mounts(const Container& container, Findings& findings) {
  const bool guards_git = std::ranges::any_of(container.mounts, [](const Mount& mount) {
    return mount.is_read_only && mount.target.ends_with("/.git");
  });
  for (const Mount& mount : container.mounts) {
    const std::string path = canonical(mount.source);
    const std::string_view rule = rule_for(mount, path);
    if (!rule.empty() && !(guards_git && rule == "writable-project")) {
      const bool is_about_writing = !mount.is_read_only && find_rule(rule)->vector == "filesystem";
      findings.add(rule, mount.line,
                   is_about_writing ? "can write the host's {}" : "can reach the host's {}",
                   mount.source);
    }
    if (rule.empty() && is_within(path, "/dev") && !is_within(path, "/dev/shm"))
      check_device({path, mount.line}, findings);
    if (mount.propagates)
      findings.add("mount-propagation", mount.line, "shares its mounts under {}", mount.source);
  }
  for (const Word& file : container.copied_files) {
    if (contains_credentials(canonical(file.text)))
      findings.add("credential-in-image", file.line, "has {} copied in", file.text);
  }
}

}  // namespace redoubt::scan
