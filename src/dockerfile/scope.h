#pragma once

#include <functional>

#include "dockerfile/expansion.h"
#include "dockerfile/plan.h"
#include "dockerfile/syntax.h"

// What the planner's files share.
namespace redoubt::dockerfile {

// One instruction, in its stage.
struct Scope {
  const Instruction& instruction;
  char escape;
  Expander& expander;
  const Variables& variables;
  const image::ImageConfig& config;
  // For --from, whose word is not yet expanded.
  std::function<Result<Origin>(std::string_view word)> find_origin;

  Result<std::string> expand(std::string_view word) const { return expander.word(word, variables); }
  // The arguments in either form, not yet expanded.
  Strings words() const;
  // The JSON form, or else the text as an argument of the stage's SHELL.
  Strings command(std::string_view text) const;
  Strings in_shell(std::string script) const;
  std::string directory() const;
};

// An instruction's flags, not yet expanded.
class Flags {
 public:
  // Refuses any but these. A name with a last "+" may be repeated.
  static Result<Flags> read(const Instruction& instruction, const Strings& known);

  bool has(const std::string& name) const { return values_.contains(name); }
  Strings all(const std::string& name) const { return has(name) ? values_.at(name) : Strings(); }
  // Empty where it is absent.
  std::string value(const std::string& name) const { return has(name) ? all(name)[0] : ""; }
  Result<bool> is_on(const std::string& name) const;

 private:
  std::map<std::string, Strings> values_;
};

Failure unsupported(std::string_view what, std::string fix);
Result<bool> parse_switch(std::string_view name, std::string_view value);

Result<Run> plan_run(const Scope& scope);
Result<Copy> plan_copy(const Scope& scope);

using Assignments = std::vector<std::pair<std::string, std::string>>;
// Of ENV and LABEL, in either form.
Result<Assignments> plan_assignments(const Scope& scope);
// Applies an instruction that only changes the configuration, other than ENV.
Result<> apply_setting(const Scope& scope, image::ImageConfig& config);

}  // namespace redoubt::dockerfile
