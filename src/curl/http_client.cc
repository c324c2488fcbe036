#include "curl/http_client.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>

#include "base/file.h"
#include "base/version.h"

namespace redoubt::curl {
namespace {

constexpr long kConnectSeconds = 30;
constexpr long kStallSeconds = 60;
constexpr size_t kKeptOfBody = 4 * kKiB;
constexpr size_t kMostHeaderBytes = 256 * kKiB;

struct Transfer {
  const HttpFetch& request;
  const HttpClient::Settings& settings;
  HttpReply reply;
  size_t header_bytes = 0;
  Result<> outcome;
  uint64_t sent = 0;
};

size_t take_header(const char* bytes, size_t /*one*/, size_t size, Transfer* transfer) {
  const std::string_view line(bytes, size);
  HttpReply& reply = transfer->reply;
  transfer->header_bytes += size;
  if (transfer->header_bytes > kMostHeaderBytes) {
    transfer->outcome = fail("the head of its reply is too large");
    return 0;
  }
  // A proxy's answer, or a 100, may come first.
  if (line.starts_with("HTTP/")) {
    const std::string_view status = cut(line, ' ').after.substr(0, 3);
    reply = {.status = static_cast<int>(parse_unsigned(status).value_or(0))};
  } else if (const Halves field = cut(line, ':'); field.found) {
    reply.headers.add(field.before, trim(field.after));
  }
  return size;
}

size_t take_body(const char* bytes, size_t /*one*/, size_t size, Transfer* transfer) {
  HttpReply& reply = transfer->reply;
  if (reply.status / 100 == 2 && transfer->request.on_body) {
    transfer->outcome = transfer->request.on_body(reply.status, {bytes, size});
    return transfer->outcome ? size : 0;
  }
  reply.body.append(bytes, size);
  return reply.body.size() < kKeptOfBody ? size : 0;
}

size_t give_body(char* buffer, size_t /*one*/, size_t size, Transfer* transfer) {
  const HttpUpload upload = transfer->request.upload.value_or(HttpUpload());
  if (transfer->sent == upload.size) return 0;
  const ssize_t count =
      pread(upload.fd, buffer, std::min<uint64_t>(size, upload.size - transfer->sent),
            static_cast<off_t>(transfer->sent));
  if (count <= 0) {
    transfer->outcome = fail("cannot read what is to be sent");
    return CURL_READFUNC_ABORT;
  }
  transfer->sent += count;
  if (upload.sent != nullptr) *upload.sent = transfer->sent;
  return count;
}

// libcurl starts again where a connection that it reused has been closed.
int rewind_body(Transfer* transfer, curl_off_t offset, int /*from_start*/) {
  transfer->sent = offset;
  return CURL_SEEKFUNC_OK;
}

int take_pause(Transfer* transfer, curl_off_t /*unused*/, curl_off_t /*unused*/,
               curl_off_t /*unused*/, curl_off_t /*unused*/) {
  if (transfer->outcome) transfer->outcome = transfer->settings.on_wait();
  return transfer->outcome ? 0 : 1;
}

Error explain(CURLcode code, std::string message) {
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
    return {std::move(message), "if it has an authority of its own, name that with --ca-file FILE"};
  if (code == CURLE_SSL_CONNECT_ERROR)
    return {std::move(message), "if it speaks no TLS, add --plain-http", ErrorKind::kUnsupported};
  constexpr CURLcode kBroken[] = {CURLE_PARTIAL_FILE,      CURLE_RECV_ERROR,   CURLE_SEND_ERROR,
                                  CURLE_GOT_NOTHING,       CURLE_HTTP2_STREAM, CURLE_HTTP2,
                                  CURLE_OPERATION_TIMEDOUT};
  return {std::move(message), "check the registry's name, the network and HTTPS_PROXY",
          contains(kBroken, code) ? ErrorKind::kUnavailable : ErrorKind::kOther};
}

}  // namespace

struct HttpClient::Library {
  // The second is what git brings on Debian and Ubuntu.
  void* file = [] {
    void* opened = dlopen("libcurl.so.4", RTLD_LAZY);
    return opened != nullptr ? opened : dlopen("libcurl-gnutls.so.4", RTLD_LAZY);
  }();
  bool is_whole = true;

  template <typename Function>
  Function* find(const char* name) {
    void* found = file != nullptr ? dlsym(file, name) : nullptr;
    is_whole = is_whole && found != nullptr;
    return reinterpret_cast<Function*>(found);
  }

  decltype(curl_easy_init)* create = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(curl_easy_cleanup)* destroy = find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(curl_easy_reset)* reset = find<decltype(curl_easy_reset)>("curl_easy_reset");
  decltype(curl_easy_setopt)* set = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(curl_easy_getinfo)* get = find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(curl_easy_perform)* perform = find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(curl_easy_strerror)* describe = find<decltype(curl_easy_strerror)>("curl_easy_strerror");
};

HttpClient::HttpClient() : curl_(std::make_unique<Library>()) {}

HttpClient::~HttpClient() {
  if (handle_ != nullptr) curl_->destroy(handle_);
}

Result<std::unique_ptr<HttpClient>> HttpClient::open(Settings settings) {
  std::unique_ptr<HttpClient> client(new HttpClient());
  client->settings_ = std::move(settings);
  if (client->curl_->is_whole) client->handle_ = client->curl_->create();
  if (client->handle_ == nullptr)
    return fail("libcurl is needed for this, and cannot be loaded", "sudo apt install curl");
  return client;
}

Result<HttpReply> HttpClient::fetch(const HttpFetch& request) {
  if (settings_.relay) return settings_.relay(request, settings_.on_wait);
  Strings lines = request.headers;
  lines.push_back(concat("User-Agent: redoubt/", kVersion));
  std::vector<curl_slist> headers(lines.size());
  for (size_t i = 0; i < lines.size(); ++i)
    headers[i] = {lines[i].data(), i + 1 < lines.size() ? &headers[i + 1] : nullptr};

  Transfer transfer{request, settings_};
  std::array<char, CURL_ERROR_SIZE> cause{};
  const auto set = [&](CURLoption option, auto value) { curl_->set(handle_, option, value); };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_HTTPHEADER, headers.data());
  if (!request.form.empty()) set(CURLOPT_POSTFIELDS, request.form.c_str());
  if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
  if (request.upload) {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.upload->size));
    set(CURLOPT_READFUNCTION, give_body);
    set(CURLOPT_READDATA, &transfer);
    set(CURLOPT_SEEKFUNCTION, rewind_body);
    set(CURLOPT_SEEKDATA, &transfer);
  }
  if (!settings_.ca_file.empty()) set(CURLOPT_CAINFO, settings_.ca_file.c_str());
  if (request.skips_proxy) set(CURLOPT_PROXY, "");
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, settings_.waits_for_approval ? 0L : kStallSeconds);
  set(CURLOPT_BUFFERSIZE, static_cast<long>(256 * kKiB));
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_HEADERFUNCTION, take_header);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_XFERINFOFUNCTION, take_pause);
  set(CURLOPT_XFERINFODATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_->perform(handle_);
  const char* location = nullptr;
  curl_->get(handle_, CURLINFO_REDIRECT_URL, &location);
  if (location != nullptr) transfer.reply.location = location;
  // Its connections stay open.
  curl_->reset(handle_);

  TRY(transfer.outcome);
  if (code == CURLE_OK || transfer.reply.body.size() >= kKeptOfBody) return transfer.reply;
  return Failure(explain(code, cause[0] != '\0' ? cause.data() : curl_->describe(code)));
}

}  // namespace redoubt::curl
