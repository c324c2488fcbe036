#include "profiles/registries/netrc.h"

namespace redoubt::profiles {
namespace {

// Takes a word from the text, with Python's quotes and backslashes.
std::string take_netrc_word(std::string_view& text) {
  const bool is_quoted = text.starts_with('"');
  std::string word;
  size_t i = is_quoted ? 1 : 0;
  for (; i < text.size() && (is_quoted ? text[i] != '"' : text[i] != ' ' && text[i] != '\t'); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    word += text[i];
  }
  text = trim(text.substr(std::min(i + 1, text.size())));
  return word;
}

// Without comments and macros, which end at an empty line.
Strings netrc_words(std::string_view text) {
  Strings words;
  bool is_in_macro = false;
  while (!text.empty()) {
    const Halves lines = cut(text, '\n');
    std::string_view line = trim(lines.before);
    text = lines.after;
    is_in_macro = is_in_macro && !line.empty();
    while (!is_in_macro && !line.empty()) {
      const bool is_value = !words.empty() && words.back() == "password";
      if (!is_value && line.starts_with('#')) break;
      words.push_back(take_netrc_word(line));
      is_in_macro = !is_value && words.back() == "macdef";
      if (is_in_macro) words.pop_back();
    }
  }
  return words;
}

}  // namespace

Result<UserFile> read_netrc(const Registries& registries) {
  return registries.read(registries.path_from("NETRC", registries.user().host.home + "/.netrc"));
}

RegistryLogin netrc_login(const UserFile& netrc, const std::string& url) {
  const auto parsed = net::parse_url(split_login(url).url);
  if (!parsed) return {};
  const std::string& host = parsed->authority.host;
  const Strings words = netrc_words(netrc.text);
  RegistryLogin login{.source = file_source(netrc.path, host)};
  bool is_its_entry = false;
  for (size_t i = 0; i + 1 < words.size() && words[i] != "default"; i += 2) {
    const std::string& value = words[i + 1];
    if (words[i] == "machine" && is_its_entry) break;
    if (words[i] == "machine") is_its_entry = equal_ignoring_case(value, host);
    if (is_its_entry && (words[i] == "login" || words[i] == "user")) login.user = value;
    if (is_its_entry && words[i] == "password") login.password = value;
  }
  return login;
}

}  // namespace redoubt::profiles
