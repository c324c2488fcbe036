#include <algorithm>

#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

namespace redoubt::scan {
namespace {

constexpr std::string_view kInstructions =
    "ADD ARG CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL MAINTAINER ONBUILD RUN SHELL "
    "STOPSIGNAL USER VOLUME WORKDIR";

// The word that ends a <<WORD in the text, for each of them.
Strings heredoc_ends(std::string_view text) {
  Strings ends;
  for (size_t at = 0; (at = text.find("<<", at)) != text.npos; at += 2) {
    const std::string_view rest =
        text.substr(std::min(text.find_first_not_of("-\"'", at + 2), text.size()));
    const std::string_view name = rest.substr(0, name_length(rest));
    const bool starts_word = at == 0 || text[at - 1] == ' ' || text[at - 1] == '\t';
    if (starts_word && !name.empty() && !parse_unsigned(name)) ends.emplace_back(name);
  }
  return ends;
}

class DockerfileReader {
 public:
  DockerfileReader(std::string_view text, Reading& reading)
      : lines_(lines_of(text)), reading_(reading) {}

  void read() {
    while (next_ < lines_.size() && !reading_.fault) {
      const std::string_view line = trim(lines_[next_]);
      if (line.starts_with('#') && replace_all(lower_case(line), " ", "") == "#escape=`")
        escape_ = '`';
      if (line.empty() || line.starts_with('#')) {
        ++next_;
        continue;
      }
      Word rest = take_instruction();
      const size_t end = std::min(rest.text.find_first_of(" \t\\"), rest.text.size());
      const std::string instruction = upper_case(rest.text.substr(0, end));
      rest.text.erase(0, end);
      apply(instruction, rest);
    }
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

  // With its continuation lines, each after a backslash and a line feed, and its here-documents.
  Word take_instruction() {
    Word whole{"", next_ + 1};
    for (bool goes_on = true; goes_on && next_ < lines_.size();) {
      std::string_view line = trim(lines_[next_++]);
      const bool is_skipped = line.empty() || line.starts_with('#');
      goes_on = is_skipped || line.ends_with(escape_);
      if (goes_on) line = line.substr(0, is_skipped ? 0 : line.size() - 1);
      whole.text += concat(line, goes_on ? " \\\n" : "");
    }
    for (const std::string& end : heredoc_ends(whole.text)) {
      while (next_ < lines_.size()) {
        whole.text += concat("\n", lines_[next_]);
        if (trim(lines_[next_++]) == end) break;
      }
    }
    return whole;
  }

  static Words json_form(const Word& rest) {
    if (!trim(rest.text).starts_with('[')) return {};
    const Documents parsed = read_json(replace_all(rest.text, "\\\n", "\n"));
    Words words = parsed.fault || parsed.roots.empty() ? Words() : words_of(parsed.roots[0]);
    for (Word& word : words) word.line += rest.line - 1;
    return words;
  }

  // Quotes and variables are as in the shell, but nothing else is special.
  Words split_words(const Word& rest) {
    Words words = json_form(rest);
    if (!words.empty()) return words;
    Word word{"", rest.line};
    char quote = 0;
    for (size_t at = 0, line = rest.line; at <= rest.text.size(); ++at) {
      char byte = rest.text[at];
      if (byte == '\\' && rest.text[at + 1] == '\n') continue;
      if (byte == '\n' && (at == 0 || rest.text[at - 1] != '\\')) byte = 0;
      line += byte == '\n' ? 1 : 0;
      if (byte == 0 || (quote == 0 && (byte == ' ' || byte == '\t' || byte == '\n'))) {
        if (!word.text.empty()) words.push_back({reading_.variables.expand(word.text), word.line});
        word = {"", line};
        if (byte == 0 || !reading_.variables.spend(sizeof(Word))) break;
      } else if (byte == quote || (quote == 0 && (byte == '"' || byte == '\''))) {
        quote = quote == 0 ? byte : '\0';
      } else {
        word.text += byte;
      }
    }
    return words;
  }

  static Words command_of(Word rest) {
    // RUN's own options, such as --mount.
    for (size_t at = 0; (at = rest.text.find_first_not_of(" \t\\\n", at)) != std::string::npos &&
                        rest.text.compare(at, 2, "--") == 0;) {
      for (; at < rest.text.size() && rest.text[at] != ' '; ++at) rest.text[at] = ' ';
    }
    const Words words = json_form(rest);
    return words.empty() ? in_shell(std::move(rest)) : words;
  }

  void start_stage(Words words) {
    std::erase_if(words, [](const Word& word) { return word.text.starts_with("--"); });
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

  void add_files(Words words) {
    const auto has_option = [&](std::string_view name) {
      return std::ranges::any_of(words,
                                 [&](const Word& word) { return word.text.starts_with(name); });
    };
    if (words.empty() || has_option("--from") || has_option("--checksum")) return;
    words.pop_back();
    for (const Word& word : words) {
      if (word.text.starts_with("--")) continue;
      const bool is_url = word.text.starts_with("http://") || word.text.starts_with("https://");
      (is_url ? image_.downloads : image_.copied_files).push_back(word);
    }
  }

  void apply(const std::string& instruction, const Word& rest) {
    if (!is_one_of(instruction, kInstructions)) {
      reading_.fault = {rest.line, "this is not an instruction of a Dockerfile",
                        "look for a missing backslash at the end of the line before"};
    }
    if (instruction == "FROM") start_stage(split_words(rest));
    if (is_one_of(instruction, "ENV ARG")) set_variables(split_words(rest), instruction == "ARG");
    if (is_one_of(instruction, "COPY ADD")) add_files(split_words(rest));
    if (instruction == "CMD") stage_.command = command_of(rest);
    if (instruction == "ENTRYPOINT") stage_.entrypoint = command_of(rest);
    if (instruction == "USER") {
      for (const Word& user : split_words(rest))
        stage_.user = {user.text.substr(0, 256), user.line};
    }
    if (instruction == "RUN") {
      if (trim(rest.text).starts_with("--security=insecure"))
        image_.privileged.push_back({"true", rest.line});
      image_.build_commands.push_back(command_of(rest));
    }
  }

  std::vector<std::string_view> lines_;
  size_t next_ = 0;
  char escape_ = '\\';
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
