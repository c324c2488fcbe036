#include "workspace/worker/git/quarantine.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

#include "base/crypto.h"
#include "base/path.h"
#include "confine/landlock.h"
#include "confine/seccomp.h"
#include "workspace/frozen_list.h"

namespace redoubt::workspace {
namespace {

// Landlock lets the worker list any directory, so it takes a file to tell.
bool is_within_reach(const std::string& objects) {
  const auto directory = Directory::open(objects);
  if (!directory) return true;
  const DiskTree tree(*directory);
  for (const std::string& folder : tree.names_in("")) {
    for (const std::string& name : tree.names_in(folder)) {
      const auto file = directory->open_regular(join_path(folder, name));
      if (file || file.error().errno_value == EACCES) return file.has_value();
    }
  }
  return true;
}

bool is_object_file(const std::string& inner) {
  const Strings parts = split(inner, '/');
  if (parts.size() != 2) return false;
  if (parts[0] == "pack") return parts[1].ends_with(".pack") || parts[1].ends_with(".idx");
  return parts[0].size() == 2 &&
         concat(parts[0], parts[1]).find_first_not_of("0123456789abcdef") == std::string::npos;
}

// A copy would be written outside the sandbox's limit on disk space.
Result<> link_or_copy(const Directory& upper, const std::string& path, const Directory& to,
                      bool is_frozen) {
  const std::string name = base_name(path);
  const Fd file = TRY(upper.open_regular(path));
  // git has none of our capabilities, so it needs a copy of what another owner keeps private.
  const FileStatus status = TRY(file_status(file.get()));
  if (geteuid() != 0 && status.st_uid != geteuid() && (status.st_mode & S_IROTH) == 0 &&
      status.st_nlink == 1)
    return copy_entry(upper, path, {.type = Entry::Type::kFile, .mode = 0400}, to, name);
  // A hard link would let the worker write to a frozen copy, so Landlock refuses one.
  if (is_frozen) return to.make_link(name, upper.path_of(path));
  if (linkat(AT_FDCWD, proc_path(file.get()).c_str(), to.fd(), name.c_str(), AT_SYMLINK_FOLLOW) ==
      0)
    return {};
  // The sandbox can give a file as many links as there may be.
  if (errno == EMLINK) return fail(path + " has too many hard links");
  return copy_entry(upper, path, {.type = Entry::Type::kFile, .mode = 0400}, to, name);
}

Result<> confine(int landlock_version, const std::vector<confine::PathGrant>& grants) {
  // A small object can unpack to any size.
  for (const auto& [resource, most] : {std::pair<__rlimit_resource, rlim_t>{RLIMIT_CPU, 600},
                                       {RLIMIT_DATA, rlim_t{4} << 30},
                                       {RLIMIT_FSIZE, kMaxFileSize}}) {
    const rlimit limit{.rlim_cur = most, .rlim_max = most};
    setrlimit(resource, &limit);
  }
  TRY(check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot set no_new_privs"));
  TRY(confine::restrict_paths(landlock_version, grants));
  return confine::install_filter(confine::SyscallFilter::kGit);
}

}  // namespace

std::vector<confine::PathGrant> Quarantine::system_grants(const HostGit& git) {
  Strings paths = {"/usr", "/lib", "/lib64", "/nix/store", "/etc/ld.so.cache", "/dev/urandom"};
  // A git from Homebrew or conda has its libraries beside it.
  if (const auto program = real_path(git.program()); program && !git.program().empty()) {
    const std::string prefix = parent_path(parent_path(*program));
    paths.insert(paths.end(), {parent_path(*program), prefix + "/lib"});
    if (const size_t at = prefix.find("/Cellar/"); at != std::string::npos)
      paths.push_back(prefix.substr(0, at));
  }
  std::vector<confine::PathGrant> grants = {{"/dev/null", confine::PathAccess::kWriteExisting}};
  for (std::string& path : paths) {
    if (file_status(path)) grants.push_back({.path = std::move(path)});
  }
  return grants;
}

Result<Quarantine> Quarantine::create(const Layer& layer, const HostGit& git) {
  return create(*TRY(layer.scratch()), git);
}

Result<Quarantine> Quarantine::create(const Directory& place, const HostGit& git) {
  Quarantine made;
  made.directory_ = TRY(place.make_subdirectory("git-" + to_hex(random_bytes(4))));
  made.git_ = &git;
  made.program_ = real_path(git.program()).value_or("");
  made.system_ = system_grants(git);
  made.landlock_version_ = TRY(confine::landlock_version());

  const Directory& scratch = made.directory_;
  for (const char* path : {"refs", "objects/info", "objects/pack"})
    TRY(scratch.make_subdirectory(path));
  TRY(scratch.create("HEAD", "ref: refs/heads/none\n"));
  TRY(made.write_settings(false));
  return made;
}

Result<Quarantine> Quarantine::create(const Layer& layer, const HostGit& git,
                                      const std::string& common) {
  Quarantine made = TRY(create(layer, git));
  const Snapshot& baseline = *layer.baseline().snapshot();
  std::string settings = lower_case(baseline.text_at(join_path(common, "config"), kMiB));
  std::erase_if(settings, [](char byte) { return byte == ' ' || byte == '\t'; });
  made.uses_sha256_ = has_text(settings, "objectformat=sha256");
  TRY(made.write_settings(false));
  if (const auto shallow = layer.host().read(join_path(common, "shallow")))
    TRY(made.directory_.create("shallow", *shallow));

  TRY(made.borrow(layer.host().path_of(join_path(common, "objects"))));
  TRY(made.borrow_from(baseline, common));
  TRY(made.borrow_from(layer.lower(), common));
  for (const Directory& frozen : layer.frozen()) {
    if (const auto objects = frozen.subdirectory(join_path(common, "objects")))
      made.readable_.push_back(objects->path());
  }
  return made;
}

Result<> Quarantine::borrow_from(const Snapshot& snapshot, const std::string& common) {
  const std::string objects = join_path(common, "objects");
  for (const Directory& layer : snapshot.layers()) {
    if (layer.subdirectory(objects)) TRY(borrow(layer.path_of(objects)));
  }
  return {};
}

Result<> Quarantine::write_settings(bool has_reftable) const {
  return directory_.replace(
      "config",
      concat("[core]\nbare = true\nrepositoryformatversion = 1\ncommitGraph = false\n",
             "multiPackIndex = false\nfsync = none\n[fastimport]\nunpackLimit = 0\n",
             "[merge]\nconflictStyle = diff3\n[extensions]\nobjectformat = ",
             uses_sha256_ ? "sha256\n" : "sha1\n", has_reftable ? "refstorage = reftable\n" : ""));
}

// By way of a link, since the file of alternates cannot hold every path.
Result<> Quarantine::borrow(const std::string& objects) {
  if (contains(readable_, objects) || !is_directory(objects)) return {};
  const std::string link = concat("borrowed-", readable_.size());
  TRY(directory_.make_link(link, objects));
  const Fd alternates =
      TRY(directory_.open_file("objects/info/alternates", O_WRONLY | O_CREAT | O_APPEND, 0600));
  for (std::string& path : object_directories(objects)) {
    if (!is_directory(path)) continue;
    if (!is_within_reach(path)) git_->note_unreadable_objects(objects);
    readable_.push_back(std::move(path));
  }
  return write_all(alternates.get(), concat("../", link, "\n"));
}

Result<> Quarantine::add_unchecked_objects(const Layer& layer, const std::string& common) const {
  const std::string objects = join_path(common, "objects");
  const OverlayTree& written = layer.written();
  // A link moves a file's ctime, which the next fork would take for a change.
  uint64_t room_for_copies = has_been_frozen(layer.store()) ? 64 * kMiB : 0;
  for (const std::string& folder : written.names_in(objects)) {
    for (const std::string& name : written.names_in(join_path(objects, folder))) {
      const std::string inner = join_path(folder, name);
      const std::string path = join_path(objects, inner);
      const Version file = is_object_file(inner) ? written.at(path) : Version();
      if (!file.is_file() || layer.is_untouched_copy(path, file.entry)) continue;
      const Directory place = TRY(directory_.make_subdirectory("objects/" + folder));
      const bool is_frozen = file.tree != &layer.upper();
      const uint64_t bytes = file.entry.size + (4 * kKiB);
      if (is_frozen || bytes > room_for_copies) {
        TRY(link_or_copy(*file.tree, path, place, is_frozen));
      } else {
        room_for_copies -= bytes;
        TRY(copy_entry(*file.tree, path, {.type = Entry::Type::kFile, .mode = 0400}, place, name));
      }
    }
  }
  return {};
}

Result<> Quarantine::add_reftable(const Tree& tree, const std::string& git_directory) const {
  TRY(write_settings(true));
  TRY(directory_.remove("reftable"));
  const Directory tables = TRY(directory_.make_subdirectory("reftable"));
  const std::string place = join_path(git_directory, "reftable");
  for (const std::string& name : split(tree.text_at(place + "/tables.list", kMiB), '\n')) {
    if (has_text(name, "/")) return fail("its list of reftables is damaged");
    TRY(tables.create(name, tree.text_at(join_path(place, name), 256 * kMiB)));
  }
  return tables.create("tables.list", tree.text_at(place + "/tables.list", kMiB));
}

Result<std::string> Quarantine::run(const Strings& arguments, std::string_view input,
                                    int also_fine) const {
  return run_on_file(arguments, TRY(memory_file(input)).get(), also_fine);
}

Result<std::string> Quarantine::ask(const Strings& arguments, std::string_view input) const {
  return std::string(trim(TRY(run(arguments, input))));
}

Result<Strings> Quarantine::read_objects(const Strings& names) const {
  Strings contents;
  if (names.empty()) return contents;
  // Each is its size on a line, its content, and a line feed.
  const std::string all = TRY(run({"cat-file", "--batch=%(objectsize)"}, join(names, "\n") + "\n"));
  for (std::string_view rest = all; contents.size() < names.size();) {
    const Halves object = cut(rest, '\n');
    const size_t size = parse_unsigned(object.before).value_or(SIZE_MAX);
    if (object.after.size() <= size) return fail("git lacks the object " + names[contents.size()]);
    contents.emplace_back(object.after.substr(0, size));
    rest = object.after.substr(size + 1);
  }
  return contents;
}

Result<bool> Quarantine::is_ancestor(const std::string& older, const std::string& newer) const {
  if (older.empty() || newer.empty()) return false;
  return older == newer || TRY(run({"rev-list", "--max-count=1", older, "^" + newer})).empty();
}

Result<std::string> Quarantine::run_on_file(const Strings& arguments, int input,
                                            int also_fine) const {
  std::vector<confine::PathGrant> grants = system_;
  grants.push_back({directory_.path(), confine::PathAccess::kEverything});
  for (const std::string& path : readable_) grants.push_back({.path = path});
  Strings words = {"git", "--git-dir=."};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run_git_program({.path = program_,
                          .arguments = std::move(words),
                          .environment = {{"GIT_CONFIG_NOSYSTEM", "1"},
                                          {"GIT_ATTR_NOSYSTEM", "1"},
                                          {"GIT_NO_REPLACE_OBJECTS", "1"},
                                          {"LC_ALL", "C"}},
                          .descriptors = {input, -1, -1},
                          .directory = directory_.path(),
                          .prepare = [&] { return confine(landlock_version_, grants); }},
                         also_fine);
}

}  // namespace redoubt::workspace
