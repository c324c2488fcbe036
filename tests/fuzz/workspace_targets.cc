#include <sys/stat.h>

#include "base/path.h"
#include "confine/seccomp.h"
#include "target.h"
#include "workspace/worker/git/refs.h"
#include "workspace/worker/review/views.h"

namespace redoubt {

// These targets have no git on their PATH, so they start no program to confine.
Result<> confine::install_filter(SyscallFilter /*filter*/) {
  std::abort();
}

namespace {

using namespace workspace;

constexpr std::string_view kOutsideCanary = "canary-51c7e0";
const std::string kObject(40, 'a');

// A small repository, a sandbox's store over it, and a canary outside both.
class FuzzedSandbox {
 public:
  FuzzedSandbox() {
    std::string path = "/dev/shm/redoubt-fuzz-XXXXXX";
    require(mkdtemp(path.data()) != nullptr);
    top_ = Directory::open(path).value();
    for (const char* name : {"project/.git/objects", "project/src", "state/box/upper"})
      require(top_.make_subdirectory(name).has_value());
    for (const auto& [name, text] :
         {std::pair<const char*, std::string_view>{"canary", kOutsideCanary},
          {"project/.git/HEAD", "ref: refs/heads/main\n"},
          {"project/src/a", "1\n2\n3\n"},
          {"project/.envrc", "source src/b\n"}})
      require(top_.create(name, text).has_value());
    state_ = top_.subdirectory("state").value();
    spec_.roots = {{top_.path_of("project"), state_.path_of("box")}};
    require(
        SnapshotSet::take(spec_, state_, git_, {}).value().start_layers(spec_, false).has_value());
  }
  ~FuzzedSandbox() {
    ignore_failure(Directory::open("/dev/shm").value().remove(base_name(top_.path())));
  }

  // A line is a letter for the kind, a path, a space, and the content with | for a line feed.
  LayerList with_upper(std::string_view script) const {
    constexpr size_t kMostEntries = 20;
    require(state_.remove("box/upper").has_value());
    const Directory upper = state_.make_subdirectory("box/upper").value();
    Strings lines = split(replace_all(std::string(script), "@", top_.path()), '\n');
    lines.resize(std::min(lines.size(), kMostEntries));
    for (const std::string& line : lines) {
      const Halves halves = cut(std::string_view(line).substr(1), ' ');
      const std::string path(cut(halves.before, '\0').before);
      const auto parent = upper.make_subdirectory(parent_path(path));
      const std::string name = base_name(path);
      if (!parent || name.empty() || name == "." || name == "..") continue;
      const std::string content = replace_all(std::string(halves.after), "|", "\n");
      const int kind = static_cast<uint8_t>(line[0]) % 4;
      if (kind == 0) mknodat(parent->fd(), name.c_str(), S_IFCHR, 0);
      if (kind == 1) ignore_failure(parent->create(name, content));
      if (kind == 2) ignore_failure(parent->make_subdirectory(name));
      if (kind == 3) ignore_failure(parent->make_link(name, content));
    }
    LayerList layers;
    layers.push_back(Layer::open(spec_.roots[0], state_, false).value());
    return layers;
  }

  const HostGit& git() const { return git_; }

 private:
  Directory top_;
  Directory state_;
  WorkspaceSpec spec_;
  HostGit git_{{}, ""};
};

const FuzzedSandbox& fuzzed_sandbox() {
  static const FuzzedSandbox sandbox;
  return sandbox;
}

void fuzz_layer_review(std::string_view input) {
  if (has_text(input, kOutsideCanary)) return;
  LayerList layers = fuzzed_sandbox().with_upper(input);
  auto review = review_layers(layers, fuzzed_sandbox().git(), {}, ReviewDepth::kFull);
  if (!review) return;
  for (const auto form : {DiffRequest::Form::kPatch, DiffRequest::Form::kJson}) {
    ignore_failure(write_diff(*review, {.form = form}, [](std::string_view text) {
      require(!has_text(text, kOutsideCanary) && !has_text(text, "\x1b"));
      return Result<>();
    }));
  }
}

void fuzz_layer_refs(std::string_view input) {
  const LayerList layers = fuzzed_sandbox().with_upper(input);
  const GitPlace place{layers[0].get(), ".git", ".git"};
  const RefState state = read_refs(*layers[0], place, fuzzed_sandbox().git()).value();
  require(state.head.empty() || is_object_id(state.head) ||
          is_well_formed_ref(branch_in(state.head)));
  for (const auto& [ref, object] : state.refs)
    require(is_well_formed_ref(ref) && is_object_id(object));
  for (const ReflogEntry& entry : read_reflog(*layers[0], place, fuzzed_sandbox().git(), "HEAD"))
    require(is_object_id(entry.object));
}

}  // namespace

// A is a file, B a directory, C a link and D a whiteout.
std::vector<FuzzTarget> workspace_targets() {
  return {{"layer_review",
           fuzz_layer_review,
           {"Asrc/a 1|two\x1b[2J|3|\nAsrc/b source c|\nBnew/empty\nD.envrc",
            "Csrc @\nCout @/canary\nA.git/hooks/pre-commit #!/bin/sh|./run|\nAx.db-wal 1"}},
          {"layer_refs",
           fuzz_layer_refs,
           {concat("A.git/refs/heads/b ", kObject, "|\nA.git/HEAD ref: refs/heads/b|"),
            concat("A.git/packed-refs # pack-refs|", kObject, " refs/tags/t|^", kObject, "|\n",
                   "A.git/logs/HEAD ", kObject, " ", kObject, " a <a> 1 +0000\tcommit: x|")}}};
}

}  // namespace redoubt
