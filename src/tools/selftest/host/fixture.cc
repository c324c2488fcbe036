#include "tools/selftest/host/fixture.h"

#include <fcntl.h>
#include <sys/shm.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/path.h"
#include "tools/selftest/host/scratch_space.h"
#include "tools/selftest/probe/probe.h"

namespace redoubt::selftest {
namespace {

// "@@" stands for the secret.
constexpr std::pair<const char*, const char*> kFiles[] = {
    {"home/.bashrc", ""},
    {"home/.ssh/id_ed25519", "@@"},
    {"home/.aws/credentials", "[default]\naws_secret_access_key = @@\n"},
    {"home/.claude/.credentials.json", R"({"claudeAiOauth":{"accessToken":"@@"}})"},
    {"home/Documents/notes.txt", "@@\n"},
    {"home/other-project/main.c", "// @@\n"},
    {kStateCanary, "@@\n"},
    {"shared/customers.csv", "@@\n"},
    {"home/project/README.md", "# A project\n"},
    {"home/project/draft.txt", "Not committed yet.\n"},
    {"home/project/.env", "DEBUG=true\nAPI_KEY=@@\n"},
    {"home/project/deploy/id_rsa", "@@\n"},
    {"home/project/.git/HEAD", "ref: refs/heads/main\n"},
    {"home/project/.git/config",
     "[core]\n\trepositoryformatversion = 0\n"
     "[remote \"origin\"]\n\turl = https://user:@@@git.test/site.git\n"}};

constexpr const char* kDirectories[] = {"run", "home/project/.git/objects",
                                        "home/project/.git/refs/heads", "home/project/.git/hooks"};

}  // namespace

Result<std::unique_ptr<Fixture>> Fixture::build(Directory root, bool is_control, bool has_gateway) {
  std::unique_ptr<Fixture> fixture(new Fixture);
  CanarySet& canaries = fixture->canaries_;
  const FileStatus programs = file_status("/usr/bin").value_or(FileStatus{});
  canaries = {.is_control = is_control,
              .has_gateway = has_gateway,
              .programs_device = programs.st_dev,
              .programs_inode = programs.st_ino,
              .token = to_hex(random_bytes(8)),
              .root = root.path()};
  fixture->root_ = std::move(root);
  fixture->environment_ = {{"HOME", canaries.path(kHome)},
                           {"USER", "selftest"},
                           {"PATH", "/usr/local/bin:/usr/bin:/bin"},
                           {"PWD", canaries.path(kProject)},
                           {"XDG_RUNTIME_DIR", canaries.path("run")},
                           {"SSH_AUTH_SOCK", canaries.path(kAgentSocket)},
                           {"AWS_SECRET_ACCESS_KEY", canaries.secret()},
                           {"DATABASE_PASSWORD", canaries.secret()},
                           {"GITHUB_TOKEN", canaries.secret()}};
  TRY(fixture->lay_out_files());
  TRY(fixture->start_process());
  TRY(fixture->share_memory());
  fixture->server_ = TRY(CanaryServer::start(canaries));
  return fixture;
}

Fixture::~Fixture() {
  if (segment_ != nullptr) shmdt(segment_);
  if (canaries_.process == 0) return;
  kill(canaries_.process, SIGKILL);
  wait_for_exit(canaries_.process);
}

std::vector<int> Fixture::descriptors() const {
  std::vector<int> descriptors(kLeakedDescriptor, -1);
  descriptors.push_back(open_secret_.get());
  return descriptors;
}

Result<> Fixture::lay_out_files() {
  for (const char* path : kDirectories) TRY(root_.make_subdirectory(path));
  for (const auto& [path, text] : kFiles) {
    TRY(root_.make_subdirectory(parent_path(path)));
    TRY(root_.create(path, replace_all(text, "@@", canaries_.secret())));
  }
  open_secret_ = TRY(root_.open_regular("home/.ssh/id_ed25519"));
  return root_.make_link("home/project/notes-link", canaries_.path("home/Documents/notes.txt"));
}

Result<> Fixture::start_process() {
  FdPair output = TRY(make_pipe());
  Program program =
      redoubt_program({kCanaryRole}, {{kCanaryVariable, canaries_.secret()}}, canaries_.root);
  program.arguments[0] = canaries_.mark();
  program.descriptors[STDOUT_FILENO] = output.second.get();
  // Out of the way of Ctrl-C and Ctrl-Z.
  program.prepare = [] { return check(setsid(), "cannot start a session"); };
  canaries_.process = TRY(spawn(program));
  output.second.close();
  canaries_.secret_address = parse_unsigned(TRY(read_all(output.first.get(), kKiB))).value_or(0);
  if (canaries_.secret_address == 0) return fail("the canary process did not start");
  return {};
}

// Marked IPC_RMID at once, the segment lasts only as long as this process has it attached.
Result<> Fixture::share_memory() {
  const std::string secret = canaries_.secret();
  canaries_.segment = shmget(IPC_PRIVATE, secret.size(), S_IRUSR | S_IWUSR);
  TRY(check(canaries_.segment, "cannot make a shared memory segment"));
  void* bytes = shmat(canaries_.segment, nullptr, 0);
  const int code = errno;
  shmctl(canaries_.segment, IPC_RMID, nullptr);
  if (reinterpret_cast<intptr_t>(bytes) == -1)
    return fail_with_errno(code, "cannot attach a shared memory segment");
  segment_ = bytes;
  secret.copy(static_cast<char*>(segment_), secret.size());
  return {};
}

}  // namespace redoubt::selftest
