#include "policy/catalogue/aws.h"

#include <algorithm>

#include "base/glob.h"
#include "base/path.h"
#include "policy/catalogue/call_index.h"
#include "policy/catalogue/paths.h"
#include "policy/catalogue/storage_settings.h"

namespace redoubt::policy::catalogue {
namespace {

// An action's first word, after any "Batch" or "Admin".
constexpr std::string_view kReadingVerbs[] = {
    "Describe", "List",  "Get",      "Lookup",   "Search",   "Query",  "Scan",
    "Count",    "Check", "Validate", "Simulate", "Estimate", "Preview"};

// The parameters of an upload to S3. Any other names a setting of the bucket or the object.
constexpr std::string_view kUploadParameters =
    "uploads uploadid partnumber x-id x-amz-* awsaccesskeyid signature expires";

constexpr std::string_view kStorageControlPaths = "/v20180820/** /WriteGetObjectResponse";

constexpr std::string_view kCustomersHosts =
    "*.execute-api.*.amazonaws.com *.lambda-url.*.on.aws *.appsync-api.*.amazonaws.com "
    "*.*.es.amazonaws.com *.*.aoss.amazonaws.com";

bool has_reading_verb(std::string_view action) {
  if (action.starts_with("Batch") || action.starts_with("Admin")) action.remove_prefix(5);
  const size_t end = action.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1);
  return contains(kReadingVerbs, action.substr(0, end)) && !action.starts_with("CheckIn");
}

bool is_listed(std::span<const AwsActions> table, std::string_view service,
               const std::string& action) {
  const std::string name = lower_case(action);
  return std::ranges::any_of(table, [&](const AwsActions& row) {
    return glob_matches(row.service, service) && matches_any(row.actions, name);
  });
}

std::vector<net::Parameter> query_of(const HttpRequest& request) {
  const std::string target = request.target.str();
  return net::parse_query(cut(target, '?').after);
}

Strings storage_settings(const HttpRequest& request) {
  Strings names = settings_of_upload(request);
  for (const net::Parameter& parameter : query_of(request)) {
    if (!matches_any(kUploadParameters, lower_case(parameter.name)) &&
        !contains(names, parameter.name))
      names.push_back(parameter.name);
  }
  return names;
}

bool is_customers_api(const net::HostName& host, std::string_view service) {
  static const Patterns hosts(kCustomersHosts);
  return hosts.match(host.str()) ||
         (service == "execute-api" && !host.str().ends_with(".amazonaws.com"));
}

}  // namespace

std::string_view aws_service_at(const net::HostName& host) {
  constexpr std::string_view kDomain = ".amazonaws.com";
  std::string_view name = host.str();
  if (!name.ends_with(kDomain)) return {};
  name.remove_suffix(kDomain.size());
  const Halves labels = cut(name, '.');
  const bool is_region = std::ranges::count(labels.after, '-') >= 2 &&
                         !has_text(labels.after, ".") && !labels.after.starts_with("s3");
  return !labels.found || is_region ? labels.before : std::string_view();
}

Strings actions_in_query(const HttpRequest& request) {
  Strings actions;
  for (const net::Parameter& parameter : query_of(request)) {
    if (equal_ignoring_case(parameter.name, "action")) actions.push_back(parameter.value);
  }
  return actions;
}

std::optional<AwsCall> AwsCall::of(const HttpRequest& request, const std::string& method) {
  const std::string& signed_for = request.facts.aws_service;
  const std::string_view service =
      signed_for.empty() ? aws_service_at(request.host) : std::string_view(signed_for);
  if (service.empty()) return std::nullopt;
  return AwsCall(request, method, service);
}

AwsCall::AwsCall(const HttpRequest& request, const std::string& method, std::string_view service)
    : request_(request),
      method_(method),
      service_(service),
      is_customers_api_(is_customers_api(request.host, service)),
      is_storage_((service == "s3" || service == "s3express") &&
                  !matches_any(kStorageControlPaths, request.target.path())),
      is_named_by_action_(!is_customers_api_ && !is_storage_ &&
                          matches_any("/ /service/*/operation/*", request.target.path())) {
  if (is_storage_) {
    if (!is_plain_read(method)) actions_ = storage_settings(request);
  } else if (!is_customers_api_) {
    actions_ = request.facts.aws_actions;
    // The body of an unsigned request was not searched, and may name another action.
    if (request.facts.aws_service.empty() && is_plain_read(method))
      actions_ = actions_in_query(request);
  }
}

bool AwsCall::lacks_action() const {
  return is_named_by_action_ && actions_.empty() && !is_plain_read(method_);
}

bool AwsCall::reads(const std::string& action) const {
  return (!is_storage_ && has_reading_verb(action)) ||
         is_listed(reading_aws_actions(), service_, action);
}

bool AwsCall::is_read() const {
  static const CallIndex reading(reading_aws_calls());
  if (!std::ranges::all_of(actions_, [&](const std::string& action) { return reads(action); }))
    return false;
  if (is_named_by_action_ || is_storage_) return method_ == "POST" && !actions_.empty();
  // AWS routes by the path as it is sent, whose parameters are often ARNs with escaped slashes.
  return !is_customers_api_ && reading.fits_all(service_, method_, {request_.target.path()});
}

Effect AwsCall::effect_of_actions() const {
  Strings writes = actions_;
  std::erase_if(writes, [&](const std::string& action) {
    return reads(action) || is_listed(harmless_aws_actions(), service_, action);
  });
  if (writes.empty()) return {};
  const bool is_irreversible = std::ranges::any_of(writes, [&](const std::string& action) {
    return is_listed(irreversible_aws_actions(), service_, action);
  });
  return {is_irreversible ? Effect::Kind::kOperation : Effect::Kind::kUnvetted,
          concat("the AWS action ", service_, ":", join(writes, ","))};
}

Effect AwsCall::effect_of_path() const {
  static const CallIndex harmless(harmless_aws_calls());
  const std::string path = loosened(request_.target.path());
  const bool writes_by_get = service_ == "iot" && path.starts_with("/confirmdestination/");
  if ((is_plain_read(method_) && !writes_by_get) || is_read() ||
      harmless.fits_all(service_, method_, {path}))
    return {};
  // As in POST /v1/terminatejob.
  const std::string last = base_name(loosened(net::decode_escapes(path)));
  if (is_listed(irreversible_aws_actions(), service_, last))
    return {Effect::Kind::kKnownCall, concat("the AWS action ", service_, ":", last)};
  if (is_customers_api_) return {};
  return {Effect::Kind::kUnvetted, concat("this call to AWS (", service_, ")")};
}

Effect AwsCall::effect() const {
  if (lacks_action()) {
    return {request_.facts.aws_service.empty() ? Effect::Kind::kUnvetted : Effect::Kind::kOperation,
            "an AWS call that names no action"};
  }
  Effect found = effect_of_actions();
  if (found || is_named_by_action_) return found;
  // What is left at S3 is an upload, or a DELETE, which asks anywhere.
  return is_storage_ ? Effect() : effect_of_path();
}

std::string AwsCall::issued_credential() const {
  static const CallIndex issuing(issuing_aws_calls());
  if (request_.facts.aws_actions.empty() && (!is_plain_read(method_) || is_named_by_action_) &&
      (service_ == "sts" || service_ == "iam"))
    return "whatever an unnamed AWS action gives";
  for (const std::string& action : request_.facts.aws_actions) {
    // WAF's token only orders changes.
    if (action != "GetChangeToken" && is_listed(issuing_aws_actions(), service_, action))
      return concat("AWS credentials (", action, ")");
  }
  if (is_customers_api_ ||
      issuing.find(service_, method_, loose_readings(request_.target.readings())) == nullptr)
    return {};
  return concat("AWS credentials (", service_, ")");
}

}  // namespace redoubt::policy::catalogue
