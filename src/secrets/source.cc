#include "secrets/source.h"

#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"

namespace redoubt::secrets {
namespace {

constexpr size_t kMaxSourceSize = 16 * kMiB;
constexpr unsigned kCommandTimeoutSeconds = 30;

}  // namespace

Result<std::string> SourceReader::run(const Strings& words, When when) const {
  Program program{.arguments = words, .environment = host_};
  const std::string search_path = search_path_outside(variable(host_, "PATH"), workspace_);
  program.environment["PATH"] = search_path;
  program.path = words[0].starts_with('/') ? words[0] : find_program(words[0], search_path);
  if (program.path.empty())
    return fail(words[0] + " is not on PATH", "install it, or give its full path");
  // A memfd and not a pipe, which a daemon that the command leaves running would keep open.
  const Fd output = TRY(memory_file(""));
  program.descriptors = {-1, output.get(), when == When::kAtStart ? STDERR_FILENO : -1};
  if (when == When::kDuringRun) {
    program.prepare = [] {
      alarm(kCommandTimeoutSeconds);
      return check(setsid(), "cannot leave the terminal");
    };
  }
  if (const int status = wait_for_exit(TRY(spawn(program)))) {
    return fail(concat(words[0], " exited with status ", status), "run it by hand to see why");
  }
  return read_file(proc_path(output.get()), kMaxSourceSize);
}

Result<SourceText> SourceReader::read(const policy::SecretSource& source, When when) const {
  const std::string& name = source.words[0];
  if (source.kind == policy::SecretSource::Kind::kVariable)
    return SourceText{variable(host_, name)};
  if (source.kind == policy::SecretSource::Kind::kCommand)
    return SourceText{TRY(decode_text(TRY(run(source.words, when)), "", InvalidUtf8::kKeep))};
  if (!name.starts_with('/')) return SourceText();
  SourceText found{.stamp = source_stamp(name)};
  auto bytes = read_file(name, kMaxSourceSize);
  if (!bytes && bytes.error().is_not_found()) return found;
  const std::string content =
      TRY(or_fix(std::move(bytes), "name a readable file that holds the key"));
  found.text = TRY(decode_text(content, name, InvalidUtf8::kKeep));
  return found;
}

std::string source_stamp(const std::string& path) {
  const auto status = file_status(path);
  if (!status) return {};
  if (!S_ISREG(status->st_mode)) return "pipe";
  return concat(status->st_ino, " ", status->st_size, " ", nanoseconds(status->st_ctim));
}

std::string source_name(const policy::SecretSource& source) {
  return concat(source.kind == policy::SecretSource::Kind::kVariable ? "$" : "", source.words[0],
                source.field.empty() ? "" : concat(" (", source.field, ")"));
}

}  // namespace redoubt::secrets
