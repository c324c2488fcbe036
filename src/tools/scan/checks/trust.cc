#include "tools/scan/checks/checks.h"
#include "tools/scan/checks/secrets.h"

namespace redoubt::scan {
namespace {

constexpr std::string_view kVerbsThatChange =
    "write edit delete remove drop exec execute run shell bash push merge send create update move "
    "deploy publish kill apply transfer";

bool changes_things(const std::string& tool) {
  // Splits deleteFile, delete_file and delete-file into the same words.
  std::string spaced;
  for (const char byte : tool) {
    if (byte >= 'A' && byte <= 'Z' && !spaced.empty() && spaced.back() >= 'a') spaced += ' ';
    spaced += is_alphanumeric(byte) ? byte : ' ';
  }
  const Strings words = split(lower_case(spaced), ' ');
  if (words.empty()) return has_text(tool, "*");
  if (is_one_of(words[0], "get list read search describe show")) return false;
  for (const std::string& word : words) {
    if (is_one_of(word, kVerbsThatChange)) return true;
  }
  return false;
}

bool is_unpinned(std::string_view image) {
  if (image.empty() || image == "scratch" || has_any_of(image, "$ @ {{") ||
      image.starts_with("localhost/"))
    return false;
  const Halves name = cut(image.substr(image.rfind('/') + 1), ':');
  return !name.found || name.after == "latest";
}

void check_waiver(const Waiver& waiver, Findings& findings) {
  const auto add = [&](std::string_view rule, std::string_view what) {
    findings.add(rule, waiver.subject.line, what, waiver.subject.text);
  };
  switch (waiver.kind) {
    using enum Waiver::Kind;
    case kIrreversible:
      return add("irreversible-allowed", "may do what cannot be undone at {}");
    case kNewCredentials:
      return add("irreversible-allowed", "may make new credentials at {}");
    case kProviderFetch:
      return add("relay-allowed", "may have {} fetch any URL");
    case kForeignKey:
      return add("relay-allowed", "may use other people's keys in place of {}");
    case kPlainSecret:
      return add("secret-not-brokered", "is given the real {}");
    case kTunnel:
      return add("unread-tunnel", "has an unread tunnel to {}");
  }
}

}  // namespace

void check_trust(const Container& container, Findings& findings) {
  for (const Word& image : container.images) {
    if (is_unpinned(image.text))
      findings.add("unpinned-image", image.line, "uses {}, with no version", image.text);
  }
  for (const Word& url : container.downloads) {
    check_for_secret("", url, findings);
    findings.add("unverified-download", url.line, "adds a file from {} unchecked",
                 host_of(url.text));
  }
  for (const Word& tool : container.approved_tools) {
    if (changes_things(tool.text))
      findings.add(
          "tools-approved", tool.line,
          tool.text == "*" ? "has all tools approved in advance" : "has {} approved in advance",
          tool.text);
  }
  for (const Word& setting : container.approvals_off)
    findings.add("approvals-off", setting.line, "is told by {} not to ask", setting.text);
  for (const Waiver& waiver : container.waivers) check_waiver(waiver, findings);
}

}  // namespace redoubt::scan
