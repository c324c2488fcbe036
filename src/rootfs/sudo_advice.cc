#include "rootfs/sudo_advice.h"

#include "base/file.h"
#include "base/path.h"

namespace redoubt::rootfs {
namespace {

constexpr const char* kAdviceDirectory = "/run/redoubt/bin";

constexpr const char* kHostAdvice =
    R"(sudo: there is no root in this redoubt sandbox, whose system is the host's and read-only.
pip install, npm install -g and cargo install work here without sudo.
For system packages, ask the user to start the sandbox from an image, with root inside it:
  redoubt image pull debian:12
  redoubt run --image debian:12 --root --allow deb.debian.org
Or the user can install the package on the host, and start the sandbox again.)";

constexpr const char* kImageAdvice =
    R"(sudo: this redoubt sandbox was started without root. The image's files can be changed without it.
For apt, dnf or another user's rights, ask the user to start a sandbox with --root as well as --image.)";

void add_advice(Layout& layout, const std::string& path, std::string_view advice) {
  layout.add({.kind = backend::Mount::Kind::kScript,
              .target = path,
              .source = concat("#!/bin/sh\necho \"", advice, "\" >&2\nexit 1\n")});
}

}  // namespace

void add_sudo_advice(Layout& layout, Environment& inside) {
  if (const auto real = real_path(kUsualSudo); real && layout.shows(*real))
    return add_advice(layout, *real, kHostAdvice);
  add_advice(layout, join_path(kAdviceDirectory, "sudo"), kHostAdvice);
  inside["PATH"] += concat(":", kAdviceDirectory);
}

void add_sudo_advice_to_image(Layout& layout) {
  add_advice(layout, kUsualSudo, kImageAdvice);
}

}  // namespace redoubt::rootfs
