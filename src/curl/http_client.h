#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/result.h"
#include "net/http_message.h"

namespace redoubt::curl {

// The first `size` bytes of a regular file.
struct HttpUpload {
  int fd = -1;
  uint64_t size = 0;
  uint64_t* sent = nullptr;  // if set, it is kept up to date
};

struct HttpFetch {
  std::string url;
  Strings headers;
  std::string form;  // with one it is a POST, else a GET
  bool skips_proxy = false;
  // Takes the body of a reply with a status of 2xx. That of any other is kept in the reply.
  std::function<Result<>(int status, std::string_view piece)> on_body;
  std::string method;  // in place of those: HEAD, or one that sends `upload`
  std::optional<HttpUpload> upload;
};

struct HttpReply {
  int status = 0;
  net::Headers headers;
  std::string location;  // of a redirect, as a whole URL
  std::string body;      // its beginning
};

// Has a request made elsewhere. `on_wait` is that of the settings.
using HttpRelay = std::function<Result<HttpReply>(const HttpFetch& request,
                                                  const std::function<Result<>()>& on_wait)>;

// The system's libcurl, which is loaded only here: linking it would slow every start. It obeys
// the proxy variables, and follows no redirect by itself.
class HttpClient {
 public:
  struct Settings {
    std::string ca_file;  // empty: the system's roots
    // Called about once a second while nothing arrives. An error ends the transfer.
    std::function<Result<>()> on_wait;
    HttpRelay relay;  // if set, it gets every request, and this process makes none
    // Behind the gateway, a request is silent for as long as a question about it is open.
    bool waits_for_approval = false;
  };

  static Result<std::unique_ptr<HttpClient>> open(Settings settings);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  Result<HttpReply> fetch(const HttpFetch& request);

 private:
  struct Library;
  HttpClient();

  std::unique_ptr<Library> curl_;
  Settings settings_;
  void* handle_ = nullptr;
};

}  // namespace redoubt::curl
