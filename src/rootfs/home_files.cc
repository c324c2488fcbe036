#include "rootfs/home_files.h"

#include "base/crypto.h"
#include "base/json.h"
#include "base/path.h"
#include "rootfs/layout_notes.h"
#include "rootfs/settings_file.h"
#include "workspace/entry.h"

namespace redoubt::rootfs {
namespace {

constexpr size_t kMaxMergedSize = 4 * kMiB;
// In the sandbox's directory: the digest of each file's text at the last start.
constexpr const char* kWrittenFilesName = "home-files.v1";

std::string expand(std::string_view text, const Environment& inside, bool is_quoted) {
  std::string out;
  for (size_t at = 0; (at = text.find("${")) != std::string_view::npos;) {
    const Halves reference = cut(text.substr(at + 2), '}');
    if (!reference.found) break;
    const Halves encoding = cut(reference.before, '@');
    const Halves name = cut(encoding.before, ':');
    std::string value = variable(inside, name.before);
    if (encoding.after == "base64") value = to_base64(value);
    if (const auto count = parse_unsigned(cut(name.after, '-').after))
      value.erase(0, value.size() - std::min<size_t>(*count, value.size()));
    const std::string quoted = json_string(value);
    out += concat(text.substr(0, at), is_quoted ? quoted.substr(1, quoted.size() - 2) : value);
    text = reference.after;
  }
  return out += text;
}

Result<> write_home_file(const std::string& path, const std::string& text, const Directory& home) {
  std::string content = text;
  if (is_settings_file(path) && home.has(path)) {
    JsonValue settings = TRY(parse_settings(path, TRY(home.read(path, kMaxMergedSize))));
    merge_settings(settings, TRY(parse_settings(path, text)));
    content = format_settings(path, settings);
  }
  std::string directory;
  for (const std::string& name : split(parent_path(path), '/')) {
    directory = join_path(directory, name);
    TRY(home.make_subdirectory(directory));
    workspace::adopt(home, directory);
  }
  TRY(home.replace(path, content));
  workspace::adopt(home, path);
  return {};
}

// Removes the files that are just as the last start wrote them, and whose text has changed or gone.
void remove_outdated_files(const JsonValue& written, const JsonValue& wanted,
                           const Directory& home) {
  for (const JsonValue& file : written.items()) {
    if (wanted[file.key()].text() != file.text() &&
        sha256_hex(home.read(file.key(), kMaxMergedSize).value_or("")) == file.text())
      ignore_failure(home.remove(file.key()));
  }
}

}  // namespace

Strings written_home_files(const store::StoredSandbox& sandbox) {
  const JsonValue written =
      sandbox.directory().read(kWrittenFilesName).and_then(JsonValue::parse).value_or(JsonValue());
  Strings paths;
  for (const JsonValue& file : written.items()) paths.push_back(file.key());
  return paths;
}

Result<> write_home_files(const std::map<std::string, std::string>& files,
                          const Environment& inside, const store::StoredSandbox& sandbox) {
  const std::string before = sandbox.directory().read(kWrittenFilesName).value_or("{}");
  if (files.empty() && before == "{}") return {};
  const JsonValue written = JsonValue::parse(before).value_or(JsonValue());
  const Directory home = TRY(sandbox.directory().subdirectory(store::StoredSandbox::kHomeName));
  std::map<std::string, std::string> texts;
  JsonObject digests;
  Strings paths;
  for (const auto& [path, text] : files) {
    paths.push_back(path);
    texts[path] = expand(text, inside, is_settings_file(path));
    digests.text(path, sha256_hex(texts[path]));
  }
  TRY(note_settings(sandbox, paths));
  const JsonValue wanted = TRY(JsonValue::parse(digests.str()));
  remove_outdated_files(written, wanted, home);
  for (const auto& [path, text] : texts) {
    // With no record of it, a file is outdated only if it may have an earlier placeholder.
    const bool is_current = written[path].text().empty()
                                ? text == files.at(path)
                                : written[path].text() == wanted[path].text();
    if (home.has(path) &&
        (is_settings_file(path) ? home.read(path, kMaxMergedSize) == text : is_current))
      continue;
    auto made = write_home_file(path, text, home);
    // Only a full disk is an error. The sandbox may have put something else at that path, and may
    // keep it.
    if (!made && (made.error().errno_value == ENOSPC || made.error().errno_value == EDQUOT))
      return made;
  }
  return digests.str() == before ? Result<>()
                                 : sandbox.directory().replace(kWrittenFilesName, digests.str());
}

}  // namespace redoubt::rootfs
