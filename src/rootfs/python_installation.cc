#include "rootfs/python_installation.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/directory.h"
#include "base/path.h"

namespace redoubt::rootfs {
namespace {

// Name prefixes of the files in lib that belong to Python: its own, and tkinter's Tcl and Tk.
constexpr std::string_view kPythonLibraries[] = {"libpython", "libpypy", "libtcl", "libtk",
                                                 "tcl8",      "tcl9",    "tk8",    "tk9"};
// What OpenSSL and ncurses load from a conda environment's lib.
constexpr std::string_view kLoadedDirectories[] = {"ossl-modules", "engines-3", "terminfo"};

bool belongs_to_python(const std::string& name) {
  return std::ranges::any_of(kPythonLibraries,
                             [&](std::string_view start) { return name.starts_with(start); });
}

// None where the directory is a link.
std::vector<DirectoryEntry> own_entries(const std::string& directory) {
  if (real_path(directory) != directory) return {};
  return Directory::open(directory)
      .and_then(&Directory::entries)
      .value_or(std::vector<DirectoryEntry>());
}

void show_unless_linked(Layout& layout, const std::string& path) {
  if (real_path(path) == path && access(path.c_str(), R_OK) == 0 &&
      (is_directory(path) || is_regular_file(path))) {
    layout.show(path);
  }
}

// What the user has granted stays.
void hide_unless_shown(Layout& layout, const std::string& path) {
  if (real_path(path) == path && !layout.shows(path)) layout.hide(path);
}

}  // namespace

bool is_python_name(std::string_view name) {
  for (const std::string_view start : {"python", "pypy"}) {
    if (name.starts_with(start))
      return name.find_first_not_of("0123456789.tdm", start.size()) == std::string_view::npos;
  }
  return false;
}

std::optional<PythonInstallation> PythonInstallation::at(const std::string& program,
                                                         const std::string& home) {
  if (!is_python_name(base_name(program)) || base_name(parent_path(program)) != "bin" ||
      !is_regular_file(program) || access(program.c_str(), X_OK) != 0) {
    return std::nullopt;
  }
  PythonInstallation python;
  python.program_ = program;
  python.prefix_ = parent_path(parent_path(program));
  for (const char* name : {"lib", "lib64"}) {
    const std::string directory = join_path(python.prefix_, name);
    for (const DirectoryEntry& entry : own_entries(directory)) {
      if (entry.type == DT_DIR && is_python_name(entry.name) &&
          is_regular_file(concat(directory, "/", entry.name, "/os.py"))) {
        python.versions_.push_back(entry.name);
      }
    }
  }
  if (python.versions_.empty()) return std::nullopt;
  const bool is_shared = is_within(home, python.prefix_) || base_name(python.prefix_) == ".local";
  python.has_own_libraries_ = !is_shared && (is_directory(python.prefix_ + "/conda-meta") ||
                                             python.versions_[0].starts_with("pypy"));
  return python;
}

void PythonInstallation::show_libraries(Layout& layout, const std::string& directory) const {
  for (const DirectoryEntry& entry : own_entries(directory)) {
    const std::string path = join_path(directory, entry.name);
    if (layout.shows(path) || !belongs_to_python(entry.name)) continue;
    if (entry.type != DT_LNK) {
      show_unless_linked(layout, path);
    } else if (const auto target = read_link(AT_FDCWD, path); target && !has_text(*target, "/")) {
      layout.add_link(path, *target);
    }
  }
}

// There are too many to mount each, so the directory is shown and all else in it is hidden.
void PythonInstallation::show_shared_libraries(Layout& layout, const std::string& directory) const {
  for (const DirectoryEntry& entry : own_entries(directory)) {
    const std::string& name = entry.name;
    const bool is_needed = entry.type == DT_DIR
                               ? contains(versions_, name) || contains(kLoadedDirectories, name) ||
                                     belongs_to_python(name)
                               : name.starts_with("lib");
    if (!is_needed && entry.type != DT_LNK) hide_unless_shown(layout, join_path(directory, name));
  }
  show_unless_linked(layout, directory);
}

void PythonInstallation::show(Layout& layout) const {
  layout.show(program_);
  show_libraries(layout, parent_path(program_));
  for (const char* name : {"lib", "lib64"}) {
    const std::string directory = join_path(prefix_, name);
    for (const std::string& version : versions_) {
      hide_unless_shown(layout, concat(directory, "/", version, "/site-packages"));
      show_unless_linked(layout, join_path(directory, version));
    }
    has_own_libraries_ ? show_shared_libraries(layout, directory)
                       : show_libraries(layout, directory);
  }
  for (const std::string& version : versions_)
    show_unless_linked(layout, concat(prefix_, "/include/", version));
  if (!has_own_libraries_) return;
  for (const char* data : {"/share/zoneinfo", "/share/terminfo"})
    show_unless_linked(layout, prefix_ + data);
}

}  // namespace redoubt::rootfs
