#include "dockerfile/planner.h"

#include <algorithm>
#include <set>

#include "base/encoding.h"
#include "dockerfile/scope.h"
#include "dockerfile/words.h"
#include "ipc/message.h"

namespace redoubt::dockerfile {
namespace {

constexpr const char* kDefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

bool is_dockers_frontend(std::string_view name) {
  if (name.starts_with("docker.io/")) name = cut(name, '/').after;
  name = name.substr(0, name.find_first_of(":@"));
  return name.empty() || name == "docker/dockerfile" || name == "docker/dockerfile-upstream";
}

bool is_stage_name(const std::string& name) {
  return !name.empty() && name[0] >= 'a' && name[0] <= 'z' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") == std::string::npos;
}

Variables platform_arguments(const image::Platform& platform) {
  Variables arguments;
  for (const std::string side : {"BUILD", "TARGET"}) {
    arguments[side + "PLATFORM"] = concat(platform.system, "/", platform.architecture);
    arguments[side + "OS"] = platform.system;
    arguments[side + "ARCH"] = platform.architecture;
    arguments[side + "VARIANT"] = "";
  }
  return arguments;
}

class Planner {
 public:
  Planner(const PlanRequest& request, Dockerfile file)
      : request_(request),
        file_(std::move(file)),
        expander_(file_.escape),
        globals_(platform_arguments(request.platform)) {}

  Result<Plan> plan() {
    if (const auto& fault = file_.fault)
      return at<Plan>(fault->line, fail_input(fault->message, fault->fix));
    if (!is_dockers_frontend(file_.frontend)) {
      return at<Plan>(file_.frontend_line,
                      fail_input("no other syntax than docker/dockerfile is supported",
                                 "remove the directive, if this is an ordinary Dockerfile"));
    }
    TRY(read_outline());
    TRY(plan_stage(TRY(find_target())));
    if (!plan_.unknown_images.empty()) return Plan{.unknown_images = plan_.unknown_images};
    for (const auto& [name, value] : request_.arguments) {
      if (!declared_.contains(name)) plan_.unused_arguments.push_back(name);
    }
    return std::move(plan_);
  }

 private:
  struct WrittenStage {
    const Instruction* from = nullptr;
    std::string name;
    std::vector<const Instruction*> instructions;
    std::optional<size_t> planned;  // its index in the plan
    Variables variables;            // at its end
  };
  struct Draft {
    size_t index = 0;  // among the written stages
    Stage stage;
    Variables variables;
    bool has_command = false;
  };

  // An error from a stage that this line needs has its own line already.
  template <typename T>
  Result<T> at(size_t line, Result<T> result) {
    if (result || std::exchange(is_located_, true)) return result;
    return located(as_bad_input(std::move(result)), concat(request_.file, ":", line));
  }

  Result<> read_outline() {
    for (const Instruction& instruction : file_.instructions)
      TRY(at(instruction.line, add_to_outline(instruction)));
    if (!written_.empty()) return {};
    return fail_input(request_.file + " has no FROM", "begin it with FROM IMAGE");
  }

  Result<> add_to_outline(const Instruction& instruction) {
    if (instruction.arguments().empty())
      return fail_input(instruction.keyword + " needs arguments");
    if (instruction.keyword == "ARG") {
      for (const std::string& word : split_words(instruction.arguments(), file_.escape))
        declared_.emplace(cut(word, '=').before);
    }
    if (instruction.keyword == "FROM") return add_stage(instruction);
    if (!written_.empty()) {
      written_.back().instructions.push_back(&instruction);
      return {};
    }
    if (instruction.keyword == "ARG") return declare(instruction, globals_);
    return fail_input("only ARG can come before the first FROM", "move it down");
  }

  Result<> add_stage(const Instruction& from) {
    const Strings words = split_words(from.arguments(), file_.escape);
    const bool is_named = words.size() == 3 && equal_ignoring_case(words[1], "as");
    if (words.size() != 1 && !is_named)
      return fail_input("FROM takes an image, and perhaps AS and a name",
                        "write FROM IMAGE AS NAME");
    const std::string name = is_named ? lower_case(words[2]) : "";
    if (is_named && !is_stage_name(name))
      return fail_input("a stage's name begins with a letter, and has letters, digits, _, . and -");
    if (is_named && find_stage(name)) return fail_input("two stages have the name " + name);
    if (written_.size() == kMaxStages)
      return fail_input(concat("there are more than ", kMaxStages, " stages"));
    written_.push_back({.from = &from, .name = name});
    return {};
  }

  // A --build-arg comes first, then the default, and then the value from before the first FROM.
  Result<> declare(const Instruction& instruction, Variables& variables) {
    TRY(Flags::read(instruction, {}));
    for (const std::string& word : split_words(instruction.arguments(), file_.escape)) {
      const Halves halves = cut(word, '=');
      const std::string name = TRY(expander_.word(halves.before, variables));
      if (name.empty()) return fail_input("an ARG has no name", "write ARG NAME[=DEFAULT]");
      if (request_.arguments.contains(name)) {
        variables[name] = request_.arguments.at(name);
      } else if (halves.found) {
        std::string value = TRY(expander_.word(halves.after, variables));
        variables[name] = std::move(value);
      } else if (globals_.contains(name)) {
        TRY(expander_.spend(globals_.at(name).size()));
        variables[name] = globals_.at(name);
      }
    }
    return {};
  }

  std::optional<size_t> find_stage(const std::string& name) const {
    const auto found = std::ranges::find(written_, lower_case(name), &WrittenStage::name);
    if (name.empty() || found == written_.end()) return std::nullopt;
    return found - written_.begin();
  }

  Result<size_t> find_target() {
    const auto target = request_.target.empty() ? written_.size() - 1 : find_stage(request_.target);
    Strings names;
    for (const WrittenStage& stage : written_) {
      if (!stage.name.empty()) names.push_back(stage.name);
    }
    if (!target) {
      return fail_input(
          concat(request_.file, " has no stage named ", request_.target),
          names.empty() ? "leave the target out" : "choose from " + join(names, ", "));
    }
    globals_.emplace("TARGETSTAGE",
                     written_[*target].name.empty() ? "default" : written_[*target].name);
    return *target;
  }

  Result<Origin> origin_of(const std::string& name, std::optional<size_t> stage, size_t line) {
    if (stage) return Origin{.kind = Origin::Kind::kStage, .stage = TRY(plan_stage(*stage))};
    if (name.empty())
      return fail_input("an image's name is empty", "give its ARG a value before the first FROM");
    if (name == "scratch") return Origin{.kind = Origin::Kind::kScratch};
    if (!request_.images.contains(name) &&
        std::ranges::count(plan_.unknown_images, name, &NeededImage::name) == 0)
      plan_.unknown_images.push_back({name, line});
    return Origin{.kind = Origin::Kind::kImage, .image = name};
  }

  Result<Origin> find_source(std::string_view word, size_t user, size_t line) {
    const std::string name = TRY(expander_.word(word, globals_));
    std::optional<size_t> stage = parse_unsigned(name);
    if (!stage) stage = find_stage(name);
    if (stage && *stage >= user)
      return fail_input(concat("the stage ", name, " does not come before this one"));
    return origin_of(name, stage, line);
  }

  Result<> check_platform(const Instruction& from) {
    const Flags flags = TRY(Flags::read(from, {"platform"}));
    const std::string wanted = lower_case(TRY(expander_.word(flags.value("platform"), globals_)));
    const std::string own = concat(request_.platform.system, "/", request_.platform.architecture);
    const std::string usual =
        replace_all(replace_all(wanted, "x86_64", "amd64"), "aarch64", "arm64");
    if (contains(Strings{"", own, request_.platform.system, request_.platform.architecture},
                 usual) ||
        usual.starts_with(own + "/"))
      return {};
    return fail_input(concat("--platform=", wanted, " is not supported: this machine is ", own),
                      "build it on such a machine, or leave --platform out");
  }

  Result<> begin_stage(Draft& draft) {
    const Instruction& from = *written_[draft.index].from;
    TRY(check_platform(from));
    const std::string name =
        TRY(expander_.word(WordReader(from.arguments(), file_.escape).next(), globals_));
    std::optional<size_t> earlier = find_stage(name);
    if (earlier && *earlier >= draft.index) earlier.reset();
    Stage& stage = draft.stage;
    stage.text = from.text;
    stage.base = TRY(origin_of(name, earlier, from.line));
    stage.config.platform = request_.platform;
    if (earlier) {
      stage.config = plan_.stages[stage.base.stage].config;
      draft.variables = written_[*earlier].variables;
    } else if (request_.images.contains(name)) {
      stage.config = request_.images.at(name);
      for (const std::string& assignment : stage.config.environment)
        draft.variables[std::string(cut(assignment, '=').before)] = cut(assignment, '=').after;
    }
    stage.config.history.clear();
    stage.config.layer_digests.clear();
    if (!draft.variables.contains("PATH")) set_variable(draft, "PATH", kDefaultPath);
    for (const std::string& trigger : std::exchange(stage.config.on_build, {}))
      TRY(plan_trigger(draft, trigger, from.line));
    return {};
  }

  Result<> plan_trigger(Draft& draft, const std::string& trigger, size_t line) {
    TRY(expander_.spend(trigger.size()));
    Dockerfile parsed = parse(trigger);
    if (parsed.fault || parsed.instructions.size() != 1)
      return fail_input("an ONBUILD of the base image is not one instruction");
    parsed.instructions[0].line = line;
    return located(plan_step(draft, parsed.instructions[0]), "an ONBUILD of the base image");
  }

  static void set_variable(Draft& draft, const std::string& name, const std::string& value) {
    Strings& environment = draft.stage.config.environment;
    const auto old = std::ranges::find_if(
        environment, [&](const std::string& entry) { return cut(entry, '=').before == name; });
    (old != environment.end() ? *old : environment.emplace_back()) = concat(name, "=", value);
    draft.variables[name] = value;
  }

  Result<> plan_step(Draft& draft, const Instruction& instruction) {
    const std::string& keyword = instruction.keyword;
    image::ImageConfig& config = draft.stage.config;
    const auto find_origin = [&](std::string_view word) {
      return find_source(word, draft.index, instruction.line);
    };
    const Scope scope{instruction, file_.escape, expander_, draft.variables, config, find_origin};
    Step step{.line = instruction.line, .text = instruction.text};
    if (keyword == "RUN") {
      step.run = TRY(plan_run(scope));
    } else if (keyword == "COPY" || keyword == "ADD") {
      step.copy = TRY(plan_copy(scope));
    } else if (keyword == "ARG") {
      TRY(declare(instruction, draft.variables));
    } else if (keyword == "ENV") {
      for (const auto& [name, value] : TRY(plan_assignments(scope))) {
        TRY(expander_.spend(config.environment.size()));
        set_variable(draft, name, value);
      }
    } else {
      TRY(apply_setting(scope, config));
    }
    TRY(expander_.spend(config.working_directory.size()));
    if (keyword == "WORKDIR" && config.working_directory != "/")
      step.copy = Copy{.destination = config.working_directory + "/", .owner = config.user};
    // The base image's CMD was meant for its own entry point.
    draft.has_command = draft.has_command || keyword == "CMD";
    if (keyword == "ENTRYPOINT" && !draft.has_command) config.command.clear();
    draft.stage.steps.push_back(std::move(step));
    return {};
  }

  Result<size_t> plan_stage(size_t index) {
    WrittenStage& written = written_[index];
    if (written.planned) return *written.planned;
    Draft draft{.index = index};
    TRY(at(written.from->line, begin_stage(draft)));
    for (const Instruction* instruction : written.instructions) {
      Result<> planned = plan_step(draft, *instruction);
      // Its variables may come from an image that is not known yet.
      const bool may_pass_later = !planned && !is_located_ && !plan_.unknown_images.empty() &&
                                  has_text(instruction->text, "$") &&
                                  planned.error().kind != ErrorKind::kUnsupported;
      if (!may_pass_later) TRY(at(instruction->line, std::move(planned)));
    }
    ipc::FieldWriter copied;
    copied(draft.stage.config, draft.variables);
    TRY(at(written.from->line, expander_.spend(copied.bytes().size())));
    written.variables = std::move(draft.variables);
    written.planned = plan_.stages.size();
    plan_.stages.push_back(std::move(draft.stage));
    return *written.planned;
  }

  const PlanRequest& request_;
  Dockerfile file_;
  Expander expander_;
  Variables globals_;
  std::set<std::string> declared_;
  std::vector<WrittenStage> written_;
  Plan plan_;
  bool is_located_ = false;
};

}  // namespace

Result<Plan> plan_build(const PlanRequest& request) {
  const std::string text =
      TRY(as_bad_input(decode_text(request.content, request.file, InvalidUtf8::kKeep)));
  return Planner(request, parse(text)).plan();
}

}  // namespace redoubt::dockerfile
