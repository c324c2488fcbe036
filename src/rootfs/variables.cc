#include "rootfs/variables.h"

#include "rootfs/trust_store.h"

namespace redoubt::rootfs {
namespace {

constexpr std::string_view kPassedVariables[] = {
    // The terminal.
    "TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "NO_COLOR", "FORCE_COLOR",
    // The time zone, and who makes a commit.
    "TZ", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"};

// These describe the host's system, and would mislead in an image.
constexpr std::string_view kSystemVariables[] = {
    "PATH", "TERMINFO",
    // The locale. Other names that begin with LC_ are how people smuggle values through ssh.
    "LANG", "LANGUAGE", "LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION",
    "LC_MEASUREMENT", "LC_MESSAGES", "LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER",
    "LC_TELEPHONE", "LC_TIME",
    // Which version of a toolchain is chosen, and where it is.
    "JAVA_HOME", "GOROOT", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "PYENV_ROOT", "PYENV_VERSION",
    "RBENV_ROOT", "RBENV_VERSION", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "VIRTUAL_ENV",
    "CONDA_PREFIX", "UV_PYTHON_INSTALL_DIR", "PNPM_HOME", "HOMEBREW_PREFIX", "GOTOOLCHAIN",
    "LOCALE_ARCHIVE"};

// An image's values for these would cut the sandbox off from its home or its keys.
constexpr std::string_view kOwnVariables[] = {"HOME", "USER", "LOGNAME", "GIT_CONFIG_SYSTEM"};

void add_image_variables(Environment& inside, const image::Image& image) {
  inside["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  // The one locale with UTF-8 that every system has.
  inside["LANG"] = "C.UTF-8";
  for (const std::string& assignment : image.record.environment) {
    const Halves halves = cut(assignment, '=');
    if (!contains(kOwnVariables, halves.before) && !is_trust_variable(halves.before))
      inside[std::string(halves.before)] = halves.after;
  }
}

}  // namespace

Environment sandbox_environment(const store::Host& host, const Account& account,
                                const policy::Policy& policy, const secrets::Vault& vault,
                                const std::optional<image::Image>& image) {
  Environment inside = {{"HOME", account.home},
                        {"USER", account.name},
                        {"LOGNAME", account.name},
                        {"SHELL", account.shell},
                        {"PATH", "/usr/local/bin:/usr/bin:/bin"},
                        // A git of conda's or Homebrew's would look beneath its own prefix.
                        {"GIT_CONFIG_SYSTEM", "/etc/gitconfig"},
                        // mise asks before it obeys a project. Inside, there is nothing to guard.
                        {"MISE_TRUSTED_CONFIG_PATHS", "/"}};
  if (image) add_image_variables(inside, *image);
  // Rust's official image moves Cargo's home, which would hide the registries written in ours.
  if (inside.contains("CARGO_HOME") && policy.home_files.contains(".cargo/config.toml"))
    inside.emplace("CARGO_INSTALL_ROOT", inside.extract("CARGO_HOME").mapped());
  for (const auto& [name, value] : host.environment) {
    if (contains(kPassedVariables, name) || (!image && contains(kSystemVariables, name)) ||
        contains(policy.passed_variables, name)) {
      inside[name] = vault.with_placeholders(value);
    }
  }
  for (const auto& [name, value] : policy.set_variables)
    inside[name] = vault.with_placeholders(value);
  for (const secrets::Secret& secret : vault.secrets())
    inside[secret.grant.variable] = secret.placeholder;
  for (const secrets::Secret& secret : vault.secrets()) {
    if (!secret.grant.alias.empty()) inside.emplace(secret.grant.alias, secret.placeholder);
  }
  return inside;
}

}  // namespace redoubt::rootfs
