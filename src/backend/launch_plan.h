#pragma once

#include <sys/ioctl.h>
#include <sys/types.h>
#include <termios.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/mount_table.h"
#include "confine/id_map.h"
#include "net/sandbox_network.h"
#include "policy/policy.h"

namespace redoubt::backend {

// One thing in the sandbox's filesystem. The back end adds /proc, /sys and /dev.
struct Mount {
  enum class Kind : uint8_t {
    kSystem,     // a host file or tree that anybody may read, read-only
    kGranted,    // a file or tree of the user's, read-only, with its sockets out of reach
    kWritable,   // a directory that belongs to this sandbox alone
    kLayered,    // `source`, with all writes going to `upper`
    kMemory,     // an empty writable directory that ends with the run
    kHidden,     // an empty read-only file or directory over what would otherwise show
    kDirectory,  // an empty directory
    kFile,       // a file whose content is `source`
    kLink,       // a symbolic link to `source`
    kMerged,     // a tree that redoubt made, read-only, with room for the mounts beneath it
    kScript,     // a read-only executable whose content is `source`, over any file that is there
  };

  Kind kind = Kind::kSystem;
  std::string target;
  std::string source;

  // For kLayered: overlayfs's upper and work directories, which are siblings and this sandbox's
  // own.
  std::string upper;
  std::string work;
  // The lower layers, absolute or within `source`, the topmost first. With none, `source` is it.
  Strings layers;
  bool is_workspace = false;
  // For kLayered: beneath its layers lies what the image has at the target. `source` may be empty.
  bool shows_image = false;

  // For kFile and kLink: what becomes of an entry that the image, or an earlier run, has there.
  enum class Existing : uint8_t {
    kReplaced,
    kKept,
    kExtended,  // a file gets `source` at its end, unless it has that text already
  };
  Existing existing = Existing::kReplaced;
  uint32_t mode = 0644;  // of a kFile

  Strings lower_layers() const { return layers.empty() && !source.empty() ? Strings{""} : layers; }

  bool is_root() const {
    return target == "/" && (kind == Kind::kLayered || kind == Kind::kWritable) && !is_workspace;
  }

  static void fields(auto& self, auto& visit) {
    visit(self.kind, self.target, self.source, self.upper, self.work, self.layers,
          self.is_workspace, self.shows_image, self.existing, self.mode);
  }
};

// Whether a path lies in what the back end adds: /proc, /sys, or /dev outside /dev/shm.
bool is_kernel_interface(const std::string& path);

// Sorts parents before their children, and refuses what no back end should be asked to mount.
Result<std::vector<Mount>> check_layout(std::vector<Mount> mounts);

struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
  bool operator==(const Identity&) const = default;
};

// Which of the command's standard streams are a terminal. The others are pipes.
struct StreamPlan {
  bool input_is_terminal = false;
  bool output_is_terminal = false;
  bool errors_is_terminal = false;
  bool errors_join_output = false;
  bool input_is_socket = false;  // in place of a pipe, for a program of our own
  termios settings{};
  winsize size{};

  bool has_terminal() const {
    return input_is_terminal || output_is_terminal || errors_is_terminal;
  }
};

// An unpacked image, all of whose files belong to the user. One digest always stands for one tree.
struct ImageRoot {
  std::string directory;  // its own in the store, which can keep what is made from it
  std::string digest;     // "sha256:" and 64 digits
  // Fills an empty directory with its files, for a back end that cannot mount its layers. They are
  // hard links to the stored ones, and so must not be changed.
  std::function<Result<>(const std::string& directory)> write_tree;
};

// All that a back end needs to make a sandbox, as plain data.
struct LaunchPlan {
  std::string id;
  std::vector<Mount> mounts;
  // With an image, the first of the mounts is that directory, layered at "/", and none is kSystem.
  std::optional<ImageRoot> image;
  MountTable host_mounts;
  Identity inside;
  Identity on_host;  // the user's own, unless the user is root
  bool runs_as_another_user = false;
  // With --root. Its `own` ids are `inside` and `on_host`.
  std::optional<confine::IdMap> root_ids;
  StreamPlan streams;
  policy::Limits limits;
  // Ports of the sandbox's localhost that lead to the gateway.
  std::vector<uint16_t> routed_ports;
  // Ports of the sandbox's localhost that the host connects to.
  std::vector<uint16_t> published_ports;
  // A name in the host's /dev, for a program of our own.
  std::string extra_device;
  net::AddressPool address_pool;
  // Whether programs see the limits as the size of their machine.
  bool shows_limits = true;
  // Every look-up of a path waits for the supervisor; see Backend::missing_paths.
  bool traces_lookups = false;
  bool is_in_guest = false;  // see container/splices.h
};

}  // namespace redoubt::backend
