#pragma once

#include "base/text.h"

// Certificates in PEM, for programs that read another form.
namespace redoubt::rootfs {

// A JKS file, which every version of Java reads.
std::string java_trust_store(std::string_view pem);

// A managed policy for Chromium and Chrome, from version 131 on.
std::string chromium_policy(std::string_view pem);

}  // namespace redoubt::rootfs
