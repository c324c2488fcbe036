#include "policy/packed_policy.h"

#include "ipc/message.h"

namespace redoubt::policy {
namespace {

template <typename T, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

// These bind every member by name, so that a new one cannot miss the gateway unnoticed.
void visit_members(MaybeConst<NetworkRule> auto& rule, auto& visit) {
  [[maybe_unused]] auto& [host, ports, methods, paths, refs, operations, action, irreversible,
                          provider_fetch, new_credentials, max_upload, inspect, allows_websocket,
                          is_exclusive, is_quiet, origin, is_from_update] = rule;
  visit(host, ports, methods, paths, refs, operations, action, irreversible, provider_fetch,
        new_credentials, max_upload, inspect, allows_websocket, is_exclusive, is_quiet, origin);
}

void visit_members(MaybeConst<Endpoint> auto& endpoint, auto& visit) {
  auto& [host, port] = endpoint;
  visit(host, port);
}

void visit_members(MaybeConst<ServiceEndpoint> auto& endpoint, auto& visit) {
  auto& [profile, url, server, prefix, provider_host, provider_prefix, named_by, written_secrets,
         is_registry, secret] = endpoint;
  visit(profile, url, server, prefix, provider_host, provider_prefix, named_by, written_secrets,
        is_registry, secret);
}

void visit_members(MaybeConst<ToolRule> auto& rule, auto& visit) {
  auto& [name, server, action, origin] = rule;
  visit(name, server, action, origin);
}

void visit_members(MaybeConst<SecretGrant> auto& secret, auto& visit) {
  [[maybe_unused]] auto& [variable, source, hosts, header, query, allows_foreign, one_of,
                          is_optional, remedy, origin, scope, alias] = secret;
  visit(variable, hosts, header, query, allows_foreign, origin, scope, alias);
}

void visit_members(MaybeConst<Policy> auto& policy, auto& visit) {
  [[maybe_unused]] auto& [profiles, hide, show, workspace_mode, is_live, auto_sync, read,
                          copy_to_home, home_files, etc_files, keep, lists_keep, passed_variables,
                          set_variables, plain_variables, limits, terminal, unlisted,
                          unlisted_origin, reading_origin, read_budget, allows_any_host,
                          proxy_resolves_unlisted, upstream_proxy, proxy_resolves, address_pool,
                          ca_files, routes, published, rules, secrets, endpoints, tools,
                          approval_timeout_ms, approval_command, max_scope, max_scope_origin,
                          ceiling, narrowed_to, ceiling_file, backends, allows_root, collector] =
      policy;
  visit(limits.tokens, unlisted, unlisted_origin, routes, rules, secrets, endpoints, tools,
        max_scope, max_scope_origin, ceiling, narrowed_to, ceiling_file);
  visit(reading_origin, read_budget, allows_any_host);
}

template <typename T>
concept PlainField = std::is_integral_v<T> || std::is_enum_v<T> || std::same_as<T, std::string>;

class PolicyPacker {
 public:
  void operator()(const auto&... values) { (put(values), ...); }
  const std::string& bytes() const { return writer_.bytes(); }

 private:
  template <typename T>
  void put(const T& value) {
    if constexpr (PlainField<T>) {
      writer_(value);
    } else if constexpr (std::same_as<T, HostPattern>) {
      writer_(value.str());
    } else if constexpr (requires { *value; }) {
      writer_(static_cast<bool>(value));
      if (value) put(*value);
    } else if constexpr (requires { value.size(); }) {
      writer_(value.size());
      for (const auto& element : value) put(element);
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else {
      visit_members(value, *this);
    }
  }

  ipc::FieldWriter writer_;
};

class PolicyUnpacker {
 public:
  explicit PolicyUnpacker(std::string_view bytes) : reader_(bytes) {}
  void operator()(auto&... values) { (get(values), ...); }
  bool is_whole() const { return has_valid_hosts_ && reader_.read_exactly(); }

 private:
  // A HostPattern cannot be empty, so each begins as one that matches no real name.
  template <typename T>
  T next() {
    T value = [] {
      if constexpr (std::same_as<T, HostPattern> || std::same_as<T, NetworkRule>) {
        return T{HostPattern::parse("unread.invalid").value()};
      } else {
        return T{};
      }
    }();
    get(value);
    return value;
  }

  template <typename T>
  void get(T& value) {
    if constexpr (PlainField<T>) {
      reader_(value);
    } else {
      visit_members(value, *this);
    }
  }
  void get(HostPattern& pattern) {
    auto parsed = HostPattern::parse(next<std::string>());
    has_valid_hosts_ = has_valid_hosts_ && parsed.has_value();
    if (parsed) pattern = std::move(*parsed);
  }
  template <typename T>
  void get(std::optional<T>& value) {
    if (next<bool>()) value = next<T>();
  }
  void get(std::shared_ptr<const Policy>& policy) {
    if (next<bool>()) policy = std::make_shared<const Policy>(next<Policy>());
  }
  template <typename T>
  void get(std::vector<T>& values) {
    values.clear();
    for (auto left = next<size_t>(); left > 0 && reader_.is_intact(); --left)
      values.push_back(next<T>());
  }
  void get(std::map<Endpoint, Endpoint>& routes) {
    for (auto left = next<size_t>(); left > 0 && reader_.is_intact(); --left)
      get(routes[next<Endpoint>()]);
  }

  ipc::FieldReader reader_;
  bool has_valid_hosts_ = true;
};

}  // namespace

std::string pack_network_policy(const Policy& policy) {
  PolicyPacker packer;
  packer(policy);
  return packer.bytes();
}

Result<Policy> unpack_network_policy(std::string_view bytes) {
  PolicyUnpacker unpacker(bytes);
  Policy policy;
  unpacker(policy);
  if (!unpacker.is_whole()) return fail("received a malformed policy");
  return policy;
}

}  // namespace redoubt::policy
