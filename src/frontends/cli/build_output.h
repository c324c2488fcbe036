#pragma once

#include "builder/observer.h"
#include "frontends/cli/progress_bar.h"

namespace redoubt::cli {

// Makes lines of a step's output that a terminal shows as they are, and that cannot pass for
// redoubt's own. Colours and cursor movements are dropped.
class QuotedOutput {
 public:
  // Gives the lines that are now whole.
  std::string add(std::string_view bytes);
  std::string finish();

 private:
  std::string line_;
};

// Shows a build on standard error, and puts its questions to the person at the terminal.
class BuildOutput final : public builder::Observer {
 public:
  explicit BuildOutput(bool shows_steps) : shows_steps_(shows_steps) {}

  void on_step(const Step& step) override;
  void on_notice(const Error& notice) override;
  Result<> on_progress(std::string_view work, uint64_t done, uint64_t total) override;
  void on_traffic(const journal::Traffic& traffic, const std::string& sandbox_id) override;
  bool can_ask() const override;
  Result<std::unique_ptr<Attendant>> attend(const client::LiveSandbox& sandbox,
                                            EventLoop& loop) override;

 private:
  class TerminalAttendant;

  bool shows_steps_;
  std::optional<ProgressBar> bar_;
  const TerminalAttendant* attendant_ = nullptr;
};

}  // namespace redoubt::cli
