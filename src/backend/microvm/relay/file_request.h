#pragma once

#include <linux/fuse.h>

#include <climits>
#include <cstring>

#include "base/result.h"

namespace redoubt::backend {

// The arguments of a FUSE request, which are taken from its front and never from past its end.
class FileRequest {
 public:
  FileRequest(const fuse_in_header& header, std::string_view arguments)
      : header_(header), rest_(arguments) {}

  uint64_t node() const { return header_.nodeid; }
  uint32_t uid() const { return header_.uid; }
  uint32_t gid() const { return header_.gid; }
  std::string_view rest() const { return rest_; }

  // `size` is for a structure that has grown since the version of the protocol that we speak.
  template <typename Arguments>
  Result<Arguments> take(size_t size = sizeof(Arguments)) {
    if (rest_.size() < size) return fail_with_errno(EINVAL, "a request is cut short");
    Arguments arguments{};
    rest_.copy(reinterpret_cast<char*>(&arguments), size);
    rest_.remove_prefix(size);
    return arguments;
  }

  Result<std::string> take_text() {
    const Halves halves = cut(rest_, '\0');
    if (!halves.found) return fail_with_errno(EINVAL, "a request is cut short");
    rest_ = halves.after;
    return std::string(halves.before);
  }

  // Takes a name that can only refer to an entry of the directory: no slash, "." or "..".
  Result<std::string> take_name() {
    std::string name = TRY(take_text());
    if (name.size() > NAME_MAX) return fail_with_errno(ENAMETOOLONG, "a name is too long");
    if (name.empty() || name == "." || name == ".." || has_text(name, "/"))
      return fail_with_errno(EINVAL, "that is not a name");
    return name;
  }

 private:
  fuse_in_header header_;
  std::string_view rest_;
};

template <typename Structure>
std::string packed(const Structure& structure) {
  return {reinterpret_cast<const char*>(&structure), sizeof structure};
}

}  // namespace redoubt::backend
