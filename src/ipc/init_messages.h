#pragma once

#include <optional>

#include "ipc/message.h"

// The control channel between a supervisor and the init of its sandbox.
namespace redoubt::init_protocol {

// Besides 0, 1 and 2, which the command inherits, the init starts with these descriptors.
constexpr int kChannelFd = 3;
constexpr int kTerminalFd = 4;  // where there is a terminal

// Who runs the commands of a --root sandbox, whose init is root.
struct User {
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::vector<uint32_t> groups;
  static void fields(auto& self, auto& visit) { visit(self.uid, self.gid, self.groups); }
};

struct Start {
  static constexpr uint8_t kType = 1;
  Strings command;
  Strings environment;
  std::string directory;
  bool has_terminal = false;
  // If false, the command starts as a background job: it stops when it first needs the terminal,
  // and is then put in the foreground.
  bool in_foreground = false;
  std::optional<User> user;
  static void fields(auto& self, auto& visit) {
    visit(self.command, self.environment, self.directory, self.has_terminal, self.in_foreground,
          self.user);
  }
};

struct Signal {
  static constexpr uint8_t kType = 2;
  int number = 0;
  bool to_group = false;
  static void fields(auto& self, auto& visit) { visit(self.number, self.to_group); }
};

struct Resume {
  static constexpr uint8_t kType = 3;
  bool in_foreground = false;
  static void fields(auto& self, auto& visit) { visit(self.in_foreground); }
};

// Asks for an overlayfs copy-up of these directories, so that they can be renamed. The init echoes
// the message when it is done.
struct CopyUp {
  static constexpr uint8_t kType = 4;
  uint64_t call = 0;
  Strings directories;
  static void fields(auto& self, auto& visit) { visit(self.call, self.directories); }
};

struct Stopped {
  static constexpr uint8_t kType = 5;
  int signal = 0;
  static void fields(auto& self, auto& visit) { visit(self.signal); }
};

// Sent once no other process of the sandbox is left.
struct Exited {
  static constexpr uint8_t kType = 6;
  int status = 0;      // as a shell reports it
  int exec_error = 0;  // the errno of a command that could not be started
  static void fields(auto& self, auto& visit) { visit(self.status, self.exec_error); }
};

}  // namespace redoubt::init_protocol
