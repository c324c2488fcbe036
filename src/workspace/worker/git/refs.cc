#include "workspace/worker/git/refs.h"

#include <algorithm>

#include "base/path.h"
#include "workspace/worker/git/quarantine.h"

namespace redoubt::workspace {
namespace {

constexpr std::string_view kSymbolic = "ref: ";
// What the file HEAD says where the real one is in a reftable.
constexpr std::string_view kReftableHead = "ref: refs/heads/.invalid";
constexpr size_t kMaxRefsFileSize = 256 * kMiB;

void add_ref_lines(std::string_view lines, RefState& state) {
  for (const std::string& line : split(lines, '\n')) {
    const Halves entry = cut(line, ' ');
    if (is_object_id(entry.before) && is_well_formed_ref(entry.after))
      state.refs.emplace(entry.after, entry.before);
  }
}

Result<Quarantine> open_reftable(const Tree& tree, const GitPlace& place, const HostGit& git) {
  Quarantine quarantine = TRY(Quarantine::create(*place.layer, git, place.common));
  TRY(quarantine.add_unchecked_objects(*place.layer, place.common));
  TRY(quarantine.add_reftable(tree, place.common));
  return quarantine;
}

Result<RefState> read_reftable(const Tree& tree, const GitPlace& place, const HostGit& git) {
  RefState state;
  const Quarantine quarantine = TRY(open_reftable(tree, place, git));
  add_ref_lines(TRY(quarantine.run({"for-each-ref",
                                    "--format=%(if)%(symref)%(then)%(else)"
                                    "%(objectname) %(refname)%(end)"})),
                state);
  if (place.own != place.common) TRY(quarantine.add_reftable(tree, place.own));
  const auto branch = quarantine.ask({"symbolic-ref", "-q", "HEAD"});
  state.head = branch ? concat(kSymbolic, *branch) : TRY(quarantine.ask({"rev-parse", "HEAD"}));
  return state;
}

Result<std::string> read_reftable_log(const Tree& tree, const GitPlace& place, const HostGit& git,
                                      const std::string& ref) {
  const Quarantine quarantine = TRY(open_reftable(tree, place, git));
  if (ref == "HEAD" && place.own != place.common) {
    // A work tree's HEAD leads to a branch, which only the common reftable has.
    const RefState state = TRY(read_reftable(tree, place, git));
    TRY(quarantine.add_reftable(tree, place.own));
    TRY(quarantine.run({"update-ref", "--no-deref", "HEAD", state.commit()}));
  }
  return quarantine.run({"log", "--walk-reflogs", "--format=%H %gs", ref, "--"});
}

}  // namespace

bool GitPlace::uses_reftable() const {
  return layer->baseline().at(join_path(common, "reftable/tables.list")).exists();
}

std::string RefState::value_of(const std::string& ref) const {
  if (ref == "HEAD") return head;
  const auto found = refs.find(ref);
  return found == refs.end() ? std::string() : found->second;
}

void RefState::set(const std::string& ref, const std::string& value) {
  if (ref == "HEAD") {
    head = value;
  } else if (value.empty()) {
    refs.erase(ref);
  } else {
    refs[ref] = value;
  }
}

std::string RefState::resolve(const std::string& head_text) const {
  return is_object_id(head_text) ? head_text : value_of(branch_in(head_text));
}

std::string branch_in(std::string_view head_text) {
  return std::string(head_text.starts_with(kSymbolic) ? head_text.substr(kSymbolic.size()) : "");
}

std::string describe_head(std::string_view head_text) {
  const std::string branch = branch_in(head_text);
  return branch.empty() ? "a detached HEAD" : relative_path(branch, "refs/heads");
}

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_well_formed_ref(std::string_view ref) {
  const auto is_bad_byte = [](unsigned char byte) {
    return byte <= ' ' || contains(std::string_view("\x7f~^:?*[\\"), static_cast<char>(byte));
  };
  const auto is_bad_part = [](const std::string& part) {
    return part[0] == '.' || part[0] == '-' || part.ends_with('.') || part.ends_with(".lock");
  };
  return ref.starts_with("refs/") && ref.size() < 1024 && !ref.ends_with('/') &&
         !has_text(ref, "..") && !has_text(ref, "//") && !has_text(ref, "@{") &&
         std::ranges::none_of(ref, is_bad_byte) &&
         std::ranges::none_of(split(ref, '/'), is_bad_part);
}

Result<RefState> read_refs(const Tree& tree, const GitPlace& place, const HostGit& git) {
  RefState state;
  if (!place.uses_reftable()) {
    state.head = trim(tree.text_at(join_path(place.own, "HEAD"), kKiB));
    // A loose ref comes before a packed one.
    for (const std::string& path : tree.files_within(join_path(place.common, "refs"))) {
      add_ref_lines(concat(cut(tree.text_at(path, kKiB), '\n').before, " ",
                           replace_all(relative_path(path, place.common), "\n", " ")),
                    state);
    }
    add_ref_lines(tree.text_at(join_path(place.common, "packed-refs"), kMaxRefsFileSize), state);
  } else if (tree.at(join_path(place.own, "reftable")).exists()) {
    state = TRY(read_reftable(tree, place, git));
  }
  const std::string branch = branch_in(state.head);
  if (!is_object_id(state.head) &&
      !(branch.starts_with("refs/heads/") && is_well_formed_ref(branch)))
    state.head.clear();
  return state;
}

Result<RefState> read_base_refs(const GitPlace& place, const HostGit& git) {
  const Baseline& baseline = place.layer->baseline();
  RefState state = TRY(read_refs(*baseline.snapshot(), place, git));
  if (const auto exceptions = baseline.refs.find(place.own); exceptions != baseline.refs.end()) {
    for (const auto& [ref, value] : exceptions->second) state.set(ref, value);
  }
  return state;
}

Result<std::string> read_host_head(const std::string& directory, const HostGit& git) {
  std::string text(trim(TRY(read_file(directory + "/HEAD"))));
  if (text != kReftableHead) return text;
  const auto branch = git.run(directory, {"--git-dir=.", "symbolic-ref", "-q", "HEAD"});
  if (branch) return concat(kSymbolic, trim(*branch));
  return std::string(trim(TRY(git.run(directory, {"--git-dir=.", "rev-parse", "HEAD"}))));
}

std::vector<ReflogEntry> read_reflog(const Tree& tree, const GitPlace& place, const HostGit& git,
                                     const std::string& ref) {
  std::vector<ReflogEntry> entries;
  if (place.uses_reftable()) {
    const auto lines = read_reftable_log(tree, place, git, ref);
    for (const std::string& line : split(lines.value_or(""), '\n'))
      entries.push_back({std::string(cut(line, ' ').before), std::string(cut(line, ' ').after)});
    std::ranges::reverse(entries);
  } else {
    // Each line is "OLD NEW WHO WHEN", a tab and the message.
    const std::string& directory = ref == "HEAD" ? place.own : place.common;
    const std::string lines = tree.text_at(join_path(directory, "logs/" + ref), kMaxRefsFileSize);
    for (const std::string& line : split(lines, '\n')) {
      entries.push_back(
          {std::string(cut(cut(line, ' ').after, ' ').before), std::string(cut(line, '\t').after)});
    }
  }
  std::erase_if(entries, [](const ReflogEntry& entry) { return !is_object_id(entry.object); });
  return entries;
}

}  // namespace redoubt::workspace
