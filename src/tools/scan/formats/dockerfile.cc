#include <algorithm>

#include "dockerfile/syntax.h"
#include "dockerfile/words.h"
#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

namespace redoubt::scan {
namespace {

using dockerfile::Instruction;

// The arguments as a shell would get them, but with every line break where the file has it.
Word script_of(const Instruction& instruction) {
  Word script{"", instruction.line_at(instruction.arguments_at)};
  size_t at = instruction.arguments_at;
  for (const size_t start : instruction.line_starts) {
    if (start <= instruction.arguments_at) continue;
    const size_t end = std::min(start, instruction.text.size());
    script.text += concat(instruction.text.substr(at, end - at), "\\\n");
    at = end;
  }
  script.text += instruction.text.substr(at);
  for (const dockerfile::Heredoc& heredoc : instruction.heredocs)
    script.text += concat("\n", heredoc.content, heredoc.name);
  return script;
}

Words json_words(const Instruction& instruction) {
  if (!dockerfile::json_form(instruction.arguments())) return {};
  const Word script = script_of(instruction);
  const Documents parsed = read_json(replace_all(script.text, "\\\n", "\n"));
  Words words = parsed.fault || parsed.roots.empty() ? Words() : words_of(parsed.roots[0]);
  for (Word& word : words) word.line += script.line - 1;
  // A string that is continued on another line is JSON only once the lines are joined.
  if (words.empty()) {
    for (std::string& text : dockerfile::json_form(instruction.arguments()).value_or(Strings()))
      words.push_back({std::move(text), script.line});
  }
  return words;
}

Words command_of(const Instruction& instruction) {
  const Words words = json_words(instruction);
  return words.empty() ? in_shell(script_of(instruction)) : words;
}

bool has_flag(const Instruction& instruction, std::string_view start) {
  return std::ranges::any_of(instruction.flags,
                             [&](const std::string& flag) { return flag.starts_with(start); });
}

class DockerfileReader {
 public:
  DockerfileReader(std::string_view text, Reading& reading)
      : file_(dockerfile::parse(text)), reading_(reading) {}

  void read() {
    for (const Instruction& instruction : file_.instructions) apply(instruction);
    if (const auto& fault = file_.fault) reading_.fault = {fault->line, fault->message, fault->fix};
    // Only the last stage runs. With no USER it runs as root, unless its base image is known not
    // to.
    if (stage_.user.text.empty() && stage_.user.line != 0 &&
        !has_any_of(stage_.base,
                    "nonroot rootless unprivileged chainguard cgr.dev bitnami jupyter/ $"))
      image_.users = {stage_.user};
    if (!stage_.user.text.empty()) image_.users = {stage_.user};
    append(stage_.entrypoint, stage_.command);
    image_.commands.push_back(std::move(stage_.entrypoint));
    reading_.containers.push_back(std::move(image_));
  }

 private:
  struct Stage {
    std::string base;
    Word user;
    Words entrypoint;
    Words command;
  };

  // A variable that the file gives no value stays, since a build may give it any.
  Words split_words(const Instruction& instruction) {
    Words words = json_words(instruction);
    if (!words.empty()) return words;
    dockerfile::WordReader reader(instruction.arguments(), file_.escape);
    while (!reader.rest().empty() && reading_.variables.spend(sizeof(Word))) {
      const size_t line = instruction.line_at(instruction.text.size() - reader.rest().size());
      const std::string text = dockerfile::unquote(reader.next(), file_.escape);
      if (!text.empty()) words.push_back({reading_.variables.expand(text), line});
    }
    return words;
  }

  void start_stage(const Words& words) {
    if (words.empty()) return;
    if (!stage_name_.empty()) stages_[stage_name_] = {stage_.base, stage_.user};
    stage_name_ = words.size() > 2 ? lower_case(words[2].text) : "";
    const auto earlier = stages_.find(lower_case(words[0].text));
    if (earlier == stages_.end()) image_.images.push_back(words[0]);
    stage_ = earlier == stages_.end() ? Stage{words[0].text.substr(0, 256)} : earlier->second;
    if (stage_.user.text.empty()) stage_.user.line = words[0].line;
  }

  void set_variables(Words words, bool is_argument) {
    if (!is_argument && words.size() > 1 && !has_text(words[0].text, "=")) {
      for (size_t i = 1; i < words.size(); ++i)
        words[0].text += concat(i == 1 ? "=" : " ", words[i].text);
      words.resize(1);
    }
    for (const Word& word : words) {
      const Halves halves = cut(word.text, '=');
      if (!halves.found) continue;
      apply_option("env", word, image_);
      reading_.variables.set(std::string(halves.before), {{std::string(halves.after), word.line}});
    }
  }

  void add_files(const Instruction& instruction) {
    Words words = split_words(instruction);
    if (words.empty() || has_flag(instruction, "--from") || has_flag(instruction, "--checksum"))
      return;
    words.pop_back();
    for (const Word& word : words) {
      const bool is_url = word.text.starts_with("http://") || word.text.starts_with("https://");
      (is_url ? image_.downloads : image_.copied_files).push_back(word);
    }
  }

  void apply(const Instruction& instruction) {
    const std::string& keyword = instruction.keyword;
    if (keyword == "FROM") start_stage(split_words(instruction));
    if (is_one_of(keyword, "ENV ARG")) set_variables(split_words(instruction), keyword == "ARG");
    if (is_one_of(keyword, "COPY ADD")) add_files(instruction);
    if (keyword == "CMD") stage_.command = command_of(instruction);
    if (keyword == "ENTRYPOINT") stage_.entrypoint = command_of(instruction);
    if (keyword == "USER") {
      for (const Word& user : split_words(instruction))
        stage_.user = {user.text.substr(0, 256), user.line};
    }
    if (keyword == "RUN") {
      if (has_flag(instruction, "--security=insecure"))
        image_.privileged.push_back({"true", instruction.line});
      image_.build_commands.push_back(command_of(instruction));
    }
  }

  dockerfile::Dockerfile file_;
  Reading& reading_;
  Container image_{.kind = "the image", .line = 1};
  Stage stage_;
  std::string stage_name_;
  std::map<std::string, Stage> stages_;
};

}  // namespace

void read_dockerfile(std::string_view text, Reading& reading) {
  DockerfileReader(text, reading).read();
}

}  // namespace redoubt::scan
