#include "rootfs/system_files.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>

#include "base/directory.h"
#include "base/glob.h"
#include "base/path.h"
#include "net/sandbox_network.h"
#include "rootfs/etc/etc_cache.h"

namespace redoubt::rootfs {
namespace {

using Kind = backend::Mount::Kind;

constexpr const char* kProgramTrees[] = {"/usr",   "/bin",   "/sbin",  "/lib",
                                         "/lib32", "/lib64", "/libx32"};

// Names in /etc that programs need even where they were generated or edited on this machine.
// Anything else shows only while it is as its package shipped it.
constexpr std::string_view kSettings[] = {
    // Finding programs and libraries.
    "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "ld-musl-*.path",
    // Which system this is.
    "os-release", "*-release", "debian_version",
    // Locale, time, fonts and terminals.
    "locale.alias", "localtime", "timezone", "fonts", "terminfo", "inputrc", "papersize",
    // Tables of well-known names.
    "mime.types", "protocols", "services", "magic",
    // Language runtimes and tools.
    "java", "java-*", "python3*", "perl", "R", "php", "mono", "ghc*", "fpc*.cfg", "gnucobol",
    "ocamlfind.conf", "clang", "texmf", "groff", "manpath.config", "vim", "nanorc", "gdb",
    "chromium.d", "ImageMagick-*", "crypto-policies", "matplotlibrc"};

// Single entries, from directories that may contain credentials too.
constexpr const char* kSettingFiles[] = {"ssl/openssl.cnf", "pki/tls/openssl.cnf", "maven/m2.conf",
                                         "maven/logging"};
// These are mounted. /etc/alternatives has hundreds of links, which would be slow to copy.
constexpr const char* kSystemData[] = {"/etc/alternatives", "/var/cache/fontconfig", "/var/lib/ghc",
                                       "/var/lib/texmf"};

bool is_wanted_setting(const std::string& name) {
  return std::ranges::any_of(kSettings, [&](std::string_view pattern) {
    return pattern == name || (has_text(pattern, "*") && glob_matches(pattern, name));
  });
}

// A symbolic link is kept as a link, since some programs read the time zone's name from its target.
void add_system_entry(Layout& layout, const std::string& path) {
  const auto real = real_path(path);
  if (!real) return;
  if (*real != path && layout.shows(*real)) {
    layout.add_link(path, *real);
  } else {
    layout.add({.kind = Kind::kSystem, .target = path, .source = *real});
  }
}

}  // namespace

void add_system(Layout& layout) {
  for (const char* path : kProgramTrees) add_system_entry(layout, path);
  // Where locally built services keep their settings, data and sockets.
  for (const char* path : {"/usr/local/etc", "/usr/local/var"}) {
    const auto entries = Directory::open(path).and_then(&Directory::entries);
    if (entries && !entries->empty() && real_path(path) == path) layout.hide(path);
  }
  for (const char* path : kSystemData) add_system_entry(layout, path);
  layout.add({.kind = Kind::kMemory, .target = "/var/tmp"});
  add_runtime_directories(layout);
}

Result<Fd> add_host_settings(Layout& layout, const Directory& state) {
  const Directory etc = TRY(Directory::open("/etc"));
  Strings listed;
  const auto add = [&](const std::string& name, bool has_link) {
    has_link ? add_system_entry(layout, "/etc/" + name) : listed.push_back(name);
  };
  for (const DirectoryEntry& entry : etc.entries().value_or(std::vector<DirectoryEntry>())) {
    if (is_wanted_setting(entry.name)) add(entry.name, entry.type == DT_LNK);
  }
  for (const char* name : kSettingFiles) {
    const auto opened = etc.open_file(name, O_PATH);
    if (opened || opened.error().errno_value == ELOOP) add(name, !opened);
  }
  std::ranges::sort(listed);
  CachedEtc copy = TRY(located(open_cached_etc(state, etc, listed), "cannot prepare /etc"));
  layout.add({.kind = Kind::kMerged, .target = "/etc", .source = std::move(copy.path)});
  return std::move(copy.lock);
}

void add_runtime_directories(Layout& layout) {
  for (const char* path : {"/tmp", "/dev/shm"}) layout.add({.kind = Kind::kMemory, .target = path});
  // Not a tmpfs: in an image /var can be renamed, which would hide that mount from the memory
  // watchdog.
  layout.add({.kind = Kind::kDirectory, .target = "/var/tmp"});
  layout.add({.kind = Kind::kDirectory, .target = "/run"});
  layout.add_link("/etc/mtab", "/proc/self/mounts");
}

void add_generated_settings(Layout& layout, const Account& account) {
  const auto [uid, gid] = account.identity;
  const auto field = [](const std::string& text) {
    return text.find_first_of(":\n") == std::string::npos ? text : "/";
  };
  const auto add_default = [&](const char* path, std::string text) {
    using enum backend::Mount::Existing;
    layout.add({.kind = Kind::kFile,
                .target = path,
                .source = std::move(text),
                .existing = account.is_images ? kKept : kReplaced});
  };
  // Files of the host's other users show as nobody's.
  const std::string user = concat(account.name, ":x:", uid, ":", gid, "::", field(account.home),
                                  ":", field(account.shell), "\n");
  add_default("/etc/passwd",
              concat(uid == 0 ? "" : "root:x:0:0:root:/root:/usr/sbin/nologin\n", user,
                     "nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n"));
  add_default("/etc/group",
              concat("root:x:0:\n", gid == 0 ? "" : concat(account.name, ":x:", gid, ":\n"),
                     "nogroup:x:65534:\n"));
  layout.add_file("/etc/hostname", concat(net::kSandboxHostName, "\n"));
  layout.add_file("/etc/hosts",
                  concat("127.0.0.1 localhost\n::1 localhost ip6-localhost\n127.0.1.1 ",
                         net::kSandboxHostName, "\n"));
  // Without this, "localhost" has only the first of its two addresses.
  add_default("/etc/host.conf", "multi on\n");
  layout.add_file("/etc/resolv.conf", concat("nameserver ", net::kGatewayAddressText, "\n"));
  add_default("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
}

}  // namespace redoubt::rootfs
