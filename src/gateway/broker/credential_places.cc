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

// Calls `visit(place, put)` for each; `put(value)` rewrites the place, and gives what it wrote.
class PlaceWalker {
 public:
  using Put = std::function<std::string(const std::string&)>;
  using Visit = std::function<void(const CredentialPlace&, const Put&)>;
  PlaceWalker(const Credentials& own, Visit visit) : own_(own), visit_(std::move(visit)) {}

  void walk(net::MessageHead& request) const {
    for (net::Header& header : request.headers) walk_header(header);
    const Halves target = cut(request.target, '?');
    if (!target.found) return;
    const bool is_google =
        cut(join(request.headers.values("host"), ""), ':').before.ends_with(".googleapis.com");
    std::string rewritten = concat(target.before, "?");
    // Some servers cut a query at ";" too.
    for (std::string_view rest = target.after; !rest.empty();) {
      const size_t end = std::min(rest.find_first_of("&;"), rest.size());
      rewritten +=
          concat(walk_parameter(std::string(rest.substr(0, end)), is_google), rest.substr(end, 1));
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    request.target = std::move(rewritten);
  }

  void walk_form(std::string_view form) const {
    net::for_each_parameter(form, [&](const std::string& name, std::string_view value) {
      if (name == "token" || is_credential_parameter(name, false))
        visit_({concat("the form's ", name), net::decode_escapes(value)}, nullptr);
    });
  }

 private:
  template <typename Belongs>
  const Credential* owner_of(const std::string& text, Belongs belongs) const {
    const auto found = std::ranges::find_if(own_, [&](const Credential& secret) {
      return secret.placeholder.text == text &&
             net::role_of(secret.placeholder.name) == net::SecretRole::kToken && belongs(secret);
    });
    return found == own_.end() ? nullptr : &*found;
  }

  void walk_header(net::Header& header) const {
    const std::string as_read = net::name_as_servers_read(header.name);
    const auto may_mean_it = [&](const Credential& secret) {
      return secret.placeholder.header.size() == as_read.size() &&
             net::name_as_servers_read(secret.placeholder.header) == as_read;
    };
    if (as_read == "sec-websocket-protocol") walk_subprotocols(header.value);
    if (!contains(kUsualHeaders, as_read) && !contains(kOtherHeaders, as_read) &&
        std::ranges::none_of(own_, may_mean_it))
      return;
    const std::string name = lower_case(header.name);
    const auto names_it = [&](const Credential& secret) {
      return secret.placeholder.header == name;
    };
    const Carried carried = take_apart(header.value, std::ranges::any_of(own_, names_it));
    const auto belongs = [&](const Credential& secret) {
      return contains(kUsualHeaders, name) || names_it(secret);
    };
    visit_({concat("the ", name, " header"), carried.credential,
            owner_of(carried.credential, belongs)},
           [&](const std::string& value) {
             std::string encoded = carried.encoded(value);
             header.value = carried.scheme + encoded;
             header.is_secret = true;
             return encoded;
           });
  }

  // A browser cannot set headers on a WebSocket, so some APIs take a key as a subprotocol.
  void walk_subprotocols(const std::string& list) const {
    for (const std::string& item : split(list, ',')) {
      const std::string folded = lower_case(item);
      if (has_text(folded, "api-key.") || has_text(folded, "bearer"))
        visit_({"a WebSocket subprotocol", item.substr(item.find('.') + 1)}, nullptr);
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

  std::string walk_parameter(std::string item, bool is_google) const {
    const std::string spelled(cut(item, '=').before);
    const std::string name = net::decode_escapes(spelled);
    const std::string value = net::decode_escapes(cut(item, '=').after);
    const std::string as_read = net::parameter_as_servers_read(spelled);
    const auto names_it = [&](const Credential& secret) {
      return secret.placeholder.query == name;
    };
    if (!is_credential_parameter(as_read, is_google)) return item;
    visit_({concat("the query's ", as_read), value, owner_of(value, names_it)},
           [&](const std::string& real) {
             item = concat(spelled, "=", net::encode_escapes(real));
             return net::encode_escapes(real);
           });
    return item;
  }

  const Credentials& own_;
  Visit visit_;
};

}  // namespace

std::vector<CredentialPlace> find_credentials(const net::MessageHead& request,
                                              std::string_view form, const Credentials& own) {
  std::vector<CredentialPlace> found;
  net::MessageHead copy = request;
  const auto keep = [&](const CredentialPlace& place, const PlaceWalker::Put& /*put*/) {
    if (!place.value.empty() && found.size() < kMaxPlaces) found.push_back(place);
  };
  const PlaceWalker walker(own, keep);
  walker.walk(copy);
  walker.walk_form(form);
  if (found.size() == kMaxPlaces) found.push_back({"one of too many places", "unread"});
  return found;
}

SentForms put_in_tokens(net::MessageHead& request, const Credentials& own) {
  SentForms forms;
  PlaceWalker(own, [&](const CredentialPlace& place, const PlaceWalker::Put& put) {
    if (place.secret == nullptr || place.secret->values.empty()) return;
    const std::string inside = put(place.value);
    forms.emplace_back(put(place.secret->values[0]), inside);
  }).walk(request);
  return forms;
}

}  // namespace redoubt::gateway
