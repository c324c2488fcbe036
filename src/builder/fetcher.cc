#include "builder/fetcher.h"

#include <unistd.h>

#include "base/crypto.h"
#include "base/path.h"
#include "builder/grants.h"
#include "image/pull/pull.h"
#include "image/unpack/extend.h"

namespace redoubt::builder {
namespace {

constexpr const char* kFetcherPath = "/run/redoubt/fetcher";
constexpr int kMostRedirects = 10;

struct FetchRequest {
  static constexpr uint8_t kType = 1;
  std::string url;
  Strings headers;
  std::string form;
  static void fields(auto& self, auto& visit) { visit(self.url, self.headers, self.form); }
};

struct FetchedPiece {
  static constexpr uint8_t kType = 2;
  int status = 0;
  std::string bytes;
  static void fields(auto& self, auto& visit) { visit(self.status, self.bytes); }
};

struct FetchEnded {
  static constexpr uint8_t kType = 3;
  int status = 0;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string location;
  std::string body;
  static void fields(auto& self, auto& visit) {
    visit(self.status, self.headers, self.location, self.body);
  }
};

Result<FetchEnded> fetch_inside() {
  ipc::FrameBuffer input;
  input.add(TRY(read_all(STDIN_FILENO, kMiB)));
  const FetchRequest request =
      TRY(ipc::decode<FetchRequest>(TRY(input.next()).value_or(ipc::Frame())));
  const auto client =
      TRY(curl::HttpClient::open({.ca_file = variable(current_environment(), "SSL_CERT_FILE"),
                                  .on_wait = [] { return Result<>(); },
                                  .waits_for_approval = true}));
  const auto pass_on = [](int status, std::string_view piece) {
    return write_all(STDOUT_FILENO, ipc::encode(FetchedPiece{status, std::string(piece)}));
  };
  const curl::HttpReply reply = TRY(client->fetch({.url = request.url,
                                                   .headers = request.headers,
                                                   .form = request.form,
                                                   .skips_proxy = true,
                                                   .on_body = pass_on}));
  FetchEnded ended{.status = reply.status, .location = reply.location, .body = reply.body};
  for (const net::Header& header : reply.headers)
    ended.headers.emplace_back(header.name, header.value);
  return ended;
}

Result<> take_fetched(const ipc::Frame& frame, const curl::HttpFetch& request,
                      std::optional<curl::HttpReply>& reply) {
  if (frame.type == ipc::Failed::kType)
    return Failure(TRY(ipc::decode<ipc::Failed>(frame)).error());
  if (frame.type == FetchedPiece::kType) {
    const FetchedPiece piece = TRY(ipc::decode<FetchedPiece>(frame));
    return request.on_body(piece.status, piece.bytes);
  }
  const FetchEnded ended = TRY(ipc::decode<FetchEnded>(frame));
  reply = curl::HttpReply{.status = ended.status, .location = ended.location, .body = ended.body};
  for (const auto& [name, value] : ended.headers) reply->headers.add(name, value);
  return {};
}

Result<curl::HttpReply> fetch_in(StepSandbox& sandbox, const curl::HttpFetch& request,
                                 const std::function<Result<>()>& on_wait) {
  const std::string input = ipc::encode(FetchRequest{request.url, request.headers, request.form});
  ipc::FrameBuffer output;
  std::optional<curl::HttpReply> reply;
  const auto take = [&](std::string_view bytes) -> Result<> {
    output.add(bytes);
    while (const auto frame = TRY(output.next())) TRY(take_fetched(*frame, request, reply));
    return {};
  };
  const client::ExecOutcome outcome =
      TRY(sandbox.run({.command = {kFetcherPath, kFetcherRole}},
                      {.input = input, .output = {.write = take}}, on_wait));
  if (reply) return std::move(*reply);
  if (!outcome.message.empty()) return Failure(outcome.cause());
  return fail(concat("the download ended with status ", outcome.status));
}

Result<std::unique_ptr<StepSandbox>> start_fetcher(const Session& session) {
  const backend::Mount program{.kind = backend::Mount::Kind::kGranted,
                               .target = kFetcherPath,
                               .source = TRY(real_path("/proc/self/exe"))};
  return StepSandbox::start(session, session.sandbox_request({.mounts = {program}}));
}

// What the server or libcurl made of a refusal would only mislead.
Failure explain_fetch(StepSandbox& sandbox, Error error, const std::string& other_way) {
  const journal::Traffic& traffic = sandbox.finish();
  if (has_text(error.fix, "HTTPS_PROXY")) error.fix = "check the name and the network";
  if (traffic.refusals.empty()) {
    error.fix += concat(error.fix.empty() ? "" : ", or ", other_way);
    return Failure(std::move(error));
  }
  const journal::Traffic::Refusal& last = traffic.refusals.back();
  return fail(ErrorKind::kDenied, last.reason,
              last.remedy.empty() ? other_way : concat(last.remedy, ", or ", other_way));
}

// A registry on loopback may have no TLS, which the gateway reports as a bad gateway.
Result<curl::HttpReply> fetch_from_registry(StepSandbox& sandbox, const curl::HttpFetch& request,
                                            const std::function<Result<>()>& on_wait) {
  constexpr int kBadGateway = 502;
  curl::HttpReply reply = TRY(fetch_in(sandbox, request, on_wait));
  if (reply.status != kBadGateway || !has_text(reply.body, "TLS")) return reply;
  return fail(ErrorKind::kUnsupported, "the gateway has no TLS connection to the registry",
              "name a private authority in the policy's network.ca_files");
}

Result<> follow_redirects(StepSandbox& sandbox, curl::HttpFetch request,
                          const std::function<Result<>()>& on_wait) {
  for (int hops = 0; hops <= kMostRedirects; ++hops) {
    const curl::HttpReply reply = TRY(fetch_in(sandbox, request, on_wait));
    if (reply.status / 100 == 2) return {};
    if (reply.status / 100 != 3 || reply.location.empty())
      return fail(concat("the reply has the status ", reply.status),
                  "see redoubt log " + sandbox.id());
    const bool stays_plain =
        request.url.starts_with("http://") && reply.location.starts_with("http://");
    if (!reply.location.starts_with("https://") && !stays_plain)
      return fail("the server leads on to an address that is not HTTPS");
    request.url = reply.location;
  }
  return fail(concat("the server redirects more than ", kMostRedirects, " times"));
}

}  // namespace

int run_fetcher() {
  const Result<FetchEnded> ended = fetch_inside();
  const std::string reply =
      ended ? ipc::encode(*ended) : ipc::encode(ipc::Failed::from(ended.error()));
  return write_all(STDOUT_FILENO, reply) ? 0 : 1;
}

Result<> pull_through_gateway(const Session& session, const image::ImageReference& name) {
  const auto sandbox = TRY(start_fetcher(session));
  const bool has_login =
      may_use_login(session.options().logins, join_path(name.registry, name.repository));
  const image::RegistryAccess access{
      .logins = has_login ? session.options().login_sources : image::LoginSources(),
      .relay = std::bind_front(fetch_from_registry, std::ref(*sandbox))};
  image::ImageJob job = session.job();
  job.name = name;
  job.is_for_dockerfile = true;
  auto pulled = image::pull_image(job, access);
  if (pulled) return {};
  if (!has_login && has_text(pulled.error().message, "without a login")) {
    pulled.error().fix = concat("check the name, or let the build use your login: --login ",
                                join_path(name.registry, name.repository));
  }
  const std::string other_way = "get it yourself: redoubt image pull " + name.str();
  Error error = explain_fetch(*sandbox, pulled.error(), other_way).value();
  // A pull asks a host for many paths, so the rule for one would only lead to the next refusal.
  if (error.fix.starts_with("--allow 'GET "))
    error.fix = concat(error.fix.substr(0, error.fix.find_first_of("/'", error.fix.find("GET"))),
                       "', or ", other_way);
  return Failure(std::move(error));
}

Result<Fd> download(const Session& session, const std::string& url, const std::string& checksum) {
  const auto sandbox = TRY(start_fetcher(session));
  Fd file = TRY(image::make_archive_file(session.store()));
  image::UnpackBudget budget(session.job().most_bytes, session.store().directory());
  const auto report = [&] {
    return session.observer().on_progress("downloading", budget.spent(), 0);
  };
  const auto keep = [&](int /*status*/, std::string_view piece) -> Result<> {
    TRY(budget.spend(piece.size()));
    return write_all(file.get(), piece);
  };
  if (auto got = follow_redirects(*sandbox, {.url = url, .on_body = keep}, report); !got)
    return explain_fetch(*sandbox, got.error(), "put the file in the context, and use COPY");
  const std::string digest = concat(image::kDigestPrefix, TRY(sha256_of_file(file.get())));
  if (checksum.empty() || digest == checksum) return file;
  return fail(concat("its checksum is ", digest, ", not ", checksum),
              "if the new file is the right one, change --checksum");
}

}  // namespace redoubt::builder
