#pragma once

#include "base/process.h"
#include "policy/policy.h"

namespace redoubt::secrets {

// A source's contents at one moment. Several secrets may be fields of it.
struct SourceText {
  std::string text;   // empty where the source is absent
  std::string stamp;  // for a file, its source_stamp just before the read
};

// Reads sources. It is a value, and safe to use on another thread.
class SourceReader {
 public:
  SourceReader() = default;
  // No command is looked for within `workspace`.
  SourceReader(Environment host, std::string workspace)
      : host_(std::move(host)), workspace_(std::move(workspace)) {}

  enum class When : uint8_t {
    kAtStart,    // a command may take its time, and talk to the user
    kDuringRun,  // the terminal is the sandbox's, and requests are waiting
  };
  Result<SourceText> read(const policy::SecretSource& source, When when) const;

 private:
  Result<std::string> run(const Strings& words, When when) const;

  Environment host_;
  std::string workspace_;
};

// A value that changes when the file does. For a pipe, which can be read only once, it is constant.
std::string source_stamp(const std::string& path);

// For messages.
std::string source_name(const policy::SecretSource& source);

}  // namespace redoubt::secrets
