#include "profiles/fit_profile.h"

#include <unistd.h>

#include "profiles/endpoint.h"
#include "profiles/registries/registries.h"

namespace redoubt::profiles {
namespace {

Result<> fit_sdk(policy::Policy& profile, const UserSetup& user, Provider provider,
                 const Strings& variables) {
  const std::string key = profile.secrets.at(0).variable;
  if (is_plain_http(
          TRY(move_to_endpoint(profile, user, provider, user.variable(variables), variables))))
    profile.set_variables[key] = kNoKey;
  return {};
}

Result<> fit_anthropic(policy::Policy& profile, const UserSetup& user) {
  // If both are set, the token is for the user's LLM gateway, and the API key is for Anthropic
  // alone.
  const std::string token = "ANTHROPIC_AUTH_TOKEN";
  if (!user.variable({"ANTHROPIC_BASE_URL"}).text.empty() && !user.variable({token}).text.empty()) {
    profile.secrets.at(0).variable = token;
    profile.secrets.at(0).source.words = {token};
  }
  return fit_sdk(profile, user, {"api.anthropic.com", ""}, {"ANTHROPIC_BASE_URL"});
}

// OLLAMA_HOST may leave out the scheme, the host or the port.
Result<> fit_ollama(policy::Policy& profile, const UserSetup& user) {
  UserValue url = user.variable({"OLLAMA_HOST"});
  if (url.text.empty()) return {};
  if (url.text.starts_with(':')) url.text.insert(0, "localhost");
  if (!has_text(url.text, "://")) {
    const bool has_port =
        TRY(located(net::parse_url(url.text), url.place)).authority.port.has_value();
    url.text = concat("http://", cut(url.text, '/').before, has_port ? "" : ":11434");
  }
  const Provider ollama{"localhost", ""};
  if (TRY(parse_service_endpoint(user, ollama, url)).url == "http://localhost:11434") return {};
  profile.routes.clear();
  TRY(move_to_endpoint(profile, user, ollama, url, {"OLLAMA_HOST"}));
  return {};
}

Result<> fit_registries(policy::Policy& profile, const UserSetup& user, RegistryKind kind,
                        Registries::Fit fit) {
  Registries registries(profile, user, kind, fit);
  return fit(registries);
}

// The agent works without it, so a ceiling that lacks the key does not stop the run.
void fit_images_to_ceiling(policy::Policy& profile, const UserSetup& user) {
  const policy::Policy* ceiling = user.context.ceiling;
  if (profile.terminal.images != true || ceiling == nullptr || ceiling->terminal.images == true)
    return;
  profile.terminal.images.reset();
  if (user.context.written.terminal.images || isatty(STDIN_FILENO) == 0) return;
  user.notice(concat("images cannot be dragged or pasted in: the administrator's ",
                     ceiling->ceiling_file, " lacks terminal.images"));
}

}  // namespace

Result<> fit_profile(policy::Policy& profile, const UserSetup& user) {
  const std::string& name = user.context.name;
  fit_images_to_ceiling(profile, user);
  if (name == "anthropic") return fit_anthropic(profile, user);
  if (name == "claude") return fit_claude(profile, user);
  if (name == "codex") return fit_codex(profile, user);
  if (name == "copilot") return fit_copilot(profile, user);
  if (name == "gemini") return fit_gemini(profile, user);
  if (name == "github") return fit_github(profile, user);
  if (name == "npm") return fit_registries(profile, user, RegistryKind::kNpm, fit_npm_registries);
  if (name == "pypi")
    return fit_registries(profile, user, RegistryKind::kPython, fit_python_registries);
  if (name == "cargo")
    return fit_registries(profile, user, RegistryKind::kCargo, fit_cargo_registries);
  if (name == "maven")
    return fit_registries(profile, user, RegistryKind::kMaven, fit_maven_registries);
  if (name == "go") return fit_registries(profile, user, RegistryKind::kGo, fit_go_registries);
  if (name == "ollama") return fit_ollama(profile, user);
  if (name == "opencode") return fit_opencode(profile, user);
  if (name == "openai")
    return fit_sdk(profile, user, {"api.openai.com", "/v1"},
                   {"OPENAI_BASE_URL", "OPENAI_API_BASE"});
  if (name == "web") {
    // Its only rules deny a browser's background requests.
    for (policy::NetworkRule& rule : profile.rules) rule.is_quiet = true;
  }
  return {};
}

}  // namespace redoubt::profiles
