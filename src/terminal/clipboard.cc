#include "terminal/clipboard.h"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "base/file.h"
#include "terminal/access.h"

namespace redoubt::terminal {
namespace {

constexpr unsigned kClipboardTimeoutSeconds = 3;
constexpr const char* kImageTypes[] = {"image/png", "image/jpeg", "image/webp", "image/gif"};

struct ClipboardProgram {
  const char* display_variable;
  const char* name;
  const char* to_list;
  const char* to_read;  // the arguments to which the MIME type is appended
};
constexpr ClipboardProgram kClipboardPrograms[] = {
    {"WAYLAND_DISPLAY", "wl-paste", "--list-types", "--type"},
    {"DISPLAY", "xclip", "-selection clipboard -o -t TARGETS", "-selection clipboard -o -t"}};

// Empty if the program fails, as wl-paste and xclip do for an empty clipboard. RLIMIT_FSIZE stops
// its output one byte past the limit.
Result<std::string> clipboard_output(const Environment& host, const std::string& path,
                                     const std::string& arguments) {
  Program program{.path = path, .arguments = split(arguments, ' '), .environment = host};
  program.arguments.insert(program.arguments.begin(), path);
  // A memfd and not a pipe, which a background process that it leaves behind would keep open.
  const Fd output = TRY(memory_file(""));
  program.descriptors = {-1, output.get(), -1};
  program.prepare = []() -> Result<> {
    const rlimit size{kMaxImageSize + 1, kMaxImageSize + 1};
    TRY(check(setrlimit(RLIMIT_FSIZE, &size), "cannot limit its output"));
    alarm(kClipboardTimeoutSeconds);
    return check(setsid(), "cannot leave the terminal");
  };
  const int status = wait_for_exit(TRY(spawn(program)));
  if (status == 128 + SIGALRM) return fail(path + " did not answer", "copy the image again");
  std::string bytes = TRY(read_file(proc_path(output.get()), kMaxImageSize + 2));
  if (status != 0 && bytes.size() <= kMaxImageSize) bytes.clear();
  return bytes;
}

Result<std::string> read_image_with(const ClipboardProgram& program, const std::string& path,
                                    const Environment& host) {
  const Strings types = split(TRY(clipboard_output(host, path, program.to_list)), '\n');
  for (const char* type : kImageTypes) {
    if (contains(types, type))
      return clipboard_output(host, path, concat(program.to_read, " ", type));
  }
  for (const std::string& type : types) {
    if (type.starts_with("image/"))
      return fail("the clipboard has its image only as " + type, "save it as a PNG, and drag that");
  }
  return std::string();
}

}  // namespace

Result<std::string> read_clipboard_image(const Environment& host, const std::string& project) {
  Environment environment = host;
  const std::string search_path = search_path_outside(variable(host, "PATH"), project);
  environment["PATH"] = search_path;
  Strings missing;
  for (const ClipboardProgram& program : kClipboardPrograms) {
    if (variable(host, program.display_variable).empty()) continue;
    const std::string path = find_program(program.name, search_path);
    if (!path.empty()) return read_image_with(program, path, environment);
    missing.emplace_back(program.name);
  }
  if (missing.empty()) return std::string();
  return fail("there is no program to read the clipboard with", "install " + join(missing, " or "));
}

}  // namespace redoubt::terminal
