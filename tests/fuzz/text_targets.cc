#include "base/encoding.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/json.h"
#include "base/relaxed_json.h"
#include "base/unicode.h"
#include "policy/policy_file.h"
#include "rootfs/settings_file.h"
#include "target.h"
#include "terminal/output_filter.h"
#include "workspace/hiding/credential_content.h"
#include "workspace/line_diff.h"
#include "workspace/worker/review/references.h"

namespace redoubt {
namespace {

void fuzz_terminal_output(std::string_view input) {
  terminal::OutputFilter filter;
  filter.modes().resume(input.size() % 2 == 0);
  std::string shown;
  in_pieces(input, [&](std::string_view piece) {
    shown += filter.filter(piece);
    return true;
  });
  for (const char* forbidden : {"\x1b]52", "\x1bP", "\x1b_", "\xc2\x9b", "\xc2\x9d", "\x05"})
    require(!has_text(shown, forbidden));
}

void fuzz_escaping(std::string_view input) {
  const std::string shown = printable(input);
  require(printable(shown) == shown && !has_text(shown, "\x1b") && !has_text(shown, "\n"));
  require(printable(shell_word(input)) == shell_word(input));
  const auto read_back = JsonValue::parse(json_string(input));
  require(read_back && read_back->text() == input);
  const Halves halves = cut(input, '\n');
  glob_matches(halves.before, halves.after);
}

void fuzz_line_diff(std::string_view input) {
  const Halves sides = cut(input, '|');
  require(workspace::diff_lines(sides.before, sides.after).hunks.empty() ==
          (sides.before == sides.after));
}

// A project's policy is parsed before it is trusted.
void fuzz_policy(std::string_view input) {
  const auto policy = policy::parse_policy(input, "redoubt.toml", {"/project", "/home/me"});
  if (policy) ignore_failure(policy::check_consistency(*policy));
}

// A kept sandbox's own settings are merged with a profile's.
void fuzz_settings(std::string_view input) {
  for (const char* path : {"a.json", "a.toml"}) {
    if (const auto settings = rootfs::parse_settings(path, input))
      rootfs::format_settings(path, *settings);
  }
}

// Each path has the content read in another way.
void fuzz_credential_content(std::string_view input) {
  for (const char* path :
       {"secrets.yaml", "config.json", "a.xml", "a.conf", "config.php", "a.c", "token"}) {
    const workspace::ContentVerdict verdict = workspace::judge_content(path, input);
    if (!verdict.redacted) continue;
    require(verdict.is_credential);
    require(contains(input, '\0') || !JsonValue::parse(input) ||
            JsonValue::parse(
                strict_json(decode_text(*verdict.redacted, "", InvalidUtf8::kKeep).value_or(""))));
  }
}

void fuzz_references(std::string_view input) {
  using enum workspace::FileSyntax;
  for (const workspace::FileSyntax syntax : {kShell, kProgram, kSettings, kInstructions, kNix}) {
    for (const workspace::FileReference& reference : workspace::references_in("a", syntax, input))
      require(!reference.path.empty());
  }
}

}  // namespace

std::vector<FuzzTarget> text_targets() {
  return {
      {"terminal-output",
       fuzz_terminal_output,
       {"\3\x1b[?1049h\x1b[31m\u00e9\x1b]52;c;YQ==\a\x1b]8;;https://"
        "a\x1b\\\x1bPtmux;\x1b\x1b\\\x1b[>1u"}},
      {"escaping", fuzz_escaping, {"/**/a*\n/\xff'\u202e\uef80"}},
      {"policy",
       fuzz_policy,
       {"a = \u043c",
        "[limits]\nmemory = '4g'\n[[network.rule]]\nhost = '*.a.test'\npaths = "
        "['/**']\n[[secret]]\nenv = 'A'\nhosts = 'a.test'\nfrom = { file = '$B/c' }"}},
      {"settings",
       fuzz_settings,
       {"{ /* a */ \"b\": [1, \"\\\"\",], }", "a = 1.5\n[b.\"c\"]\nd = [{ e = 2020-01-01 }]"}},
      {"credential-content",
       fuzz_credential_content,
       {R"({"password": "Tr0ub4dor", "a": ["--token", "x://a:b1c2d3@c;Pwd=e4f5g6"], "kty": 1})",
        "kind: Secret\ndata:\n  a: |\n    b1c2d3\nkeys:\n- 'e''f'\n- name: PASS\n  value: g\\\nh",
        "<a pwd='b'><pass><![CDATA[c]]></pass><key>token</key><string>d</string>define('pw', "
        "\"e\")",
        "-----BEGIN PRIVATE KEY-----\nq7Lm2Xv9Kd4Rz8Tb1Wn6Yc3Hf5Jp0SgA7eUik3Vb9\n-----END"}},
      {"references",
       fuzz_references,
       {"A=b; for c in d/*; do . \"$(cd ${A:-e}; `./f`)/$c\" 2>&1; done; sh -c 'use flake g#h'",
        "{\"command\": \"python -m a\", \"args\": [\"./b.js\"]}\nrun: |\n  c/d\n@e `@f` "
        "source('g.r')"}},
      {"line-diff", fuzz_line_diff, {"a\nb\nc\n|a\nc\nd"}},
  };
}

}  // namespace redoubt
