#include "net/tls/server_verifier.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/directory.h"

namespace redoubt::net {
namespace {

void add_roots(X509_STORE* store, std::string_view pem) {
  const OpenSsl<BIO> source = read_from(pem);
  while (const OpenSsl<X509> root = read_certificate(source))
    X509_STORE_add_cert(store, root.get());
}

ServerVerifier::UnparsedRoots read_hashed_directory() {
  ServerVerifier::UnparsedRoots roots;
  const auto entries = Directory::open(kSystemRootDirectory).and_then(&Directory::entries);
  if (!entries) return roots;
  for (const DirectoryEntry& entry : *entries) {
    const Halves name = cut(entry.name, '.');
    if (name.before.size() != 8 || !parse_unsigned(name.after)) continue;
    if (auto pem = read_file(concat(kSystemRootDirectory, "/", entry.name), kMiB)) {
      roots.emplace(name.before, std::move(*pem));
    }
  }
  return roots;
}

// Before each check, parses the roots that the server's chain names as issuers.
int verify_chain(X509_STORE_CTX* check, void* argument) {
  auto& unparsed = *static_cast<ServerVerifier::UnparsedRoots*>(argument);
  const auto* chain = X509_STORE_CTX_get0_untrusted(check);
  for (int i = 0; i < sk_X509_num(chain); ++i) {
    const std::string issuer = hashed_name(X509_get_issuer_name(sk_X509_value(chain, i)));
    while (const auto root = unparsed.extract(issuer)) {
      add_roots(X509_STORE_CTX_get0_store(check), root.mapped());
    }
  }
  return X509_verify_cert(check) == 1 ? 1 : 0;
}

}  // namespace

std::string system_root_bundle() {
  for (const char* path : kRootBundles) {
    if (is_regular_file(path)) return path;
  }
  return {};
}

Result<> check_roots(std::string_view pem) {
  if (has_text(pem, "-----BEGIN CERTIFICATE-----") && has_text(pem, "-----END CERTIFICATE-----")) {
    return {};
  }
  return fail("it has no certificate in PEM form",
              "convert it: openssl x509 -inform der -in FILE -out FILE.pem");
}

Result<ServerVerifier> ServerVerifier::load(std::string_view extra_roots) {
  ServerVerifier verifier;
  verifier.context_ = TRY(make_context(TLS_client_method()));
  SSL_CTX* context = verifier.context_.get();
  add_roots(SSL_CTX_get_cert_store(context), extra_roots);
  *verifier.unparsed_ = read_hashed_directory();
  if (verifier.unparsed_->empty()) {
    add_roots(SSL_CTX_get_cert_store(context), read_file(system_root_bundle()).value_or(""));
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(context, verify_chain, verifier.unparsed_.get());
  return verifier;
}

Result<OpenSsl<SSL>> ServerVerifier::expect(const HostName& host, bool offers_http2) const {
  OpenSsl<SSL> session(SSL_new(context_.get()));
  std::string name = host.str();
  if (!session ||
      (offers_http2 &&
       SSL_set_alpn_protos(session.get(), kHttpProtocols, sizeof kHttpProtocols) != 0) ||
      SSL_set1_host(session.get(), name.c_str()) != 1 ||
      SSL_ctrl(session.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
               name.data()) != 1) {
    return fail_openssl("cannot start TLS");
  }
  SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  SSL_set_connect_state(session.get());
  return session;
}

}  // namespace redoubt::net
