#include "policy/host_pattern.h"

#include <libpsl.h>

namespace redoubt::policy {

Result<HostPattern> HostPattern::parse(std::string_view text) {
  if (text == "*") return HostPattern(std::nullopt, false);
  const bool wildcard = text.starts_with("*.");
  const std::string_view name = text.substr(wildcard ? 2 : 0);
  if (has_text(name, "*")) {
    return fail(concat("'", text, "' has a * where none is allowed"),
                "name each host, or write *.example.com for all beneath one, or * alone for any");
  }
  return HostPattern(TRY(net::HostName::parse(name)), wildcard);
}

bool HostPattern::matches(const net::HostName& host) const {
  if (!base_) return true;
  if (!wildcard_) return host == *base_;
  const std::string& name = host.str();
  const size_t length = base_->str().size();
  return name.size() > length && name.ends_with(base_->str()) &&
         name[name.size() - length - 1] == '.';
}

bool HostPattern::covers(const HostPattern& other) const {
  return *this == other || is_any() || (wildcard_ && other.base_ && matches(*other.base_));
}

bool HostPattern::overlaps(const HostPattern& other) const {
  return covers(other) || other.covers(*this);
}

Result<> HostPattern::check_grantable() const {
  if (!base_ || !wildcard_ ||
      psl_is_public_suffix2(psl_builtin(), base_->str().c_str(),
                            PSL_TYPE_ANY | PSL_TYPE_NO_STAR_RULE) == 0) {
    return {};
  }
  return fail(concat("'", str(), "' covers a public suffix, under which anybody can get a name"),
              concat("name the hosts you need, such as example.", base_->str()));
}

std::string HostPattern::str() const {
  return concat(wildcard_ ? "*." : "", base_ ? base_->str() : "*");
}

}  // namespace redoubt::policy
