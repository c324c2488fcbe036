#pragma once

#include <functional>
#include <list>
#include <set>

#include "approvals/flood_guard.h"
#include "approvals/question_source.h"
#include "base/event_loop.h"
#include "policy/saved_grants.h"

namespace redoubt::approvals {

// How a question ended, for the gate that asked.
struct ApprovalResult {
  bool is_approved = false;
  // For the journal and the agent, such as "the user denied it: not today". Empty where there was
  // nobody to ask.
  std::string reason;
  std::string approval;  // the id of the question that settled it
};

// The open questions of one run, which all of its gates share.
class Approvals final : public QuestionSource {
 public:
  struct Parts {
    EventLoop& loop;
    const policy::Policy& policy;
    const policy::SavedGrants& saved_grants;
    std::string sandbox;
    // False where the record could not be written.
    std::function<bool(std::string_view type, const JsonObject&)> record;
    std::function<std::string(std::string)> redact;
  };
  explicit Approvals(Parts parts) : parts_(std::move(parts)) {}

  // An asker shows questions to a person or a command. With no asker, every question is denied at
  // once.
  void add_asker(std::function<void()> on_change) override;
  // Is told of changes as an asker is, but does not count as one.
  void add_observer(std::function<void()> on_change) { observers_.push_back(std::move(on_change)); }
  // Counts an asker that attaches or detaches, and that gets its updates through an observer.
  void note_asker(bool has_come) { askers_ += has_come ? 1 : -1; }

  // For gates. The callback is called once, unless the question is withdrawn. If the ticket is 0,
  // it has been called already.
  using Ticket = uint64_t;
  using Callback = std::function<void(const ApprovalResult&)>;
  bool would_wait(const Question& question) const;
  // Whether approvals for this run cover it.
  bool is_granted(const Question& question) const { return !granting_approval(question).empty(); }
  Ticket ask(Question question, Callback callback);
  void withdraw(Ticket ticket);

  std::vector<OpenQuestion> open_questions() const override;
  Result<> answer(const std::string& id, const Answer& answer) override;
  void deny_all(const std::string& by) override;

  // How many approvals last for the rest of the run.
  size_t count_granted() const;
  void clear_granted() { granted_.clear(); }

  static constexpr std::string_view kByCommand = "command";

 private:
  struct Waiter {
    Ticket ticket = 0;
    Question question;
    Callback callback;
  };
  // The first waiter is the one that is shown, and the only one that "once" lets through.
  struct Entry {
    OpenQuestion shown;
    QuestionKey key;
    std::list<Waiter> waiters;
  };
  using Entries = std::list<Entry>;

  bool place(Waiter waiter, bool is_new);
  void open(QuestionKey key, Waiter waiter);
  OpenQuestion describe(const Question& question) const;
  std::vector<policy::ApprovalReason> reasons_in_force(const Question& question) const;
  std::string granting_approval(const Question& question) const;
  Result<> check_answer(const Entry& entry, const Answer& answer) const;
  bool record(const OpenQuestion& question, const Answer& answer) const;
  void settle(Entries::iterator place, const Answer& answer, const std::string& reason);
  void ask_again(std::list<Waiter> waiters);
  Entries::iterator find(const std::string& id);
  void announce() const;

  Parts parts_;
  std::vector<std::function<void()>> observers_;
  int askers_ = 0;
  Entries entries_;
  std::map<policy::RunGrant, std::string> granted_;  // for this run, with the approval's id
  std::set<QuestionKey> recorded_unasked_;
  FloodGuard flood_;
  Ticket last_ticket_ = 0;
};

}  // namespace redoubt::approvals
