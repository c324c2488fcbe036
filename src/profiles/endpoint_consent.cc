#include "profiles/endpoint_consent.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "base/report.h"
#include "policy/decide.h"
#include "terminal/prompt.h"

namespace redoubt::profiles {
namespace {

// The consents are files, endpoints.v1/KEY/URL, where both names are the start of a hash.
std::string short_digest(std::string_view text) {
  constexpr size_t kDigits = 16;
  return sha256_hex(concat("redoubt endpoint consent\n", text)).substr(0, kDigits);
}

std::string source_identity(const policy::SecretSource& source) {
  return concat("source\n", join(source.words, "\n"), "\n", source.field);
}

std::string consents_path(const store::Host& host) {
  return join_path(host.state_path(), "endpoints.v1");
}

std::string consent_path(const std::string& directory, const std::string& identity,
                         const std::string& url) {
  return concat(directory, "/", short_digest(identity), "/", short_digest(url));
}

// A key that is renewed by design is identified by its source, and any other by its value.
std::string key_identity(const secrets::Secret& secret) {
  const policy::SecretSource& source = secret.grant.source;
  const bool is_renewed =
      source.kind == policy::SecretSource::Kind::kCommand || !source.expires.empty();
  return is_renewed ? source_identity(source) : "value\n" + secret.values[0];
}

// All that one variable or setting has changed, which one answer settles.
struct ConsentQuestion {
  const policy::ServiceEndpoint* first = nullptr;
  Strings urls;
  Strings keys;                                // where each comes from
  std::map<std::string, std::string> records;  // the files to write, each with its URL
  Strings reads;                               // of registries: each, with its token
  bool may_be_private = false;

  std::string subject() const {
    if (!reads.empty())
      return concat("the profile ", first->profile, " would read ", join(reads, ", and "),
                    may_be_private ? ", even at a private address" : "");
    const std::string sent = keys.empty() ? "its requests, with no key," : join(keys, " and ");
    return concat("the profile ", first->profile, " would send ", sent, " to ", join(urls, " and "),
                  first->is_usual() ? ", though you accepted that key for another endpoint"
                                    : concat(", which ", first->named_by, " names"));
  }
};

void add_new_pairs(const std::string& directory, const policy::ServiceEndpoint& endpoint,
                   const secrets::Vault& vault, ConsentQuestion& question) {
  const auto add_if_new = [&](const std::string& identity) {
    const std::string record = consent_path(directory, identity, endpoint.url);
    if (file_status(record) || (endpoint.is_usual() && !file_status(parent_path(record))))
      return false;
    question.records[record] = endpoint.url;
    if (question.first == nullptr) question.first = &endpoint;
    if (!contains(question.urls, endpoint.url)) question.urls.push_back(endpoint.url);
    return true;
  };
  bool has_key = false;
  for (const secrets::Secret& secret : vault.secrets()) {
    if (!secret.grant.is_for(net::HostName::parse(endpoint.server.host).value()) ||
        !secret.grant.scope.empty())
      continue;
    has_key = true;
    if (contains(endpoint.written_secrets, secret.grant.variable)) continue;
    const policy::SecretSource& source = secret.grant.source;
    const std::string key = source.kind == policy::SecretSource::Kind::kCommand
                                ? "the key that your helper command prints"
                                : "the key in " + secrets::source_name(source);
    if (add_if_new(key_identity(secret)) && !contains(question.keys, key))
      question.keys.push_back(key);
  }
  if (!has_key && !endpoint.is_usual()) add_if_new("no key");
}

// Many registries' tokens last for hours, so each is known by its source.
std::string token_identity(const policy::SecretSource* token) {
  return token == nullptr ? "no token" : source_identity(*token);
}

void add_new_registry(const std::string& directory, const policy::ServiceEndpoint& registry,
                      const policy::Policy& policy, ConsentQuestion& question) {
  if (contains(registry.written_secrets, registry.secret)) return;
  const auto secret =
      std::ranges::find(policy.secrets, registry.secret, &policy::SecretGrant::variable);
  const bool has_token = secret != policy.secrets.end();
  const std::string record =
      consent_path(directory, token_identity(has_token ? &secret->source : nullptr), registry.url);
  if (file_status(record) || !question.records.emplace(record, registry.url).second) return;
  // It covers a later run that reads the registry with no brokered token, too.
  question.records.emplace(consent_path(directory, token_identity(nullptr), registry.url),
                           registry.url);
  if (question.first == nullptr) question.first = &registry;
  question.urls.push_back(registry.url);
  if (may_be_private(policy, registry.server)) question.may_be_private = true;
  question.reads.push_back(concat(
      registry.url, " (from ", registry.named_by, ") with ",
      has_token
          ? "the token in " + secrets::source_name({secret->source.kind, secret->source.words})
          : "no token"));
}

Result<> ask_for_consent(const ConsentQuestion& question) {
  if (!terminal::can_prompt()) {
    return fail(
        question.subject() + ", and that needs your consent",
        concat("if that is your own ", question.first->is_registry ? "registry" : "endpoint",
               ": redoubt trust --profile ", question.first->profile,
               " (with --yes where there is no terminal)"));
  }
  say(question.subject());
  if (terminal::choose("Allow that, from now on? [y/N]", "yn", 'n') == 'y') return {};
  if (question.first->is_registry) {
    return fail("you did not accept that registry, so nothing was started",
                concat("correct ", question.first->named_by,
                       ", or give the sandbox other settings in a policy's filesystem.files"));
  }
  return fail("you did not accept that endpoint, so nothing was sent",
              question.first->is_usual() ? "name the endpoint that the key is for"
                                         : "correct or remove " + question.first->named_by);
}

}  // namespace

bool has_registry_consent(const store::Host& host, const policy::SecretSource* token,
                          const std::string& url) {
  return file_status(consent_path(consents_path(host), token_identity(token), url)).has_value();
}

Result<size_t> require_endpoint_consent(const store::Host& host, const policy::Policy& policy,
                                        const secrets::Vault& vault, bool accepts_all) {
  const std::string directory = consents_path(host);
  size_t count = 0;
  // Providers' own endpoints come last, so that they see the consents just given for the others.
  for (const bool is_usual : {false, true}) {
    for (const std::string& profile : policy.profiles) {
      ConsentQuestion question;
      for (const policy::ServiceEndpoint& endpoint : policy.endpoints) {
        if (endpoint.profile != profile || endpoint.is_usual() != is_usual) continue;
        endpoint.is_registry ? add_new_registry(directory, endpoint, policy, question)
                             : add_new_pairs(directory, endpoint, vault, question);
      }
      if (question.first == nullptr) continue;
      if (accepts_all) say(question.subject());
      if (!accepts_all) TRY(ask_for_consent(question));
      for (const auto& [path, url] : question.records) {
        TRY(make_directories(parent_path(path), 0700));
        TRY(TRY(Directory::open(parent_path(path))).replace(base_name(path), url + "\n"));
      }
      count += question.urls.size();
    }
  }
  return count;
}

}  // namespace redoubt::profiles
