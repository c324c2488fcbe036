#include "supervisor/terminal/terminal_gate.h"

#include <fcntl.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/link_walk.h"
#include "base/path.h"
#include "base/units.h"
#include "store/pasted_images.h"
#include "supervisor/terminal/image_format.h"

namespace redoubt::supervisor {
namespace {

// Empty where the path leads nowhere, or passes through `tree`.
std::string real_path_outside(const std::string& path, const std::string& tree) {
  const auto walk = walk_links(
      path, [&](const std::string& step) { return tree.empty() || !is_within(step, tree); });
  return walk ? walk->path : "";
}

constexpr uint64_t kMaxImageBytesInRun = 500 * kMiB;
constexpr size_t kLongestImageName = 80;
constexpr size_t kRecordedClipboardBytes = 1024;

// A name that needs no quotes, whichever program it is pasted into. The random part makes it
// unique.
std::string image_name(const std::string& path, std::string_view extension) {
  const std::string name = path.empty() ? "clipboard" : base_name(path);
  std::string stem = name.substr(0, std::min(name.rfind('.'), kLongestImageName));
  std::ranges::replace_if(stem, std::not_fn(is_alphanumeric), '-');
  return concat(stem, "-", to_hex(random_bytes(4)), ".", extension);
}

Failure image_too_large() {
  return fail("it is larger than " + format_bytes(terminal::kMaxImageSize),
              "crop it, or save it as a JPEG");
}

Result<std::string> read_image_file(const std::string& real) {
  const Directory directory = TRY(Directory::open(parent_path(real)));
  const Fd file = TRY(directory.open_regular(base_name(real)));
  if (std::cmp_greater(TRY(file_status(file.get())).st_size, terminal::kMaxImageSize))
    return image_too_large();
  return read_file(proc_path(file.get()), terminal::kMaxImageSize);
}

}  // namespace

TerminalGate::~TerminalGate() {
  if (image_bytes_ > 0) ignore_failure(sandbox_.directory().remove(store::kPastedImagesName));
}

terminal::TerminalGrants TerminalGate::grants() const {
  const policy::TerminalPolicy& terminal = policy_.terminal;
  return {terminal.images == true, terminal.notifications == true,
          terminal.clipboard_write == true};
}

terminal::TerminalAccess TerminalGate::access() {
  return {
      grants(), sandbox_.record().project,
      [this](const std::string& path, std::string_view bytes) { return bring_image(path, bytes); },
      [this](const terminal::TerminalEvent& event) { record(event); }};
}

Result<> TerminalGate::serve(const control_protocol::UseTerminal& request, ipc::Channel& client) {
  using Purpose = control_protocol::UseTerminal::Purpose;
  control_protocol::TerminalUsed reply{.grants = grants()};
  if (request.purpose == Purpose::kRecord) record(request.event);
  if (request.purpose == Purpose::kBringImage) {
    const std::vector<Fd> sent = client.take_descriptors();
    const std::string bytes =
        sent.empty() ? "" : TRY(read_file(proc_path(sent[0].get()), terminal::kMaxImageSize + 2));
    reply.path = TRY(bring_image(request.path, bytes));
  }
  return client.send(reply);
}

Result<std::string> TerminalGate::bring_image(const std::string& path, std::string_view bytes) {
  // The sandbox sees the project's files itself. And a link that it has made there, or in its own
  // directories, must not choose which file comes in.
  const std::string& project = sandbox_.record().project;
  const std::string real = path.empty() ? "" : real_path_outside(path, project);
  if (!grants().images ||
      (!path.empty() && (real.empty() || real_path_outside(path, state_.path()).empty())))
    return std::string();
  JsonObject fields;
  fields.text("source", path.empty() ? "clipboard" : "file");
  if (!path.empty()) fields.text("path", path);
  auto inside = path.empty() ? copy_image(path, bytes, fields)
                             : read_image_file(real).and_then([&](const std::string& content) {
                                 return copy_image(path, content, fields);
                               });
  if (inside) return inside;
  ignore_failure(recorder_.record(
      "terminal.image", fields.text("verdict", "deny").text("reason", inside.error().message)));
  return located(std::move(inside),
                 concat(path.empty() ? "the clipboard's image" : path, " is not brought in"));
}

Result<std::string> TerminalGate::copy_image(const std::string& path, std::string_view bytes,
                                             JsonObject fields) {
  if (bytes.size() > terminal::kMaxImageSize) return image_too_large();
  const std::string_view extension = image_extension(bytes);
  if (extension.empty())
    return fail("it is not a PNG, JPEG, GIF or WebP image", "for other files: redoubt cp");
  if (image_bytes_ + bytes.size() > kMaxImageBytesInRun) {
    return fail(concat("this run has reached its limit of ", format_bytes(kMaxImageBytesInRun),
                       " of images"),
                "start the sandbox again");
  }
  const Directory images = TRY(or_fix(sandbox_.directory().subdirectory(store::kPastedImagesName),
                                      "start the sandbox again, with terminal.images on"));
  const std::string name = image_name(path, extension);
  std::string inside = join_path(store::kPastedImagesInside, name);
  fields.text("inside", inside).number("bytes", std::ssize(bytes));
  if (!recorder_.record("terminal.image",
                        fields.text("sha256", sha256_hex(bytes)).text("verdict", "allow")))
    return fail("it cannot be recorded");
  image_bytes_ += bytes.size();
  TRY(images.create(name, bytes));
  return inside;
}

void TerminalGate::record(const terminal::TerminalEvent& event) {
  JsonObject fields;
  if (event.refusal.empty()) {
    fields.text("text", event.text.substr(0, kRecordedClipboardBytes));
    fields.number("bytes", std::ssize(event.text)).text("verdict", "allow");
  } else {
    fields.text("verdict", "deny").text("reason", event.refusal);
  }
  ignore_failure(recorder_.record(
      event.is_clipboard ? "terminal.clipboard" : "terminal.notification", fields));
}

}  // namespace redoubt::supervisor
