#pragma once

#include <list>

#include "base/background.h"
#include "net/host_name.h"
#include "secrets/vault.h"

namespace redoubt::supervisor {

// Reads a secret's source again when a request needs a value that may be out of date.
class SecretRenewer {
 public:
  SecretRenewer(secrets::Vault& vault, Background& background)
      : vault_(vault), background_(background) {}

  // Calls back once the secrets of this host are current: at once, as a rule.
  void renew_for(const net::HostName& host, std::function<void()> then);

 private:
  void begin_reading(const policy::SecretSource& source);
  void end_reading(const policy::SecretSource& source, const Result<secrets::SourceText>& found);
  bool is_being_read(const policy::SecretSource& source) const;
  bool has_reading_for(const net::HostName& host) const;

  secrets::Vault& vault_;
  Background& background_;
  std::vector<policy::SecretSource> being_read_;
  std::list<std::pair<net::HostName, std::function<void()>>> waiting_;
};

}  // namespace redoubt::supervisor
