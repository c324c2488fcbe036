#include "gateway/broker/credential_places.h"

#include <algorithm>

#include "base/crypto.h"
#include "net/key_shapes.h"
#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

using gateway_protocol::Credential;

constexpr std::string_view kUsualHeaders[] = {"authorization", "x-api-key",      "api-key",
                                              "apikey",        "x-goog-api-key", "private-token",
                                              "x-auth-token"};
// No value is put into these unless a secret names them, but servers take credentials from them.
constexpr std::string_view kOtherHeaders[] = {"x-access-token",
                                              "x-api-token",
                                              "x-token",
                                              "x-authorization",
                                              "x-forwarded-authorization",
                                              "job-token",
                                              "deploy-token",
                                              "x-vault-token",
                                              "ocp-apim-subscription-key",
                                              "x-goog-iam-authorization-token",
                                              "x-amz-security-token",
                                              "x-amz-s3session-token",
                                              "x-nuget-apikey",
                                              "x-jfrog-art-api"};
constexpr std::string_view kOtherParameters[] = {
    "access_token",   "oauth_token",      "bearer_token",     "private_token",
    "job_token",      "auth_token",       "api_key",          "api-key",
    "apikey",         "client_secret",    "subscription-key", "$key",
    "awsaccesskeyid", "x-amz-credential", "googleaccessid",   "x-goog-credential"};
constexpr size_t kLongestScheme = 16;
constexpr size_t kMaxPlaces = 64;
// Google takes headers, credentials among them, from other parameters that begin with "$".
constexpr std::string_view kPlainGoogleParameters[] = {"$alt", "$fields", "$prettyprint",
                                                       "$.xgafv"};

// A header's value, taken apart around its credential.
struct Carried {
  std::string scheme;  // with its space
  std::string before;  // within the base64 of a Basic login
  std::string credential;
  std::string after;
  bool is_basic = false;

  std::string encoded(const std::string& value) const {
    return is_basic ? to_base64(concat(before, value, after)) : value;
  }
};

// Servers take a token from either half of a login, so the other half must be no token too.
Carried take_apart_login(std::string scheme, const std::string& login) {
  const Halves halves = cut(login, ':');
  Carried carried{.scheme = std::move(scheme), .credential = login, .is_basic = true};
  if (net::is_filler_password(halves.after)) {
    carried.credential = halves.before;
    carried.after = login.substr(halves.before.size());
  } else if (net::is_plain_user_name(halves.before)) {
    carried.before = concat(halves.before, ":");
    carried.credential = halves.after;
  }
  return carried;
}

Carried take_apart(std::string_view value, bool is_named) {
  const Halves words = cut(value, ' ');
  const std::string scheme = lower_case(words.before);
  const std::string rest(trim(words.after));
  if (const auto login = scheme == "basic" ? from_base64(rest) : std::nullopt)
    return take_apart_login(concat(words.before, " "), *login);
  const bool may_be_scheme =
      words.found && scheme.size() <= kLongestScheme &&
      scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string::npos;
  if (scheme == "bearer" || scheme == "token" || (is_named && may_be_scheme))
    return {.scheme = concat(words.before, " "), .credential = rest};
  return {.credential = std::string(value)};
}

// Finds the places, and words each as it would be with its secret's value.
class PlaceWalker {
 public:
  // `found` may be null.
  PlaceWalker(const Credentials& own, std::vector<CredentialPlace>* found)
      : own_(own), found_(found) {}

  // These two give the new text, where a value belongs in it.
  std::optional<std::string> walk_header(const net::Header& header) {
    const auto may_mean_it = [&](const Credential& secret) {
      return net::is_read_as(header.name, secret.placeholder.header);
    };
    if (net::is_read_as(header.name, "sec-websocket-protocol")) walk_subprotocols(header.value);
    if (!net::is_read_as_any(header.name, kUsualHeaders) &&
        !net::is_read_as_any(header.name, kOtherHeaders) && std::ranges::none_of(own_, may_mean_it))
      return std::nullopt;
    const std::string name = lower_case(header.name);
    const auto names_it = [&](const Credential& secret) {
      return secret.placeholder.header == name;
    };
    const Carried carried = take_apart(header.value, std::ranges::any_of(own_, names_it));
    const auto belongs = [&](const Credential& secret) {
      return contains(kUsualHeaders, name) || names_it(secret);
    };
    const Credential* secret = owner_of(carried.credential, belongs);
    note(carried.credential, secret, "the ", name, " header");
    if (secret == nullptr || secret->values.empty()) return std::nullopt;
    forms_.emplace_back(carried.encoded(secret->values[0]), carried.encoded(carried.credential));
    return carried.scheme + forms_.back().first;
  }

  std::optional<std::string> walk_target(const net::MessageHead& request) {
    const Halves target = cut(request.target, '?');
    if (!target.found) return std::nullopt;
    const bool is_google =
        cut(join(request.headers.values("host"), ""), ':').before.ends_with(".googleapis.com");
    std::string rewritten = concat(target.before, "?");
    // Some servers cut a query at ";" too.
    for (std::string_view rest = target.after; !rest.empty();) {
      const size_t end = std::min(rest.find_first_of("&;"), rest.size());
      rewritten.append(walk_parameter(rest.substr(0, end), is_google)).append(rest.substr(end, 1));
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return rewritten;
  }

  void walk_form(std::string_view form) {
    net::for_each_parameter(form, [&](const std::string& name, std::string_view value) {
      if (name == "token" || is_credential_parameter(name, false))
        note(net::decode_escapes(value), nullptr, "the form's ", name);
    });
  }

  SentForms take_forms() { return std::move(forms_); }

 private:
  template <typename... Words>
  void note(const std::string& value, const Credential* secret, const Words&... description) {
    if (found_ != nullptr && !value.empty() && found_->size() < kMaxPlaces)
      found_->push_back({concat(description...), value, secret});
  }

  template <typename Belongs>
  const Credential* owner_of(const std::string& text, Belongs belongs) const {
    const auto found = std::ranges::find_if(own_, [&](const Credential& secret) {
      return secret.placeholder.text == text &&
             net::role_of(secret.placeholder.name) == net::SecretRole::kToken && belongs(secret);
    });
    return found == own_.end() ? nullptr : &*found;
  }

  // A browser cannot set headers on a WebSocket, so some APIs take a key as a subprotocol.
  void walk_subprotocols(const std::string& list) {
    for (const std::string& item : split(list, ',')) {
      const std::string folded = lower_case(item);
      if (has_text(folded, "api-key.") || has_text(folded, "bearer"))
        note(item.substr(item.find('.') + 1), nullptr, "a WebSocket subprotocol");
    }
  }

  bool is_credential_parameter(const std::string& name, bool is_google) const {
    const auto may_mean_it = [&](const Credential& secret) {
      return net::parameter_as_servers_read(secret.placeholder.query) == name;
    };
    const bool is_googles =
        name == "key" || (name.starts_with('$') && !contains(kPlainGoogleParameters, name));
    return !name.empty() && (contains(kOtherParameters, name) || (is_google && is_googles) ||
                             std::ranges::any_of(own_, may_mean_it));
  }

  std::string walk_parameter(std::string_view item, bool is_google) {
    const Halves spelled = cut(item, '=');
    const std::string as_read = net::parameter_as_servers_read(spelled.before);
    if (!is_credential_parameter(as_read, is_google)) return std::string(item);
    const std::string name = net::decode_escapes(spelled.before);
    const std::string value = net::decode_escapes(spelled.after);
    const Credential* secret =
        owner_of(value, [&](const Credential& one) { return one.placeholder.query == name; });
    note(value, secret, "the query's ", as_read);
    if (secret == nullptr || secret->values.empty()) return std::string(item);
    forms_.emplace_back(net::encode_escapes(secret->values[0]), net::encode_escapes(value));
    return concat(spelled.before, "=", forms_.back().first);
  }

  const Credentials& own_;
  std::vector<CredentialPlace>* found_;
  SentForms forms_;
};

}  // namespace

std::vector<CredentialPlace> find_credentials(const net::MessageHead& request,
                                              std::string_view form, const Credentials& own) {
  std::vector<CredentialPlace> found;
  PlaceWalker walker(own, &found);
  for (const net::Header& header : request.headers) walker.walk_header(header);
  walker.walk_target(request);
  walker.walk_form(form);
  if (found.size() == kMaxPlaces) found.push_back({"one of too many places", "unread"});
  return found;
}

SentForms put_in_tokens(net::MessageHead& request, const Credentials& own) {
  PlaceWalker walker(own, nullptr);
  for (net::Header& header : request.headers) {
    if (auto value = walker.walk_header(header)) {
      header.value = std::move(*value);
      header.is_secret = true;
    }
  }
  if (auto target = walker.walk_target(request)) request.target = std::move(*target);
  return walker.take_forms();
}

}  // namespace redoubt::gateway
