#include "workspace/worker/review/patch.h"

#include <zlib.h>

#include "base/crypto.h"
#include "base/unicode.h"
#include "base/units.h"
#include "workspace/line_diff.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMaxTextSize = 32 * kMiB;
constexpr size_t kMaxHeldBinarySize = 4 * kMiB;
constexpr size_t kMaxBinarySize = 256 * kMiB;

// One side of a patch. A directory is nothing to git.
struct Side {
  Entry entry;
  std::string content;

  bool exists() const { return entry.is_file() || entry.is_link(); }
  bool is_loaded() const { return !exists() || entry.size <= kMaxBinarySize; }
  bool is_text() const {
    return is_loaded() && content.size() <= kMaxTextSize && !contains(content, '\0');
  }
  std::string git_mode() const {
    if (entry.is_link()) return "120000";
    return (entry.mode & S_IXUSR) != 0 ? "100755" : "100644";
  }
  std::string git_id() const {
    return exists() ? sha1_hex(concat("blob ", content.size(), '\0', content))
                    : std::string(40, '0');
  }
};

Result<Side> load(const Version& version) {
  Side side{.entry = version.entry};
  // Of a base whose content was not kept, the patch shows only that it was a file.
  if (side.is_loaded() && version.has_content()) side.content = TRY(version.read(kMaxBinarySize));
  return side;
}

// A hidden file is compared as the sandbox saw it, so that no review shows its secrets.
Result<Side> load_from_host(const Layer& layer, const std::string& path, const Version& on_host) {
  return load(layer.is_hidden(path) ? layer.baseline().at(path) : on_host);
}

Result<Side> load_before(const Change& change) {
  return load(change.is_hidden() ? change.layer->baseline().at(change.path) : change.before());
}

// A sandbox that could not be frozen must not have one file shown and another applied.
Result<Side> load_after(const Change& change) {
  Side side = TRY(load(change.after()));
  if (!side.exists() || !side.is_loaded()) return side;
  const std::string found = side.entry.is_link()
                                ? link_fingerprint(side.content)
                                : file_fingerprint(side.entry.mode, sha256_hex(side.content));
  if (found != TRY(change.after().fingerprint()))
    return fail(change.name + " has changed during the review", "try again");
  return side;
}

std::string octal(unsigned value) {
  return concat(value >> 6 & 7, value >> 3 & 7, value & 7);
}

std::string quoted(std::string_view prefix, const std::string& path) {
  if (printable(path) == path && path.find_first_of("\"\\") == std::string::npos) {
    return concat(prefix, path);
  }
  std::string out = concat("\"", prefix);
  for (const char byte : path) {
    const bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    out += plain ? std::string(1, byte) : "\\" + octal(static_cast<unsigned char>(byte));
  }
  return out + "\"";
}

std::string binary_literal(std::string_view content) {
  constexpr std::string_view kDigits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  constexpr size_t kBytesPerLine = 52;
  uLongf size = compressBound(content.size());
  std::vector<Bytef> packed(size + 4);
  compress2(packed.data(), &size, reinterpret_cast<const Bytef*>(content.data()), content.size(),
            1);
  std::string out = concat("literal ", content.size(), "\n");
  for (size_t at = 0; at < size; at += kBytesPerLine) {
    const size_t length = std::min(kBytesPerLine, size - at);
    out += kDigits[9 + length];
    for (size_t group = at; group < at + length; group += 4) {
      uint32_t value = 0;
      for (size_t i = 0; i < 4; ++i) value = (value << 8) | packed[group + i];
      for (uint32_t place = 85U * 85 * 85 * 85; place > 0; place /= 85)
        out += kDigits[value / place % 85];
    }
    out += '\n';
  }
  return out + "\n";
}

std::string file_patch(const std::string& name, const Side& before, const Side& after,
                       bool as_binary) {
  if (before.exists() && after.exists() && before.entry.type != after.entry.type) {
    return file_patch(name, before, {}, as_binary) + file_patch(name, {}, after, as_binary);
  }
  const bool both = before.exists() && after.exists();
  const bool loaded = before.is_loaded() && after.is_loaded();
  const bool same_mode = both && before.git_mode() == after.git_mode();
  const bool same_content = loaded && before.content == after.content;
  if ((!before.exists() && !after.exists()) || (same_mode && same_content)) return {};

  std::string out = concat("diff --git ", quoted("a/", name), " ", quoted("b/", name), "\n");
  if (!before.exists()) out += concat("new file mode ", after.git_mode(), "\n");
  if (!after.exists()) out += concat("deleted file mode ", before.git_mode(), "\n");
  if (both && !same_mode)
    out += concat("old mode ", before.git_mode(), "\nnew mode ", after.git_mode(), "\n");
  if (same_content) return out;

  const std::string from = before.exists() ? quoted("a/", name) : "/dev/null";
  const std::string to = after.exists() ? quoted("b/", name) : "/dev/null";
  const std::string mode = same_mode ? " " + after.git_mode() : "";
  if (as_binary && loaded) {
    return concat(out, "index ", before.git_id(), "..", after.git_id(), mode,
                  "\nGIT binary patch\n", binary_literal(after.content));
  }
  if (!before.is_text() || !after.is_text())
    return concat(out, "Binary files ", from, " and ", to, " differ\n");
  out += concat("index ", before.git_id().substr(0, 10), "..", after.git_id().substr(0, 10), mode,
                "\n");
  const auto label = [](const std::string& text) {
    return has_text(text, " ") ? text + "\t" : text;
  };
  return concat(out, "--- ", label(from), "\n+++ ", label(to), "\n",
                diff_lines(before.content, after.content).hunks);
}

// Line ends, form feeds, byte order marks and other encodings are common, and do no harm.
bool has_terminal_controls(std::string_view text) {
  while (!text.empty()) {
    const CodePoint point = next_code_point(text);
    const bool common =
        contains(std::u32string_view(U"\t\n\f\ufeff"), point.value) || text.starts_with("\r\n");
    if (!common && is_deceptive(point.value)) return true;
    text.remove_prefix(point.length);
  }
  return false;
}

std::string for_terminal(std::string_view patch, bool coloured) {
  std::string out;
  bool in_hunk = false;
  for (const std::string& line : split(patch, '\n')) {
    in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
    std::string_view colour = in_hunk ? "" : "1";
    if (in_hunk && line[0] == '@') colour = "36";
    if (in_hunk && line[0] == '+') colour = "32";
    if (in_hunk && line[0] == '-') colour = "31";
    const std::string text = printable_lines(line);
    out +=
        coloured && !colour.empty() ? concat("\x1b[", colour, "m", text, "\x1b[m\n") : text + "\n";
  }
  return out;
}

std::string as_comments(std::string_view patch) {
  std::string out;
  for (const std::string& line : split(patch, '\n'))
    out += concat("# ", printable_lines(line), "\n");
  return out;
}

// What git's format has no way to say.
std::string unusual_aspect(const Change& change) {
  const Entry& before = change.before().entry;
  const Entry& after = change.after().entry;
  if (before.type == after.type && before.mode != after.mode &&
      (after.is_directory() || (before.mode ^ after.mode) != 0111)) {
    return concat("mode ", octal(before.mode), " becomes ", octal(after.mode));
  }
  if (before.is_directory() == after.is_directory()) return {};
  return after.is_directory() ? "new directory" : "deleted directory";
}

// A shell runs a script that has a NUL byte in it, so a file that needs trust is always shown.
std::string held_binary_as_text(const Change& change, const Side& before, const Side& after) {
  if (change.hold.empty() || !after.exists() || (before.is_text() && after.is_text())) return {};
  if (!after.is_loaded() || after.content.size() > kMaxHeldBinarySize)
    return concat("# ", printable(change.name), ": too large to show as text\n");
  const bool is_whole = !before.is_loaded() || before.content.size() > kMaxHeldBinarySize;
  return as_comments(diff_lines(is_whole ? "" : before.content, after.content).hunks);
}

// The lines in conflict, from both sides and the base, as a change to the host's file.
Result<std::string> conflict_as_comments(const Change& change, const Side& before) {
  if (!change.marked.exists() || change.is_on_other_branch) return std::string();
  return as_comments(diff_lines(before.content, TRY(change.marked.read(SIZE_MAX))).hunks);
}

std::string notes_on(const Change& change, PatchStyle style) {
  std::string out;
  const auto note = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) out += patch_comment(concat(change.name, ": ", label, text), style);
  };
  note("held back: ", change.hold);
  if (!change.is_on_other_branch) {
    note("conflict: ", change.conflict);
    note("", change.is_merged ? "merged with your changes" : "");
    note("the sandbox changed it under its old name, ", change.origin);
  }
  note("", change.remark);
  note("", unusual_aspect(change));
  return out;
}

}  // namespace

std::string patch_comment(std::string_view text, PatchStyle style) {
  const std::string line = "# " + printable(text);
  return style == PatchStyle::kColoured ? concat("\x1b[33m", line, "\x1b[m\n") : line + "\n";
}

Result<std::string> format_rename(const Change& deletion, const Change& addition,
                                  PatchStyle style) {
  const Side before = TRY(load_before(deletion));
  const Side after = TRY(load_after(addition));
  const std::string edit = file_patch(addition.name, before, after, false);
  const std::string text = concat(
      "diff --git ", quoted("a/", deletion.name), " ", quoted("b/", addition.name),
      "\nrename from ", quoted("", deletion.name), "\nrename to ", quoted("", addition.name), "\n",
      replace_all(std::string(cut(edit, '\n').after), "\n--- " + quoted("a/", addition.name),
                  "\n--- " + quoted("a/", deletion.name)));
  return concat(notes_on(deletion, style), notes_on(addition, style),
                held_binary_as_text(addition, before, after),
                for_terminal(text, style == PatchStyle::kColoured));
}

Result<std::string> format_patch(const Change& change, PatchStyle style) {
  const Side before = TRY(load_before(change));
  const Side after = TRY(load_after(change));
  const std::string out = concat(notes_on(change, style), TRY(conflict_as_comments(change, before)),
                                 held_binary_as_text(change, before, after));
  const std::string text = file_patch(change.name, before, after, false);
  if (style != PatchStyle::kExact) return out + for_terminal(text, style == PatchStyle::kColoured);
  if (change.is_hidden() || change.name.starts_with('/') || !before.is_loaded() ||
      !after.is_loaded() || contains(split(lower_case(change.path), '/'), ".git")) {
    return out + as_comments(text);
  }
  const bool is_text = before.is_text() && after.is_text();
  if (is_text && !has_terminal_controls(text)) return out + text;
  return concat(out, is_text ? as_comments(text) : "",
                file_patch(change.name, before, after, true));
}

Result<std::string> format_held_version(const Repository& repository, const HeldVersion& version,
                                        const Layer& project, const Change* reviewed,
                                        PatchStyle style) {
  const Version on_host = DiskTree(project.host()).at(version.path);
  const Side known = reviewed != nullptr
                         ? TRY(load_after(*reviewed))
                         : load_from_host(project, version.path, on_host).value_or(Side());
  const auto heading = [&](std::string_view text) {
    return patch_comment(concat(version.path, ": held back: ", text), style);
  };
  if (version.mode == "000000") return known.exists() ? heading("a commit deletes it") : "";
  const std::string label =
      concat("a commit has another version (", version.mode, " ", version.object, ")");
  if (!version.is_blob()) return heading(label + ", a submodule");
  const auto blob = repository.held_blobs.find(version.object);
  if (blob == repository.held_blobs.end()) return heading(label + ", too large to show");
  if (known.exists() && known.is_loaded() && known.git_mode() == version.mode &&
      known.content == blob->second)
    return std::string();
  // Always as text: a shell runs a script that has a null byte in it.
  const bool is_whole =
      !known.is_text() || known.content.empty() || known.entry.is_link() != version.is_link();
  const std::string_view base = is_whole ? std::string_view() : known.content;
  return heading(label + (is_whole ? "" : ", which differs from the sandbox's file by")) +
         as_comments(diff_lines(base, blob->second).hunks);
}

Result<std::string> measure_change(const Change& change) {
  const Side before = TRY(load_before(change));
  const Side after = TRY(load_after(change));
  std::string size;
  if (!before.is_text() || !after.is_text()) {
    size = "binary, " + format_bytes(after.exists() ? after.entry.size : before.entry.size);
  } else if (before.exists() || after.exists()) {
    const LineDiff lines = diff_lines(before.content, after.content);
    size = concat("+", lines.added, " -", lines.removed);
  }
  const std::string aspect = unusual_aspect(change);
  return concat(size, size.empty() || aspect.empty() ? "" : ", ", aspect);
}

}  // namespace redoubt::workspace
