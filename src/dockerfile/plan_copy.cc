#include "base/path.h"
#include "dockerfile/file_mode.h"
#include "dockerfile/pattern.h"
#include "dockerfile/scope.h"
#include "image/reference.h"

namespace redoubt::dockerfile {
namespace {

bool is_web_address(std::string_view text) {
  return text.starts_with("http://") || text.starts_with("https://");
}

bool is_git_address(std::string_view text) {
  return text.starts_with("git@") || text.starts_with("git://") || text.starts_with("ssh://") ||
         (is_web_address(text) && cut(text, '#').before.ends_with(".git"));
}

// Never a name that leads to another directory.
std::string file_name(std::string_view path) {
  const std::string name = base_name(absolute_path("/", path));
  return name.empty() ? "__unnamed__" : name;
}

Result<Source> plan_download(const Scope& scope, const std::string& url) {
  if (is_git_address(url)) return unsupported("a git repository as a source", "use RUN git clone");
  if (scope.instruction.keyword != "ADD") return fail_input("COPY cannot take a URL", "use ADD");
  const std::string_view place = cut(cut(url, '#').before, '?').before;
  const std::string_view path = cut(place.substr(place.find("://") + 3), '/').after;
  return Source{Source::Kind::kUrl, std::string(cut(url, '#').before), file_name(path)};
}

Result<Source> plan_path(const std::string& path, bool keeps_parents) {
  if (path.empty()) return fail_input("a source is empty", "check the variables in it");
  Source source{.value = absolute_path("/", path)};
  if (has_wildcards(path)) TRY(Pattern::parse(path, Pattern::Dialect::kPath));
  if (const size_t pivot = path.find("/./"); keeps_parents)
    source.name = absolute_path("/", pivot == std::string::npos ? "" : path.substr(0, pivot));
  return source;
}

Result<> plan_sources(const Scope& scope, const Strings& words, Copy& copy) {
  auto heredoc = scope.instruction.heredocs.begin();
  for (const std::string& word : words) {
    if (heredoc != scope.instruction.heredocs.end() && heredoc_opened_by(word)) {
      std::string text = heredoc->text();
      if (heredoc->expands) text = TRY(scope.expander.heredoc(text, scope.variables));
      copy.sources.push_back({Source::Kind::kText, std::move(text), file_name(heredoc->name)});
      ++heredoc;
      continue;
    }
    const std::string source = TRY(scope.expand(word));
    copy.sources.push_back(TRY(is_web_address(source) || is_git_address(source)
                                   ? plan_download(scope, source)
                                   : plan_path(source, copy.keeps_parents)));
  }
  if (heredoc != scope.instruction.heredocs.end())
    return fail_input("a heredoc cannot be the destination", "put the destination last");
  return {};
}

Result<Copy> plan_copy_flags(const Scope& scope) {
  const bool is_add = scope.instruction.keyword == "ADD";
  const Flags flags = TRY(Flags::read(
      scope.instruction, {"chown", "chmod", "link", "exclude+", is_add ? "checksum" : "from",
                          is_add ? "unpack" : "parents"}));
  Copy copy;
  copy.owner = TRY(scope.expand(flags.value("chown")));
  copy.mode = TRY(scope.expand(flags.value("chmod")));
  if (!copy.mode.empty() && !changed_mode(copy.mode, 0, false))
    return fail_input(concat("--chmod=", copy.mode, " is not a mode"), "write it as 755 or u+x");
  copy.checksum = TRY(scope.expand(flags.value("checksum")));
  if (flags.has("checksum") && !image::is_digest(copy.checksum))
    return fail_input("--checksum is not a SHA-256", "write sha256: and 64 lower-case digits");
  for (const std::string& pattern : flags.all("exclude")) {
    copy.excludes.push_back(TRY(scope.expand(pattern)));
    TRY(IgnoreRules().add(copy.excludes.back()));
  }
  // --link only tells BuildKit how to cache.
  TRY(flags.is_on("link"));
  copy.keeps_parents = TRY(flags.is_on("parents"));
  copy.unpacks_downloads = TRY(flags.is_on("unpack"));
  copy.unpacks_files = flags.has("unpack") ? copy.unpacks_downloads : is_add;
  if (flags.has("from")) copy.from = TRY(scope.find_origin(flags.value("from")));
  return copy;
}

}  // namespace

Result<Copy> plan_copy(const Scope& scope) {
  Copy copy = TRY(plan_copy_flags(scope));
  Strings words = scope.words();
  if (words.size() < 2)
    return fail_input(scope.instruction.keyword + " needs a source and a destination");
  const std::string destination = TRY(scope.expand(words.back()));
  words.pop_back();
  TRY(plan_sources(scope, words, copy));
  if (!copy.checksum.empty() && (words.size() > 1 || copy.sources[0].kind != Source::Kind::kUrl))
    return fail_input("--checksum is for one URL", "give each URL an ADD of its own");
  copy.destination = absolute_path(scope.directory(), destination);
  const bool is_directory = contains(Strings{"", ".", ".."}, base_name(destination));
  if ((is_directory || copy.keeps_parents) && copy.destination != "/") copy.destination += '/';
  return copy;
}

}  // namespace redoubt::dockerfile
