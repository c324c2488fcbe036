#include <unistd.h>

#include "base/report.h"
#include "frontends/cli/command.h"
#include "frontends/cli/sandbox_options.h"
#include "frontends/http/server.h"
#include "frontends/http/tokens.h"

namespace redoubt::cli {
namespace {

constexpr const char* kUsualListenAddress = "127.0.0.1:7411";

std::vector<Option> serve_options() {
  std::vector<Option> options = {
      {"listen", "ADDRESS", "IP:PORT or unix:PATH; default: 127.0.0.1:7411"},
      {"tls-cert", "FILE", "serve HTTPS, as any address but loopback must"},
      {"tls-key", "FILE", "the private key for --tls-cert"},
      {"host", "NAME[:PORT]", "a name by which clients reach the server", true},
      {"max-sandboxes", "N", "how many sandboxes may run at once; default: 32"},
      {"workspace", "DIR", "a project that requests may name", true},
      {"image", "REF", "an image that requests may name; the first is the default", true},
      {"root", "", "let requests ask for root in an image"},
      {"let-apply", "", "let run tokens apply, but for held files and conflicts"},
      {"approvals", "queue|deny", "whether an action that needs approval waits for it"},
      {"idle-timeout", "TIME", "stop a sandbox that is unused for so long; default: 30m"},
      {"json", "", "print the address and tokens as JSON, once the server listens"},
      {"private", "", "serve only the program that starts it, and end with that"},
      {"token", "NAME", "only print this token, which is made if it is new"},
      {"revoke", "NAME", "only remove this token"}};
  const Strings left_out = {"name",      "rm",   "publish", "no-workspace", "workspace", "image",
                            "approvals", "live", "fresh",   "root",         "user"};
  for (const Option& option : with_sandbox_options({})) {
    if (!contains(left_out, option.name)) options.push_back(option);
  }
  return options;
}

Result<int> manage_token(const store::Host& host, const Arguments& arguments) {
  if (arguments.options.size() > 1)
    return fail_input("--token and --revoke start no server", "give one of them, alone");
  const http::TokenStore tokens =
      TRY(http::TokenStore::open(TRY(store::State::open(host)).directory()));
  TRY(arguments.has("revoke") ? tokens.revoke(arguments.value("revoke"))
                              : print(TRY(tokens.token_named(arguments.value("token"))) + "\n"));
  return 0;
}

Result<net::Authority> parse_named_host(const std::string& text) {
  // An IPv6 address without a port needs no brackets.
  net::Authority named =
      net::IpAddress::parse(text) ? net::Authority{.host = text} : TRY(net::parse_authority(text));
  const auto address = net::IpAddress::parse(named.host);
  named.host = address ? address->str() : TRY(net::HostName::parse(named.host)).str();
  return named;
}

Result<> read_listening(const store::Host& host, const Arguments& arguments,
                        http::ServerSettings& settings) {
  for (const char* option : {"listen", "tls-cert", "tls-key", "host"}) {
    if (settings.is_private && arguments.has(option))
      return fail("a private server has a socket of its own", concat("leave --", option, " out"));
  }
  settings.listen =
      TRY(located(http::ListenAddress::parse(
                      arguments.has("listen") ? arguments.value("listen") : kUsualListenAddress,
                      host.directory),
                  "--listen"));
  settings.tls_certificate = arguments.value("tls-cert");
  settings.tls_key = arguments.value("tls-key");
  if (settings.tls_certificate.empty() != settings.tls_key.empty())
    return fail("--tls-cert and --tls-key belong together", "give both");
  if (!settings.tls_key.empty() && !settings.listen.path.empty())
    return fail("a Unix socket needs no TLS", "leave --tls-cert and --tls-key out");
  for (const std::string& text : arguments.all("host"))
    settings.hosts.push_back(TRY(located(parse_named_host(text), "--host")));
  return {};
}

Result<http::ServerSettings> server_settings(const store::Host& host, const Arguments& arguments) {
  http::ServerSettings settings{
      .is_private = arguments.has("private"),
      .sandbox = TRY(sandbox_request(arguments)),
      .workspaces = arguments.all("workspace"),
      .images = arguments.all("image"),
      .lets_apply = arguments.has("let-apply") || arguments.has("private")};
  TRY(read_listening(host, arguments, settings));
  settings.sandbox.workspace.clear();
  // A token would otherwise write to the project without the right to apply.
  settings.sandbox.policy.never_live = true;
  approvals::ApprovalMode& approvals = settings.sandbox.approvals;
  if (approvals == approvals::ApprovalMode::kTerminal)
    return fail("a server has no terminal to ask at", "use --approvals queue or --approvals deny");
  if (approvals == approvals::ApprovalMode::kAuto)
    approvals =
        settings.is_private ? approvals::ApprovalMode::kDeny : approvals::ApprovalMode::kQueue;
  if (arguments.has("idle-timeout")) settings.idle_timeout_ms = TRY(idle_timeout(arguments, 0));
  if (arguments.has("max-sandboxes")) {
    settings.max_sandboxes = parse_unsigned(arguments.value("max-sandboxes")).value_or(0);
    if (settings.max_sandboxes == 0 || settings.max_sandboxes > INT32_MAX)
      return fail("--max-sandboxes is not a number of sandboxes", "write a whole number, from 1");
  }
  return settings;
}

Result<> announce_server(const http::ServerAccess& access, bool as_json) {
  const std::string console = access.url.starts_with("unix:") ? "" : access.url + "/#token=";
  if (as_json) {
    JsonObject json;
    json.text("url", access.url)
        .text("console", console.empty() ? "" : console + access.console_token);
    json.text("token", access.run_token).text("approver_token", access.approver_token);
    return print(json.number("pid", getpid()).str() + "\n");
  }
  say("serving on " + access.url);
  // A log is no place for a token.
  if (!console.empty()) {
    say_more(concat(
        "the console: ", console,
        isatty(STDERR_FILENO) != 0 ? access.console_token : "$(redoubt serve --token approver)"));
  }
  say_more(concat("for programs: REDOUBT_URL=", access.url,
                  " REDOUBT_TOKEN=$(redoubt serve --token default)"));
  return {};
}

Result<int> serve_api(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("token") || arguments.has("revoke")) return manage_token(host, arguments);
  TRY(http::run_server(host, TRY(as_bad_input(server_settings(host, arguments))),
                       [&](const http::ServerAccess& access) {
                         return announce_server(access,
                                                arguments.has("json") || arguments.has("private"));
                       }));
  return 0;
}

}  // namespace

Command serve_command() {
  return {"serve",
          "[OPTIONS]",
          "Serve the HTTP API for programs, and the web console.",
          {.options = serve_options()},
          serve_api,
          {"serve", "serve --workspace . --profile pypi", "serve --token ci"}};
}

}  // namespace redoubt::cli
