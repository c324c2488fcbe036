#include "net/tls/authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/crypto.h"

namespace redoubt::net {
namespace {

constexpr long kDay = 86400;
constexpr size_t kMaxLeaves = 1024;

struct CertificateSpec {
  std::string common_name;
  long days = 0;
  std::vector<std::pair<int, std::string>> extensions;
};

Result<OpenSsl<EVP_PKEY>> make_key() {
  OpenSsl<EVP_PKEY> key(EVP_EC_gen("P-256"));
  if (!key) return fail_openssl("cannot make a key");
  return key;
}

bool add_name(X509* certificate, const char* field, const std::string& value) {
  return X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_ASC,
                                    reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1,
                                    0) == 1;
}

// A null issuer makes it self-signed.
Result<OpenSsl<X509>> make_certificate(const CertificateSpec& spec, EVP_PKEY* key, X509* issuer,
                                       EVP_PKEY* issuer_key) {
  OpenSsl<X509> owner(X509_new());
  X509* made = owner.get();
  if (issuer == nullptr) issuer = made;
  const uint64_t serial = parse_unsigned(to_hex(random_bytes(8)), 16).value_or(0) | 1;
  bool intact =
      made != nullptr && X509_set_version(made, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial) == 1 &&
      X509_gmtime_adj(X509_getm_notBefore(made), -2 * kDay) != nullptr &&
      X509_gmtime_adj(X509_getm_notAfter(made), spec.days * kDay) != nullptr &&
      add_name(made, "O", "redoubt") &&
      (spec.common_name.size() > ub_common_name || add_name(made, "CN", spec.common_name)) &&
      X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
      X509_set_pubkey(made, key) == 1;
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : spec.extensions) {
    X509_EXTENSION* extension =
        intact ? X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()) : nullptr;
    intact = extension != nullptr && X509_add_ext(made, extension, -1) == 1;
    X509_EXTENSION_free(extension);
  }
  if (!intact || X509_sign(made, issuer_key, EVP_sha256()) <= 0) {
    return fail_openssl("cannot make a certificate");
  }
  return owner;
}

std::string take_text(const OpenSsl<BIO>& sink) {
  std::string text(BIO_ctrl_pending(sink.get()), '\0');
  BIO_read(sink.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

int choose_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* length,
                    const unsigned char* offered, unsigned offered_length, void* /*unused*/) {
  if (offered_length == 0) return SSL_TLSEXT_ERR_NOACK;
  const int outcome =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), length, kHttpProtocols,
                            sizeof kHttpProtocols, offered, offered_length);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

Result<CertificateAuthority::Created> CertificateAuthority::create() {
  const OpenSsl<EVP_PKEY> key = TRY(make_key());
  const CertificateSpec spec{.common_name = "redoubt sandbox CA " + to_hex(random_bytes(4)),
                             .days = 30L * 365,
                             .extensions = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                            {NID_key_usage, "critical,keyCertSign,cRLSign"},
                                            {NID_subject_key_identifier, "hash"}}};
  const OpenSsl<X509> certificate = TRY(make_certificate(spec, key.get(), nullptr, key.get()));
  const OpenSsl<BIO> sink(BIO_new(BIO_s_mem()));
  Created created;
  PEM_write_bio_X509(sink.get(), certificate.get());
  created.certificate = take_text(sink);
  PEM_write_bio_PrivateKey(sink.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  created.key = take_text(sink);
  if (created.certificate.empty() || created.key.empty()) return fail_openssl("cannot save the CA");
  created.hashed_name = hashed_name(X509_get_subject_name(certificate.get())) + ".0";
  return created;
}

bool CertificateAuthority::is_whole(const Created& parts) {
  const OpenSsl<X509> certificate = read_certificate(read_from(parts.certificate));
  const OpenSsl<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(read_from(parts.key).get(), nullptr, nullptr, nullptr));
  // Signing uses the private half, which a comparison of the two public keys would not.
  const auto trial = certificate && key ? make_certificate({.common_name = "trial", .days = 1},
                                                           key.get(), certificate.get(), key.get())
                                        : fail("unreadable");
  EVP_PKEY* const public_key = trial ? X509_get0_pubkey(certificate.get()) : nullptr;
  const bool whole =
      public_key != nullptr && X509_verify(certificate.get(), public_key) == 1 &&
      X509_verify(trial->get(), public_key) == 1 &&
      parts.hashed_name == hashed_name(X509_get_subject_name(certificate.get())) + ".0";
  ERR_clear_error();
  return whole;
}

Result<CertificateAuthority> CertificateAuthority::load(std::string_view pem) {
  CertificateAuthority authority;
  const OpenSsl<BIO> source = read_from(pem);
  authority.certificate_ = read_certificate(source);
  authority.key_.reset(PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr, nullptr));
  if (!authority.certificate_ || !authority.key_) return fail("the sandboxes' CA is damaged");
  authority.leaf_key_ = TRY(make_key());
  authority.context_ = TRY(make_context(TLS_server_method()));
  SSL_CTX* context = authority.context_.get();
  SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
  // A leaf is signed by the root itself, so there is no chain to look for at each handshake.
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  // A resumed session would be for another name than this connection's.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
  return authority;
}

Result<OpenSsl<SSL>> CertificateAuthority::answer_as(const HostName& host) {
  if (!leaves_.contains(host)) {
    if (leaves_.size() == kMaxLeaves) leaves_.clear();
    const CertificateSpec spec{.common_name = host.str(),
                               .days = 365,
                               .extensions = {{NID_basic_constraints, "critical,CA:FALSE"},
                                              {NID_key_usage, "critical,digitalSignature"},
                                              {NID_ext_key_usage, "serverAuth"},
                                              {NID_subject_alt_name, "DNS:" + host.str()},
                                              {NID_subject_key_identifier, "hash"},
                                              {NID_authority_key_identifier, "keyid:always"}}};
    leaves_.emplace(host,
                    TRY(make_certificate(spec, leaf_key_.get(), certificate_.get(), key_.get())));
  }
  OpenSsl<SSL> session(SSL_new(context_.get()));
  if (!session || SSL_use_cert_and_key(session.get(), leaves_.at(host).get(), leaf_key_.get(),
                                       nullptr, 1) != 1) {
    return fail_openssl("cannot start TLS");
  }
  SSL_set_accept_state(session.get());
  return session;
}

}  // namespace redoubt::net
