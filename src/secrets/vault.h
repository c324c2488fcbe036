#pragma once

#include "secrets/source.h"

namespace redoubt::secrets {

struct Secret {
  policy::SecretGrant grant;
  std::string placeholder;
  Strings values;  // the current value, and then the earlier ones
  std::optional<int64_t> expires_ns;
  std::optional<Error> problem;  // from the last reading of its source

  // The source_stamp of that reading.
  std::string stamp;
  int64_t read_ns = 0;
  int64_t retry_ns = 0;  // before this, a command is not run again in the hope of a better value
  bool is_rejected = false;  // by a server, since then

  // Whether its source may have another value by now.
  bool is_stale(int64_t now_ns) const;
  // For how long it is sure to be neither stale nor unusable, unless a server rejects it.
  uint64_t sure_for_ms(int64_t now_ns) const;
  Result<> check_usable(int64_t now_ns) const;
};

// Whether its length and its characters let a value be brokered.
bool can_be_secret(std::string_view value);

// The real values of one sandbox's secrets. They exist only in memory.
class Vault {
 public:
  // Reads every source now, so that a missing one is an error before anything starts. No command
  // is looked for within `workspace`.
  static Result<Vault> open(const std::vector<policy::SecretGrant>& grants, const Environment& host,
                            const std::string& workspace);

  const std::vector<Secret>& secrets() const { return secrets_; }
  const SourceReader& reader() const { return reader_; }

  // Takes a source's new contents, for every secret that comes from it. The placeholders do not
  // change.
  void renew(const policy::SecretSource& source, const Result<SourceText>& found);
  // Gives a secret the placeholder that it had in an earlier run, if that is of the same kind.
  void reuse_placeholder(const std::string& variable, const std::string& earlier);
  void note_rejected(const Strings& names);

  // Returns the text with each secret's value replaced by its name.
  std::string redact(std::string text) const;
  // Likewise with its placeholder, for text that goes inside, such as a shell's expansion of $KEY.
  std::string with_placeholders(std::string text) const;

 private:
  bool satisfies(const policy::SecretGrant& grant) const;

  SourceReader reader_;
  std::vector<Secret> secrets_;
};

}  // namespace redoubt::secrets
