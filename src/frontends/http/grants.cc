#include "frontends/http/grants.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "base/units.h"
#include "frontends/http/http/fault.h"
#include "ipc/message.h"
#include "policy/narrowing.h"
#include "profiles/users_policy.h"
#include "store/project.h"

namespace redoubt::http {
namespace {

struct ServedLimit {
  const char* name;
  std::optional<uint64_t> policy::Limits::* value;
  const char* usual;  // null: no limit
  std::string (*spell)(uint64_t);
};

std::string spell_count(uint64_t count) {
  return concat(count);
}

std::string spell_thousandths(uint64_t count) {
  return count % 1000 == 0 ? concat(count / 1000)
                           : concat(count / 1000, ".", concat(1000 + (count % 1000)).substr(1));
}

constexpr ServedLimit kServedLimits[] = {
    {"memory", &policy::Limits::memory_bytes, "2GiB", format_bytes},
    {"pids", &policy::Limits::pids, "1024", spell_count},
    {"cpus", &policy::Limits::millicpus, "2", spell_thousandths},
    {"disk", &policy::Limits::disk_bytes, "10GiB", format_bytes},
    {"timeout", &policy::Limits::timeout_ms, "24h", format_milliseconds},
    {"tokens", &policy::Limits::tokens, nullptr, spell_count}};
constexpr uint64_t kServedIdleTimeoutMs = uint64_t{30} * 60 * 1000;

Failure above_operator(std::string_view what, std::string_view flag) {
  return fail(ErrorKind::kAboveCeiling, concat("the server's operator does not allow ", what),
              concat("ask for less, or have the server started with ", flag));
}

void append_all(Strings& to, const Strings& more) {
  to.insert(to.end(), more.begin(), more.end());
}

class OrderTaker {
 public:
  OrderTaker(const store::Host& host, const ServerSettings& settings, const std::string& token,
             const JsonValue& asked)
      : settings_(settings), asked_(asked), order_{host, settings.sandbox} {
    request_.owner = token;
  }

  Result<SandboxOrder> take() {
    TRY(choose_workspace());
    TRY(choose_system());
    append_all(request_.policy.variables, TRY(assignments_in(asked_["env"])));
    TRY(settings_.is_private ? add_grants() : narrow_grants());
    const policy::Policy policy =
        TRY(as_bad_input(profiles::load_owners_policy(order_.host, request_.workspace,
                                                      request_.policy, request_.owner)))
            .policy;
    if (const std::string excess = policy::unreachable_in_narrowing(policy); !excess.empty())
      return above_operator(excess, "a rule for it");
    for (const std::string& path : request_.policy.narrowing.read) {
      if (!contains(policy.read, path)) return above_operator("reading " + path, "that --read");
    }
    for (const ServedLimit& limit : kServedLimits) TRY(choose_limit(limit, policy.limits));
    TRY(choose_idle_timeout());
    request_.discard_at_exit = !asked_["keep"].flag();
    if (asked_["keep"].flag()) request_.name = new_sandbox_name();
    return order_;
  }

 private:
  bool has(std::string_view field) const { return asked_[field].type() != JsonValue::Type::kNull; }

  // Only the very directory: in one beneath it, hidden and held files would go by other names.
  Result<> choose_workspace() {
    request_.no_workspace = !has("workspace");
    if (request_.no_workspace) return {};
    const std::string& named = asked_["workspace"].text();
    if (!named.starts_with('/') || contains(named, '\0'))
      return fail_input(concat("the workspace '", named, "' is not an absolute path"));
    if (!settings_.is_private && !contains(settings_.workspaces, real_path(named).value_or("")))
      return above_operator("the workspace " + named, "that --workspace");
    request_.workspace = TRY(as_bad_input(store::choose_project(order_.host, named)));
    if (!settings_.is_private && !contains(settings_.workspaces, request_.workspace))
      return above_operator("the workspace " + named, "that --workspace");
    order_.host.directory = request_.workspace;
    return {};
  }

  Result<> choose_system() {
    if (has("image")) {
      request_.image = asked_["image"].text();
      if (!settings_.is_private && !contains(settings_.images, request_.image))
        return above_operator(concat("the image '", request_.image, "'"), "that --image");
    }
    // The operator's --root only allows it.
    if (asked_["root"].flag() && !settings_.is_private && !request_.root)
      return above_operator("root", "--root");
    request_.root = asked_["root"].flag();
    request_.user = asked_["user"].text();
    const std::string& backend = asked_["backend"].text();
    if (has("backend") && backend != (request_.backend.empty() ? "container" : request_.backend)) {
      if (!settings_.is_private)
        return above_operator(concat("the ", backend, " back end"), "--backend " + backend);
      request_.backend = backend;
    }
    if (asked_["approvals"].text() == "deny") request_.approvals = approvals::ApprovalMode::kDeny;
    if (asked_["approvals"].text() != "queue") return {};
    if (!settings_.is_private && request_.approvals == approvals::ApprovalMode::kDeny)
      return above_operator("waiting for approvals", "--approvals queue");
    request_.approvals = approvals::ApprovalMode::kQueue;
    return {};
  }

  Result<> add_grants() {
    policy::PolicyFlags& flags = request_.policy;
    append_all(flags.allow, asked_["allow"].texts());
    append_all(flags.profiles, asked_["profiles"].texts());
    append_all(flags.secrets, asked_["secrets"].texts());
    for (const auto& [field, paths] : {std::pair{"read", &flags.read}, {"policy", &flags.files}}) {
      for (const std::string& path : asked_[field].texts()) {
        if (!path.starts_with('/') && !path.starts_with('~'))
          return fail_input(concat(field, ": '", path, "' is not an absolute path"));
        paths->push_back(path);
      }
    }
    return {};
  }

  Result<> narrow_grants() {
    if (!asked_["policy"].items().empty()) return above_operator("a policy file", "that --policy");
    if (!asked_["secrets"].items().empty())
      return above_operator("a request to name secrets", "that --secret");
    policy::Narrowing& narrowing = request_.policy.narrowing;
    narrowing = {.limits_network = has("allow") || has("profiles"),
                 .allow = asked_["allow"].texts(),
                 .profiles = asked_["profiles"].texts(),
                 .limits_reading = has("read")};
    for (const std::string& path : asked_["read"].texts())
      narrowing.read.push_back(expand_path("/", order_.host.home, path));
    return {};
  }

  Result<> choose_limit(const ServedLimit& limit, policy::Limits most) {
    std::map<std::string, std::string>& flags = request_.policy.limits;
    if (!(most.*limit.value) && limit.usual != nullptr) {
      flags[limit.name] = limit.usual;
      TRY(policy::set_limit(most, limit.name, limit.usual));
    }
    if (!has(limit.name)) return {};
    const std::string text = spelled_amount(asked_[limit.name]);
    policy::Limits wanted;
    TRY(as_bad_input(located(policy::set_limit(wanted, limit.name, text), limit.name)));
    if (!settings_.is_private && most.*limit.value && wanted.*limit.value > most.*limit.value) {
      return above_operator(concat(limit.name, " above ", limit.spell(*(most.*limit.value))),
                            concat("a higher --", limit.name));
    }
    flags[limit.name] = text;
    return {};
  }

  Result<> choose_idle_timeout() {
    const uint64_t most = settings_.idle_timeout_ms.value_or(kServedIdleTimeoutMs);
    order_.idle_timeout_ms = most;
    if (!has("idle_timeout")) return {};
    const std::string text = spelled_amount(asked_["idle_timeout"]);
    const uint64_t wanted =
        text == "never" ? 0 : TRY(as_bad_input(located(parse_milliseconds(text), "idle_timeout")));
    if (!settings_.is_private && most != 0 && (wanted == 0 || wanted > most)) {
      return above_operator("idle_timeout above " + format_milliseconds(most),
                            "a higher --idle-timeout");
    }
    order_.idle_timeout_ms = wanted;
    return {};
  }

  const ServerSettings& settings_;
  const JsonValue& asked_;
  SandboxOrder order_;
  client::RunRequest& request_ = order_.request;
};

}  // namespace

Result<SandboxOrder> order_sandbox(const store::Host& host, const ServerSettings& settings,
                                   const std::string& token, const JsonValue& asked) {
  return OrderTaker(host, settings, token, asked).take();
}

Result<std::string> terms_digest(const store::Host& host, const ServerSettings& settings,
                                 const store::SandboxRecord& sandbox) {
  const client::RunRequest& request = settings.sandbox;
  const auto& [files, profiles, allow, allow_irreversible, allow_push, secrets, variables,
               plain_variables, read, publish, limits, live, never_live, narrowing] =
      request.policy;
  ipc::FieldWriter fields;
  fields(files, profiles, allow, allow_irreversible, allow_push, secrets, variables,
         plain_variables, read, request.backend, request.accel, request.kernel, request.approvals,
         settings.idle_timeout_ms.value_or(kServedIdleTimeoutMs));
  for (const auto& [name, value] : limits) fields(name, value);
  const policy::Limits most =
      TRY(profiles::load_owners_policy(host, sandbox.project, request.policy, sandbox.owner))
          .policy.limits;
  // A limit that is absent and has no default adds nothing, so that stored digests still match.
  for (const ServedLimit& limit : kServedLimits) {
    if (limit.usual != nullptr || most.*limit.value) fields((most.*limit.value).value_or(0));
  }
  return sha256_hex(fields.bytes());
}

Result<> check_forkable(const store::Host& host, const ServerSettings& settings,
                        const store::SandboxRecord& original) {
  const bool has_image =
      original.image.empty() ? settings.images.empty() : contains(settings.images, original.image);
  if (settings.is_private ||
      (original.terms == TRY(terms_digest(host, settings, original)) && has_image &&
       (!original.is_root || settings.sandbox.root) &&
       (original.project.empty() || contains(settings.workspaces, original.project))))
    return {};
  return fail(ErrorKind::kAboveCeiling,
              concat("the sandbox ", original.name, " began under other options or limits"),
              "create a new one, and fork that");
}

std::string new_sandbox_name() {
  return "api-" + to_hex(random_bytes(6));
}

std::string spelled_amount(const JsonValue& value) {
  return value.type() == JsonValue::Type::kText ? value.text() : value.str();
}

Result<Strings> assignments_in(const JsonValue& variables) {
  Strings found;
  for (const JsonValue& item : variables.items()) {
    const std::string name =
        TRY(as_bad_input(located(policy::parse_variable_name(item.key()), "env")));
    if (contains(item.text(), '\0')) return fail_input(concat("env: ", name, " has a NUL in it"));
    found.push_back(concat(name, "=", item.text()));
  }
  return found;
}

}  // namespace redoubt::http
