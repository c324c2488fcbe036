#include "image/pull/repository.h"

#include <algorithm>

#include "base/crypto.h"
#include "image/pull/challenge.h"

namespace redoubt::image {
namespace {

constexpr int kMaxRedirects = 10;
constexpr int kMaxFruitlessTries = 3;
constexpr int kMaxTries = 50;
constexpr int kUnauthorized = 401;
constexpr int kCreated = 201;
constexpr int kPartialContent = 206;
constexpr const char* kAcceptManifests =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json";

bool is_on_loopback(const std::string& registry) {
  const std::string_view host = cut(registry, ':').before;
  return host == "localhost" || host == "127.0.0.1" || registry.starts_with("[::1]");
}

std::string authority_of(const std::string& url) {
  const size_t scheme = url.find("://");
  const std::string rest = scheme == std::string::npos ? "" : url.substr(scheme + 3);
  return rest.substr(0, rest.find_first_of("/?#"));
}

// The scheme, host and port, with the slash that ends them.
std::string origin_of(const std::string& url) {
  const std::string_view scheme = cut(url, ':').before;
  std::string authority = authority_of(url);
  if (const std::string_view usual = scheme == "https" ? ":443" : ":80"; authority.ends_with(usual))
    authority.resize(authority.size() - usual.size());
  return concat(scheme, "://", authority, "/");
}

std::string form_field(std::string_view name, std::string_view value) {
  std::string field = concat(name, "=");
  for (const char& byte : value) {
    const bool is_plain = is_alphanumeric(byte) || contains(std::string_view("-._~"), byte);
    field += is_plain ? std::string(1, byte) : "%" + upper_case(to_hex({&byte, 1}));
  }
  return field;
}

auto collect_into(std::string& text) {
  return [&text](int /*status*/, std::string_view piece) -> Result<> {
    text += piece;
    return text.size() <= kMaxDocumentSize ? Result<>() : fail("its reply is larger than 4MiB");
  };
}

}  // namespace

RemoteRepository::RemoteRepository(curl::HttpClient& client, const ImageReference& image,
                                   const RegistryAccess& access, Purpose purpose)
    : client_(client),
      image_(image),
      access_(access),
      purpose_(purpose),
      origin_(concat(access.plain_http ? "http://" : "https://",
                     image.registry == kDefaultRegistry ? "registry-1.docker.io" : image.registry,
                     "/")) {}

// A credential goes only to the origin that it was meant for, and TLS is never given up.
Result<curl::HttpReply> RemoteRepository::follow(curl::HttpFetch request,
                                                 const std::string& authorization) {
  const std::string first = origin_of(request.url);
  const Strings headers = request.headers;
  bool needs_tls = origin_.starts_with("https://");
  for (int hops = 0; hops <= kMaxRedirects; ++hops) {
    const std::string origin = origin_of(request.url);
    if (!origin.starts_with("https://") && (needs_tls || !origin.starts_with("http://")))
      return fail(
          concat("the registry leads on to ", origin.substr(0, 200), ", which is not HTTPS"));
    needs_tls = origin.starts_with("https://");
    request.headers = headers;
    request.skips_proxy =
        is_on_loopback(image_.registry) && is_on_loopback(authority_of(request.url));
    if (origin == first && !authorization.empty())
      request.headers.push_back("Authorization: " + authorization);
    curl::HttpReply reply = TRY(client_.fetch(request));
    if (reply.status / 100 != 3 || reply.location.empty() || !request.form.empty()) {
      // Nor may another host ask for one.
      if (origin != first) reply.headers.remove("WWW-Authenticate");
      return reply;
    }
    request.url = reply.location;
  }
  return fail(concat("the registry redirects more than ", kMaxRedirects, " times"));
}

Result<std::string> RemoteRepository::fetch_token(const std::string& realm,
                                                  const std::string& service) {
  const bool has_identity = login_ && !login_->identity_token.empty();
  std::string query =
      form_field("scope", concat("repository:", image_.repository,
                                 purpose_ == Purpose::kPush ? ":pull,push" : ":pull"));
  // OAuth has all scopes in one field.
  if (!mount_source_.empty()) {
    const std::string more = form_field("scope", concat("repository:", mount_source_, ":pull"));
    query += has_identity ? concat("%20", cut(more, '=').after) : "&" + more;
  }
  if (!service.empty()) query += "&" + form_field("service", service);
  std::string text;
  curl::HttpFetch request{.url = realm, .on_body = collect_into(text)};
  std::string authorization;
  if (has_identity) {
    request.form = concat(query, "&grant_type=refresh_token&client_id=redoubt&",
                          form_field("refresh_token", login_->identity_token));
  } else {
    request.url += concat(has_text(realm, "?") ? "&" : "?", query);
    if (login_) authorization = "Basic " + login_->basic;
  }
  const curl::HttpReply reply = TRY(follow(request, authorization));
  if (reply.status / 100 != 2) return explain(reply);
  const JsonValue json = JsonValue::parse(text).value_or(JsonValue());
  const std::string& token = json[json["token"].text().empty() ? "access_token" : "token"].text();
  if (token.empty() ||
      !std::ranges::all_of(token, [](char byte) { return byte > ' ' && byte <= '~'; }))
    return fail(origin_of(realm) + " gave no usable token");
  return token;
}

Result<> RemoteRepository::answer(const curl::HttpReply& refusal) {
  if (!std::exchange(has_sought_login_, true)) login_ = TRY(find_login(access_.logins, image_));
  bool takes_basic = false;
  for (const std::string& header : refusal.headers.values("WWW-Authenticate")) {
    Challenge challenge = Challenge::parse(header);
    takes_basic = takes_basic || challenge.scheme == "basic";
    if (challenge.scheme != "bearer") continue;
    authorization_ = "Bearer " + TRY(fetch_token(challenge.parameters["realm"],
                                                 challenge.parameters["service"]));
    return {};
  }
  if (!takes_basic || !login_) return explain(refusal);
  authorization_ = "Basic " + login_->basic;
  return {};
}

Failure RemoteRepository::explain(const curl::HttpReply& reply) const {
  const JsonValue json = JsonValue::parse(reply.body).value_or(JsonValue());
  const std::vector<JsonValue>& errors = json["errors"].items();
  const std::string said = errors.empty() ? "" : errors[0]["message"].text().substr(0, 200);
  const std::string status = concat(" (", reply.status, said.empty() ? "" : ": ", said, ")");
  const std::string log_in =
      concat("log in with docker, podman or skopeo: docker login ", image_.registry);
  if (reply.status == kUnauthorized || reply.status == 403) {
    const std::string bare =
        concat(purpose_ == Purpose::kPush ? "a push" : "a pull", " without a login");
    return fail(concat("the registry refuses ", login_ ? "your login" : bare, status),
                "check the image's name, and " + log_in);
  }
  if (purpose_ == Purpose::kPush && reply.status / 100 == 4 && reply.status != 429)
    return fail("the registry refuses it" + status,
                "check that the repository exists, and takes OCI images under this tag");
  if (reply.status == 404)
    return fail("the registry does not have it" + status, "check the image's name and tag");
  return fail("the registry failed" + status,
              reply.status == 429 ? "wait a while, or " + log_in : "try again later");
}

Result<curl::HttpReply> RemoteRepository::send(const std::string& place, curl::HttpFetch request) {
  const auto attempt = [&] {
    request.url = has_text(cut(place, '?').before, "://")
                      ? place
                      : concat(origin_, "v2/", image_.repository, "/", place);
    return follow(request, origin_of(request.url) == origin_of(origin_) ? authorization_ : "");
  };
  auto reply = attempt();
  if (!reply && reply.error().kind == ErrorKind::kUnsupported && !has_answered_ &&
      is_on_loopback(image_.registry)) {
    origin_ = concat("http://", image_.registry, "/");
    reply = attempt();
  }
  has_answered_ = true;
  // A token lasts some minutes, so this may happen again at any request.
  if (!reply || reply->status != kUnauthorized || origin_of(request.url) != origin_of(origin_))
    return reply;
  TRY(answer(*reply));
  return attempt();
}

Result<> RemoteRepository::get(const std::string& path, curl::HttpFetch request) {
  const curl::HttpReply reply = TRY(send(path, std::move(request)));
  return reply.status / 100 == 2 ? Result<>() : explain(reply);
}

Result<bool> RemoteRepository::upload_blob(const Descriptor& blob, const curl::HttpUpload& upload,
                                           const std::string& source) {
  if (TRY(send("blobs/" + blob.digest, {.method = "HEAD"})).status / 100 == 2) return false;
  if (std::exchange(mount_source_, source) != source && authorization_.starts_with("Bearer"))
    authorization_.clear();
  const std::string query = source.empty() ? ""
                                           : concat("?", form_field("mount", blob.digest), "&",
                                                    form_field("from", source));
  const curl::HttpReply begun =
      TRY(send("blobs/uploads/" + query, {.method = "POST", .upload = curl::HttpUpload()}));
  if (begun.status == kCreated && !source.empty()) return false;
  // The other repository may be gone, or closed to this login.
  if (begun.status / 100 != 2)
    return source.empty() ? explain(begun) : upload_blob(blob, upload, "");

  const Strings locations = begun.headers.values("Location");
  if (locations.empty()) return fail("the registry does not say where to send a layer");
  std::string place =
      locations[0].starts_with('/') ? origin_ + locations[0].substr(1) : locations[0];
  if (!has_text(cut(place, '?').before, "://")) place.insert(0, "blobs/uploads/");
  place += concat(has_text(place, "?") ? "&" : "?", form_field("digest", blob.digest));
  TRY(get(
      place,
      {.headers = {"Content-Type: application/octet-stream"}, .method = "PUT", .upload = upload}));
  return true;
}

Result<bool> RemoteRepository::put_blob(const Descriptor& blob, const curl::HttpUpload& upload,
                                        const std::string& source) {
  for (int tries = 1;; ++tries) {
    auto sent = upload_blob(blob, upload, source);
    if (sent || sent.error().kind != ErrorKind::kUnavailable || tries == kMaxFruitlessTries)
      return sent;
  }
}

Result<> RemoteRepository::put_manifest(const std::string& manifest, std::string_view media_type) {
  const Fd file = TRY(memory_file(manifest));
  return get("manifests/" + image_.tag, {.headers = {concat("Content-Type: ", media_type)},
                                         .method = "PUT",
                                         .upload = curl::HttpUpload{file.get(), manifest.size()}});
}

Result<std::string> RemoteRepository::read_manifest(const std::string& tag_or_digest) {
  std::string text;
  TRY(get("manifests/" + tag_or_digest,
          {.headers = {kAcceptManifests}, .on_body = collect_into(text)}));
  return text;
}

Result<std::string> RemoteRepository::first_manifest() {
  const std::string& wanted = image_.digest.empty() ? image_.tag : image_.digest;
  auto text = read_manifest(wanted);
  if (text && !image_.digest.empty()) TRY(Descriptor{image_.digest}.expect(0, digest_of(*text)));
  return text;
}

Result<std::string> RemoteRepository::manifest(const Descriptor& wanted) {
  std::string text = TRY(read_manifest(wanted.digest));
  TRY(wanted.expect(text.size(), digest_of(text)));
  return text;
}

Result<std::string> RemoteRepository::document(const Descriptor& wanted) {
  std::string text;
  TRY(download(wanted, std::bind_front(collect_into(text), 0)));
  return text;
}

Result<> RemoteRepository::download(const Descriptor& wanted,
                                    const std::function<Result<>(std::string_view)>& take) {
  Sha256 sum;
  uint64_t have = 0;
  for (int tries = 1, fruitless = 0; have < wanted.size; ++tries) {
    const uint64_t had = have;
    uint64_t repeated = have;
    curl::HttpFetch request;
    if (have > 0) request.headers = {concat("Range: bytes=", have, "-")};
    request.on_body = [&](int status, std::string_view piece) -> Result<> {
      // A server may ignore the range, and send all of it again.
      const uint64_t skipped =
          status == kPartialContent ? 0 : std::min<uint64_t>(repeated, piece.size());
      repeated -= skipped;
      piece.remove_prefix(skipped);
      if (piece.size() > wanted.size - have) return wanted.expect(UINT64_MAX, wanted.digest);
      have += piece.size();
      sum.add(piece);
      return take(piece);
    };
    auto got = get("blobs/" + wanted.digest, request);
    if (got) break;
    fruitless = have > had ? 0 : fruitless + 1;
    if (got.error().kind != ErrorKind::kUnavailable || fruitless == kMaxFruitlessTries ||
        tries == kMaxTries)
      return got;
  }
  return wanted.expect(have, concat(kDigestPrefix, sum.finish_hex()));
}

}  // namespace redoubt::image
