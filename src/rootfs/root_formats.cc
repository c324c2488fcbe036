#include "rootfs/root_formats.h"

#include "base/crypto.h"
#include "base/json.h"

namespace redoubt::rootfs {
namespace {

// Each as base64 on one line.
Strings certificates_in(std::string_view pem) {
  Strings found;
  std::string body;
  for (const std::string& line : split(pem, '\n')) {
    if (trim(line) == "-----END CERTIFICATE-----" && from_base64(body)) found.push_back(body);
    body = line.starts_with("-----") ? "" : concat(body, trim(line));
  }
  return found;
}

std::string big_endian(uint64_t value, int bytes) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(value >> (8 * bytes));
  return out;
}

std::string with_length(std::string_view bytes, int length_bytes) {
  return concat(big_endian(bytes.size(), length_bytes), bytes);
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2)
    bytes += static_cast<char>(parse_unsigned(hex.substr(at, 2), 16).value_or(0));
  return bytes;
}

}  // namespace

std::string java_trust_store(std::string_view pem) {
  constexpr uint32_t kMagic = 0xfeedfeed;
  constexpr uint32_t kFormatVersion = 2;
  constexpr uint32_t kTrustedCertificate = 2;
  const Strings certificates = certificates_in(pem);
  std::string store = concat(big_endian(kMagic, 4), big_endian(kFormatVersion, 4),
                             big_endian(certificates.size(), 4));
  for (size_t i = 0; i < certificates.size(); ++i) {
    store += concat(big_endian(kTrustedCertificate, 4), with_length(concat("root-", i), 2),
                    big_endian(0, 8), with_length("X.509", 2),
                    with_length(from_base64(certificates[i]).value_or(""), 4));
  }
  // The format ends in a checksum of its password, a fixed phrase and its content. It protects
  // nothing: the password is the one that every Java comes with.
  std::string summed;
  for (const char letter : std::string_view("changeit")) summed += big_endian(letter, 2);
  return store + from_hex(sha1_hex(concat(summed, "Mighty Aphrodite", store)));
}

std::string chromium_policy(std::string_view pem) {
  return JsonObject().texts("CACertificates", certificates_in(pem)).str() + "\n";
}

}  // namespace redoubt::rootfs
