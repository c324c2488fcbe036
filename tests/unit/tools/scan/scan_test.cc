#include "tools/scan/scan.h"

#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include "support/encodings.h"
#include "support/test_user.h"
#include "tools/scan/output/output.h"

namespace redoubt::scan {
namespace {

struct Sample {
  std::string name;
  std::string open;  // with a "finds: RULE" or "finds below: RULE" comment for each finding
  std::string hardened;
};

std::vector<Sample> samples() {
  return {
#include "scan_samples.inc"
  };
}

// Each finding's line and rule.
using Found = std::multiset<std::pair<size_t, std::string>>;

Found marked_in(std::string_view text) {
  Found found;
  size_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    for (const std::string_view mark : {" finds: ", " finds below: "}) {
      const size_t at = line.find(mark);
      if (at == std::string_view::npos) continue;
      const std::string_view rest = line.substr(at + mark.size());
      const size_t end = rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz -");
      for (const std::string& rule : split(rest.substr(0, end), ' '))
        found.emplace(has_text(mark, "below") ? number + 1 : number, rule);
    }
  }
  return found;
}

Found found_in(const Report& report) {
  Found found;
  for (const Finding& finding : report.findings) found.emplace(finding.line, finding.rule->id);
  return found;
}

std::string text_of(const std::vector<Problem>& problems) {
  std::string text;
  for (const Problem& problem : problems)
    text += concat(problem.error().message, "\n  fix: ", problem.error().fix, "\n");
  return text;
}

constexpr const char* kPrivileged = "services:\n  a:\n    privileged: true\n";

class Scan : public testing::Test {
 protected:
  Found scan(const std::string& name, std::string_view bytes) {
    report_ = scan_paths({user_.write(name, bytes)}, {});
    EXPECT_EQ(text_of(report_.problems), "");
    return found_in(report_);
  }
  void scan_project() { report_ = scan_paths({user_.host.directory}, {}); }
  Strings all_formats() const { return {as_text(report_), as_json(report_), as_sarif(report_)}; }

  TestUser user_;
  Report report_;
};

TEST_F(Scan, AnOpenSetUpGivesExactlyItsMarkedFindings) {
  const auto fails_by_default = [](const Finding& finding) {
    return finding.rule->severity >= Severity::kHigh;
  };
  for (const Sample& sample : samples()) {
    EXPECT_EQ(scan(sample.name, sample.open), marked_in(sample.open)) << sample.name;
    EXPECT_TRUE(std::ranges::any_of(report_.findings, fails_by_default)) << sample.name;
  }
}

TEST_F(Scan, AHardenedSetUpIsClean) {
  for (const Sample& sample : samples())
    EXPECT_EQ(scan(sample.name, sample.hardened), Found()) << sample.name;
}

TEST_F(Scan, TheContentIsEnoughToTellTheFormat) {
  for (const Sample& sample : samples())
    EXPECT_EQ(scan("stdin", sample.open), marked_in(sample.open)) << sample.name;
}

TEST_F(Scan, AFileReadsTheSameHoweverItWasSaved) {
  for (const auto& [name, text, hardened] : samples()) {
    const std::string windows = kByteOrderMark + replace_all(text, "\n", "\r\n");
    const std::pair<const char*, std::string> variants[] = {
        {"UTF-8 with a mark", windows},
        {"UTF-16", little_endian(windows, 2)},
        {"UTF-32", little_endian(kByteOrderMark + text, 4)},
        {"carriage returns", replace_all(text, "\n", "\r")},
        {"no last line feed", text.substr(0, text.find_last_not_of(" \n") + 1)},
        {"trailing spaces", replace_all(text, "\n", "  \n")},
        {"Ctrl-Z at the end", text + "\x1a"},
        {"no-break spaces", replace_all(text, ": ", ":\u00a0")},
        {"Latin-1", replace_all(text, "made-up", "caf\xe9")}};
    for (const auto& [how, saved] : variants)
      EXPECT_EQ(scan(name, saved), marked_in(text)) << name << ": " << how;
  }
}

TEST_F(Scan, AFileWithNoByteOrderMarkIsReportedWithItsConversion) {
  const std::string path =
      user_.write("app.yaml", little_endian("services:\n  a: {image: a, privileged: true}\n", 2));
  user_.write("unrelated.yaml", little_endian("a: b\n", 2));
  scan_project();
  const std::string said = text_of(report_.problems);
  EXPECT_PRED2(has_text, said, "app.yaml:1: there is a NUL byte");
  EXPECT_PRED2(has_text, said, "iconv -f UTF-16LE -t UTF-8 " + path);
  EXPECT_FALSE(has_text(said + text_of(report_.notices), "unrelated"));
}

TEST_F(Scan, EveryRuleHasASample) {
  std::set<std::string> rules;
  std::set<std::string> marked;
  for (const Rule& rule : all_rules()) rules.emplace(rule.id);
  for (const Sample& sample : samples()) {
    for (const auto& [line, rule] : marked_in(sample.open)) marked.insert(rule);
  }
  EXPECT_EQ(marked, rules);
}

TEST_F(Scan, EveryWorkloadKindAndListOfContainersIsRead) {
  constexpr std::pair<const char*, const char*> kKinds[] = {
      {"Pod", "spec"},
      {"PodTemplate", "template.spec"},
      {"CronJob", "spec.jobTemplate.spec.template.spec"},
      {"Sandbox", "spec.podTemplate.spec"},
      {"Deployment", "spec.template.spec"},
      {"StatefulSet", "spec.template.spec"},
      {"DaemonSet", "spec.template.spec"},
      {"ReplicaSet", "spec.template.spec"},
      {"ReplicationController", "spec.template.spec"},
      {"Job", "spec.template.spec"}};
  Strings lists;
  for (const char* key : {"containers", "initContainers", "ephemeralContainers"}) {
    lists.push_back(concat('"', key, R"(": [{"name": ")", key,
                           R"(", "securityContext": {"privileged": true}}])"));
  }
  for (const auto& [kind, path] : kKinds) {
    std::string text =
        concat(R"({"apiVersion": "v1", "kind": ")", kind, R"(", "metadata": {"name": "a"}, )");
    const Strings keys = split(path, '.');
    for (const std::string& key : keys) text += concat('"', key, "\": {");
    text += join(lists, ", ") + std::string(keys.size() + 1, '}');
    EXPECT_EQ(scan("workload.json", text),
              Found({{1, "privileged"}, {1, "privileged"}, {1, "privileged"}}))
        << kind;
  }
}

struct TextAndLine {
  const char* name;
  const char* text;
  size_t line;
};

TEST_F(Scan, ASettingIsFoundInEverySpelling) {
  constexpr TextAndLine kCases[] = {
      {"Makefile", "FLAGS ?= --privileged\nrun:\n\t@$(DOCKER) run \\\n\t  $(FLAGS) a:1\n", 1},
      {"run.ps1", "# It's a script.\ndocker.exe run `\n  --privileged a:1\n", 3},
      {"run.bat", "docker run ^\n  --privileged a:1\n", 2},
      {"README.md", "Never docker run --privileged a:1\n```\n$ docker run --privileged a:1\n```",
       3},
      {"ci.yml", "steps:\n  - run: |\n      make\n      docker run --privileged a:1\n", 4},
      {"ci.yml", "jobs:\n  a:\n    container:\n      options: --privileged\n", 4},
      {"compose.yaml", "```yaml\nservices:\n  a:\n    privileged: true\n```\n", 4},
      {"a.sh", "D=$(command -v docker)\nA=(run --privileged)\n\"$D\" \"${A[@]}\" \"$IMAGE\"\n", 2},
      {"docker-compose.yml", "web:\n  image: a:1\n  privileged: yes\n", 3},
      {"compose.override.yml", "services:\n  web:\n    privileged: !override True\n", 3},
      {"lines.json", "{\"HostConfig\": {}}\n{\"HostConfig\": {\"Privileged\": true}}\n", 2},
      {"config.toml", "[mcp_servers.a]\ncommand = \"docker\"\nargs = [\"run\", \"--privileged\"]\n",
       3},
      {"opencode.json", R"({"mcp": {"a": {"command": ["docker", "run", "--privileged"]}}})", 1},
      {"a.sh", "if x; then F=--privileged; else F=; fi\n\ndocker run $F a:1\n", 1},
      {"a.sh", "docker run a:1 > log 2>&1 && docker run --privileged \\\n a:1 &\n", 1},
      {"a.sh", "run() { docker run \"$@\" --privileged a:1; }\n", 1},
      {"a.sh", "alias box='docker run --privileged a:1'\n", 1},
      {"a.sh", "CMD=\"docker run --privileged a:1\"\neval \"$CMD\"\n", 2},
      {"a.service", "[Service]\nExecStart=/usr/bin/docker run \\\n  --privileged a:1\n", 3}};
  for (const auto& [name, text, line] : kCases)
    EXPECT_EQ(scan(name, text), (Found{{line, "privileged"}})) << text;
}

TEST_F(Scan, ADefaultOutlastsAnArgumentThatMayReplaceIt) {
  const char* script = R"sh(DIR="${ROOT:-$(pwd)}"
DIR="$2"
docker run -v "$(realpath "$DIR"):/a" a:1
)sh";
  EXPECT_EQ(scan("a.sh", script), (Found{{3, "writable-project"}}));
}

TEST_F(Scan, ASecretIsToldFromASettingWithASimilarName) {
  const auto is_secret = [this](const char* pair) {
    return scan("a.sh", concat("docker run -e ", pair, " a:1\n")).contains({1, "secret-in-file"});
  };
  for (const char* pair :
       {"REDISCLI_AUTH=madeup123456", "SECRET_KEY_BASE=made-up-value",
        "ALLOWED_KEYS=0123456789abcdefXYZ", "ANYTHING=ghp_a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1",
        "DSN='Server=a;Password=made-up-value'"})
    EXPECT_TRUE(is_secret(pair)) << pair;
  for (const char* pair : {"AUTH=kerberos", "API_KEY=", "API_KEY=sk-...", "API_KEY=op://vault/item",
                           "SSH_KEY=/run/secrets/key", "PUBLIC_KEY=0123456789abcdefXYZ"})
    EXPECT_FALSE(is_secret(pair)) << pair;
}

TEST_F(Scan, ABrokenFileIsNamedWithItsLineAndTheRestAreScanned) {
  constexpr TextAndLine kCases[] = {
      {"compose.yml", "services:\n  a:\n    image: a\n   user: b\n", 4},
      {"compose.yml", "services:\n  a:\n\timage: a\n", 3},
      {"compose.yml", "services:\n  a:\n    image: \"a\n    privileged: true\n", 3},
      {"compose.yml", "services: &a\n  b: *a\n", 2},
      {"compose.yml", "services:\n  - a\n", 1},
      {"compose.yml", ",\n", 1},
      {"mcp.json", "{\n\"a\": 1\n\"b\": 2\n}", 3},
      {"devcontainer.json", "{\n/* never closed\n}", 2},
      {"Dockerfile", "FROM a:1\nRUN a\n  && b\n", 3},
      {"redoubt.toml", "version = 1\n[netwrok]\n", 2},
      {"a.sh", "true\ndocker run 'a\nb\n", 2}};
  for (const auto& [name, text, line] : kCases) {
    SCOPED_TRACE(text);
    const TestUser user;
    const std::string path = user.write(name, text);
    user.write("z/compose.yaml", kPrivileged);
    const Report report = scan_paths({user.host.directory}, {});
    ASSERT_EQ(report.problems.size(), 1U);
    EXPECT_PRED2(has_text, report.problems[0].error().message, concat(path, ":", line, ": "));
    EXPECT_NE(report.problems[0].error().fix, "");
    EXPECT_PRED2(has_text, as_text(report), "z/compose.yaml:3: critical");
  }
}

TEST_F(Scan, NoSecretIsPrintedInAnyFormat) {
  const auto write = [this](const std::string& path, const char* text) {
    user_.write(path, replace_all(text, "$KEY", "ghp_CANARY1CANARY1CANARY1CANARY1CANARY1"));
  };
  for (const Sample& sample : samples()) user_.write("samples/" + sample.name, sample.open);
  write("odd/a.sh", R"(docker run --name CANARY77 -e PASSWORD=CANARY77 -e $KEY \
        -v /etc/$KEY:/a --cap-add $KEY -p $KEY --add-host $KEY:10.0.0.1 u:CANARY@r/$KEY)");
  write("odd/mcp.json", R"({"mcpServers": {"$KEY": {
        "command": "npx", "args": ["git+https://me:CANARY@example.com/a"],
        "url": "http://me:CANARY@example.com/CANARY", "autoApprove": ["write_$KEY"]}}})");
  constexpr std::pair<const char*, const char*> kBroken[] = {
      {"compose.yaml", "services:\n  a: \"$KEY\\C"},
      {"docker-compose.yml", "a: *$KEY"},
      {"compose.yml", "%YAML $KEY\n---\n"},
      {"mcp.json", "{\"a\": \"$KEY\n"},
      {"Dockerfile", "FROM a:1\n$KEY\n"},
      {"a.sh", "docker run '$KEY\n"},
      {"redoubt.toml", "a = $KEY"},
      {"1.redoubt.toml", "$KEY = 1"},
      {"2.redoubt.toml", "[env]\npass = ['A=$KEY']"},
      {"3.redoubt.toml", "[env.set]\n$KEY = 1"},
      {"4.redoubt.toml", "[env]\npass = ['$KEY']\nset = { $KEY = '' }"},
      {"5.redoubt.toml", "[[network.rule]]\nhost = 'https://me:$KEY@a.test/$KEY'"}};
  for (const auto& [name, text] : kBroken) write(concat("broken/", name), text);

  scan_project();
  EXPECT_EQ(report_.problems.size(), std::size(kBroken));
  for (const Problem& problem : report_.problems) EXPECT_PRED2(has_text, problem.file, "/broken/");
  const std::string said = text_of(report_.problems) + text_of(report_.notices) + summary(report_);
  for (const std::string& output : all_formats()) {
    EXPECT_PRED2(has_text, output, "SERVICE_TOKEN");
    EXPECT_FALSE(has_text(lower_case(output + said), "canary")) << output << said;
  }
}

TEST_F(Scan, TextFromAFileStaysText) {
  user_.write("\x1b[2J/compose.yaml", "services:\n  \"a\\e[2J\\nb\": {privileged: true}\n");
  scan_project();
  for (const std::string& output : all_formats()) {
    EXPECT_PRED2(has_text, output, "2J");
    EXPECT_FALSE(has_text(output, "\x1b") || has_text(output, "\nb")) << output;
  }
}

}  // namespace
}  // namespace redoubt::scan
