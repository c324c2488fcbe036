#pragma once

#include "curl/http_client.h"
#include "image/pull/logins.h"
#include "image/unpack/manifest.h"

namespace redoubt::image {

struct RegistryAccess {
  LoginSources logins;
  std::string ca_file;
  bool plain_http = false;
  curl::HttpRelay relay;  // for a pull
};

// One repository of a registry, by the OCI distribution protocol. The registry is hostile.
class RemoteRepository {
 public:
  enum class Purpose : uint8_t { kPull, kPush };

  RemoteRepository(curl::HttpClient& client, const ImageReference& image,
                   const RegistryAccess& access, Purpose purpose = Purpose::kPull);

  // Of the reference that it was made with. Where that has a digest, it has been checked.
  Result<std::string> first_manifest();
  // Each of these checks the size and the digest.
  Result<std::string> manifest(const Descriptor& wanted);
  Result<std::string> document(const Descriptor& wanted);
  // Goes on where a broken transfer stopped.
  Result<> download(const Descriptor& wanted,
                    const std::function<Result<>(std::string_view)>& take);

  // Gives whether it had to be sent: the repository may have it, or take it from `source`, which is
  // another of the registry's or empty.
  Result<bool> put_blob(const Descriptor& blob, const curl::HttpUpload& upload,
                        const std::string& source);
  // Under the reference's tag.
  Result<> put_manifest(const std::string& manifest, std::string_view media_type);

  bool has_used_login() const { return login_.has_value(); }

 private:
  Result<std::string> read_manifest(const std::string& tag_or_digest);
  Result<bool> upload_blob(const Descriptor& blob, const curl::HttpUpload& upload,
                           const std::string& source);
  // Logs in where it has to. `place` is a URL, or a path within the repository.
  Result<curl::HttpReply> send(const std::string& place, curl::HttpFetch request);
  // Likewise, and any status but 2xx is an error.
  Result<> get(const std::string& path, curl::HttpFetch request);
  Result<curl::HttpReply> follow(curl::HttpFetch request, const std::string& authorization);
  Result<> answer(const curl::HttpReply& refusal);
  Result<std::string> fetch_token(const std::string& realm, const std::string& service);
  Failure explain(const curl::HttpReply& reply) const;

  curl::HttpClient& client_;
  const ImageReference& image_;
  const RegistryAccess& access_;
  Purpose purpose_;
  std::string mount_source_;  // which a token has to cover too
  bool has_answered_ = false;
  std::string origin_;
  std::optional<Login> login_;
  bool has_sought_login_ = false;
  std::string authorization_;
};

}  // namespace redoubt::image
