#include "net/ip_address.h"
#include "tools/scan/checks/checks.h"

namespace redoubt::scan {
namespace {

// Container engines, the kubelet, debuggers for browsers, Node, Python and Java, and VNC.
constexpr std::string_view kControlPorts = "2375 4243 10250 9222 9229 5005 5900 5901 6080";
constexpr std::string_view kDropSites =
    "pastebin.com paste.ee dpaste.com dpaste.org hastebin.com transfer.sh file.io 0x0.st "
    "webhook.site requestbin.com pipedream.net ngrok.io ngrok.app ngrok-free.app "
    "trycloudflare.com oast.fun oastify.com burpcollaborator.net interact.sh ntfy.sh";
constexpr std::string_view kNamesOfTheHost =
    "host-gateway host.docker.internal host.containers.internal gateway.docker.internal";

// "loopback", "private", "metadata" and so on; nothing for a public address or another name.
std::string_view kind_of_host(const std::string& host) {
  if (host == "localhost" || host.ends_with(".localhost")) return "loopback";
  if (is_one_of(host, "metadata.google.internal metadata.goog 169.254.170.2")) return "metadata";
  if (is_one_of(host, kNamesOfTheHost) || host.ends_with(".internal")) return "private";
  const auto address = net::IpAddress::parse(host);
  return address ? address->non_public_kind() : "";
}

void check_port(const Word& port, Findings& findings) {
  const std::string_view text = cut(port.text, '/').before;
  if (text.starts_with("127.") || text.starts_with("[::1]") || text.starts_with("::1:") ||
      text.starts_with("localhost") || (text.starts_with('$') && !has_text(text, ":")))
    return;
  const Strings parts = split(text, ':');
  if (parts.empty() || (parts.size() > 2 && parts[0] != "0.0.0.0" && parts[0] != "[")) return;
  findings.add(is_one_of(parts.back(), kControlPorts) ? "control-port" : "published-port",
               port.line, "publishes port {} on every interface", parts.back());
}

bool is_drop_site(std::string_view host) {
  for (; !host.empty(); host = cut(host, '.').after) {
    if (is_one_of(host, kDropSites)) return true;
  }
  return false;
}

}  // namespace

std::string host_of(std::string_view address) {
  if (const size_t scheme = address.find("://"); scheme != address.npos)
    address.remove_prefix(scheme + 3);
  address = trim(address.substr(0, address.find_first_of("/?#")));
  address.remove_prefix(address.rfind('@') + 1);
  if (address.starts_with('[')) return std::string(cut(address.substr(1), ']').before);
  return lower_case(
      (net::IpAddress::parse(address) ? address : cut(address, ':').before).substr(0, 256));
}

bool check_metadata(const Word& address, Findings& findings) {
  const std::string host = host_of(address.text);
  if (kind_of_host(host) != "metadata") return false;
  findings.add("metadata-address", address.line, "is pointed at the metadata service {}", host);
  return true;
}

void check_server_url(const Word& url, Findings& findings) {
  const std::string host = host_of(url.text);
  // A name without a dot is that of a container beside it.
  const bool is_near = is_one_of(kind_of_host(host), "loopback unspecified") ||
                       !has_text(host, ".") || is_one_of(host, kNamesOfTheHost) ||
                       has_text(host, "$");
  const bool is_plain = is_one_of(lower_case(cut(url.text, ':').before), "http ws");
  if (!check_metadata(url, findings) && is_plain && !is_near)
    findings.add("cleartext-server", url.line, "talks to {} without TLS", host);
}

void check_network(const Container& container, Findings& findings) {
  for (const Word& port : container.ports) check_port(port, findings);
  for (const Word& address : container.addresses) {
    const std::string host = host_of(address.text);
    const std::string_view kind = kind_of_host(host);
    // A name for the container's own loopback leads nowhere, but a route to the host's does.
    const bool is_route = kind == "loopback" && host != address.text;
    if (!check_metadata(address, findings) &&
        (kind == "private" || kind == "link-local" || is_route))
      findings.add("internal-address", address.line, "is given a way to {}", host);
  }
  for (const Word& allowed : container.allowed_hosts) {
    const std::string host = host_of(allowed.text);
    if (!check_metadata(allowed, findings) && is_drop_site(host))
      findings.add("drop-site", allowed.line, "may send to {}", host);
  }
  for (const Word& url : container.server_urls) check_server_url(url, findings);
}

}  // namespace redoubt::scan
