#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace redoubt::net {

// Every reading of a path is matched against every rule, so this bounds the cost of a verdict.
constexpr size_t kMaxPathSize = 8192;

// The path and query of an HTTP request, in the one form that is judged, recorded and sent.
class RequestTarget {
 public:
  // Decodes needless escapes and resolves dot segments.
  static Result<RequestTarget> parse(std::string_view text);

  const std::string& path() const { return path_; }
  std::string str() const { return path_ + query_; }

  // The path's "readings": every path that some server may interpret it as. Servers differ on
  // encoded slashes, backslashes, repeated slashes and ";parameters", so a rule has to be checked
  // against all of them.
  Strings readings() const;

 private:
  std::string path_;
  std::string query_;  // with its "?"
};

// A path pattern with its escapes spelled as RequestTarget spells them.
std::string normalize_escapes(std::string_view path);

std::string decode_escapes(std::string_view text);
// Escapes all but letters, digits, "-._~" and `also_plain`.
std::string encode_escapes(std::string_view text, std::string_view also_plain = {});

struct Parameter {
  std::string name;
  std::string value;
  auto operator<=>(const Parameter&) const = default;
};
// Parses a query without its "?", or a form body. A "+" is not decoded to a space.
std::vector<Parameter> parse_query(std::string_view query);

// Decoded and in lower case, without the "[]" of a list, and with PHP's "_" for a space or a dot.
std::string parameter_as_servers_read(std::string_view name);
// Visits each parameter with its name as servers read it and its value still escaped. ";" separates
// parameters too, as it does on some servers.
void for_each_parameter(std::string_view query,
                        const std::function<void(const std::string&, std::string_view)>& visit);

bool is_http_token(std::string_view text);

}  // namespace redoubt::net
