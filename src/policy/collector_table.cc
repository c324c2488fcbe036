#include "policy/collector_table.h"

#include "base/unicode.h"
#include "net/request_target.h"
#include "policy/toml_values.h"

namespace redoubt::policy {
namespace {

Result<Collector> parse_collector(std::string_view text) {
  const std::string written(trim(text));
  const net::Url url = TRY(net::parse_url(written));
  if (url.scheme.empty() || printable(written) != written || has_text(written, " ")) {
    return fail("this is not the URL of an OTLP/HTTP collector",
                "write it as in https://collector.example:4318");
  }
  const std::string place =
      Endpoint{url.authority.host, url.authority.port.value_or(url.scheme == "https" ? 443 : 80)}
          .str();
  const bool is_bare = url.target.empty() || url.target == "/";
  return Collector{.endpoint = concat(url.scheme, "://", place, is_bare ? "/v1/logs" : url.target),
                   .place = place};
}

Result<Strings> read_headers(const TomlView& table) {
  Strings headers;
  for (const TomlView& entry : TRY(table.members())) {
    const std::string value = TRY(entry.text());
    if (!net::is_http_token(entry.key()) || printable(value) != value)
      return entry.error(concat("'", entry.key(), "' is not a header"),
                         "write a name, and a value of one line");
    headers.push_back(concat(entry.key(), ": ", value));
  }
  return headers;
}

}  // namespace

Result<Collector> read_collector_table(const TomlView& table, const PathContext& paths) {
  TRY(table.expect_table({"otlp_endpoint", "otlp_headers", "otlp_ca_file"}));
  Collector collector =
      TRY(read_value<Collector>(TRY(table.require("otlp_endpoint")), parse_collector));
  if (const auto headers = table.find("otlp_headers"))
    collector.headers = TRY(read_headers(*headers));
  TRY(read_key<std::string>(
      table, "otlp_ca_file", [&](std::string_view path) { return paths.resolve(path); },
      collector.ca_file));
  return collector;
}

}  // namespace redoubt::policy
