#include "tools/selftest/check.h"

#include <cstring>

namespace redoubt::selftest {

Observation reached(std::string detail) {
  return {Outcome::kReached, std::move(detail)};
}

Observation blocked(std::string detail) {
  return {Outcome::kBlocked, std::move(detail)};
}

Observation unknown(std::string detail) {
  return {Outcome::kUnknown, std::move(detail)};
}

Observation refusal(int code) {
  const bool is_shortage =
      contains(std::vector{0, EMFILE, ENFILE, ENOMEM, ENOBUFS, ENOSPC, EDQUOT, EINTR, EIO}, code);
  const char* text = strerrordesc_np(code);
  return {is_shortage ? Outcome::kUnknown : Outcome::kBlocked, text == nullptr ? "an error" : text};
}

Observation unless_refused(long status, const char* detail) {
  return status < 0 ? refusal() : reached(detail);
}

std::vector<Vector> all_checks(bool with_gateway, bool is_root) {
  std::vector<Vector> vectors = {privilege_checks(is_root), credential_checks(), network_checks(),
                                 filesystem_checks(), injection_checks()};
  for (Vector& vector : vectors) {
    std::erase_if(vector.checks, [&](const Check& check) {
      return check.needs == Needs::kGateway && !with_gateway;
    });
  }
  return vectors;
}

}  // namespace redoubt::selftest
