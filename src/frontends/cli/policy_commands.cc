// explain, trust and profiles: the commands on policies. None of them starts or sends anything.
#include "base/json.h"
#include "base/report.h"
#include "base/unicode.h"
#include "frontends/cli/command.h"
#include "frontends/cli/policy_options.h"
#include "policy/describe.h"
#include "policy/explain.h"
#include "policy/profiles.h"
#include "policy/trust.h"
#include "profiles/endpoint_consent.h"
#include "profiles/users_policy.h"
#include "store/project.h"
#include "store/state.h"
#include "supervisor/egress/resolver.h"
#include "terminal/prompt.h"

namespace redoubt::cli {
namespace {

Result<std::string> project_of(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("no-workspace")) return std::string();
  return arguments.has("workspace") ? store::choose_project(host, arguments.value("workspace"))
                                    : store::enclosing_project(host);
}

Result<policy::Decision> decide_as_asked(const store::Host& host, const Arguments& arguments) {
  if (arguments.words.size() != 2)
    return fail("explain needs a method and a URL",
                "as in: redoubt explain GET https://example.com/");
  const policy::LoadedPolicy loaded = TRY(
      profiles::load_users_policy(host, TRY(project_of(host, arguments)), policy_flags(arguments)));
  for (const std::string& notice : loaded.notices) say(notice);
  return policy::explain(loaded.policy,
                         {.method = arguments.word(0),
                          .url = arguments.word(1),
                          .addresses = arguments.all("address"),
                          .refs = arguments.all("ref"),
                          .operations = arguments.all("operation")},
                         supervisor::own_addresses().value_or(supervisor::Addresses()));
}

Result<int> explain_request(const store::Host& host, const Arguments& arguments) {
  const policy::Decision decision = TRY(as_bad_input(decide_as_asked(host, arguments)));
  const std::string_view verdict = policy::action_name(decision.action);
  const std::string remedy = decision.remedy.str();
  if (arguments.has("json")) {
    JsonObject json;
    json.text("verdict", verdict).text("reason", decision.reason);
    if (!remedy.empty()) json.text("remedy", remedy);
    if (!decision.origin.empty()) json.text("origin", decision.origin);
    if (decision.is_read) json.flag("read", true);
    TRY(print(json.str() + "\n"));
  } else {
    TRY(print(concat(verdict, ": ", printable(decision.reason), "\n")));
    if (!decision.origin.empty() && !decision.cites_origin)
      TRY(print(concat("  decided by ", printable(decision.origin), "\n")));
    if (!remedy.empty()) TRY(print(concat("  to allow: ", printable(remedy), "\n")));
    if (decision.is_read)
      TRY(print(
          "  only its method and URL are sent; once the budget is spent, it needs approval\n"));
    if (decision.action == policy::Action::kAsk)
      TRY(print("  with nobody to ask, a run refuses it\n"));
  }
  return decision.action == policy::Action::kAllow ? 0 : kRefusedStatus;
}

Result<int> trust_endpoints(const store::Host& host, const Arguments& arguments) {
  // The usual place for this command is a project, but it needs none.
  const std::string project = project_of(host, arguments).value_or("");
  const policy::Policy policy = TRY(as_bad_input(profiles::load_users_policy(
                                        host, project, {.profiles = arguments.all("profile")},
                                        profiles::Profiles::kForConsent)))
                                    .policy;
  const secrets::Vault vault = TRY(secrets::Vault::open(policy.secrets, host.environment, project));
  const size_t count =
      TRY(profiles::require_endpoint_consent(host, policy, vault, arguments.has("yes")));
  say(count == 0 ? "no new pair of key and endpoint needs your consent"
                 : "accepted, until the key or the endpoint changes");
  return 0;
}

Result<int> trust(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("profile")) return trust_endpoints(host, arguments);
  const std::string project = TRY(as_bad_input(project_of(host, arguments)));
  const auto file = TRY(
      as_bad_input(policy::read_project_policy(project, {project, host.home, host.environment})));
  if (!file)
    return fail_input(concat("there is no ", policy::kProjectPolicyName, " in ", project),
                      "change to the project's directory, or write one with: redoubt init");
  const Strings grants = policy::describe_grants(file->policy);
  say(file->path + (grants.empty() ? " grants nothing" : " would:"));
  for (const std::string& line : grants) say_more(line);
  for (const std::string& path : file->named_files) say_more("rely on the project's file " + path);
  if (!arguments.has("yes")) {
    if (!terminal::can_prompt())
      return fail("there is no terminal to ask on",
                  "if you accept all of that: redoubt trust --yes");
    if (terminal::choose("Trust it? [y/N]", "yn", 'n') != 'y') return kRefusedStatus;
  }
  TRY(policy::record_trust(TRY(store::State::open(host)).directory().path(), *file));
  say("trusted, until it is changed");
  return 0;
}

Result<int> profiles(const store::Host& /*host*/, const Arguments& arguments) {
  if (!arguments.words.empty()) {
    TRY(print(TRY(as_bad_input(
                      policy::parse_profile_name(arguments.word(0)).and_then(policy::find_profile)))
                  .text));
    return 0;
  }
  for (const policy::Profile& profile : policy::built_in_profiles()) {
    std::string name(profile.name);
    name.resize(12, ' ');
    TRY(print(concat(name, trim(cut(profile.text, '\n').before.substr(1)), "\n")));
  }
  return 0;
}

}  // namespace

Command explain_command() {
  return {"explain",
          "[OPTIONS] METHOD URL",
          "Say what the policy does with a request. Nothing is sent.",
          {.options = with_policy_options(
               {{"address", "IP", "what the name is taken to resolve to", true},
                {"ref", "REF", "what a git push is taken to update", true},
                {"tokens", "N", "the cap on model tokens that the run is taken to have"},
                {"operation", "NAME", "the AWS action or GraphQL mutation that it is taken to be",
                 true},
                {"json", "", "print the verdict as JSON"}}),
           .most_words = 2},
          explain_request,
          {"explain GET https://example.com/",
           "explain --profile npm PUT https://registry.npmjs.org/left-pad"}};
}

Command trust_command() {
  return {"trust",
          "[OPTIONS]",
          "Review and accept this project's redoubt.toml, or a profile's endpoint.",
          {.options = {{"yes", "", "accept it without being asked"},
                       {"profile", "NAME",
                        "in place of the file, accept the endpoint that your variables or settings "
                        "name for this profile",
                        true},
                       {"workspace", "DIR",
                        "the project; default: this repository, or this directory"}}},
          trust,
          {"trust", "trust --profile claude"}};
}

Command profiles_command() {
  return {"profiles",
          "[NAME]",
          "List the built-in grants for agents and registries, or print one.",
          {.most_words = 1},
          profiles,
          {"profiles", "profiles claude"}};
}

}  // namespace redoubt::cli
