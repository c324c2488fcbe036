#include "approvals/approvals.h"

#include <algorithm>
#include <span>

#include "approvals/read_only.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/units.h"

namespace redoubt::approvals {
namespace {

constexpr uint64_t kDefaultTimeoutMs = 300'000;
constexpr size_t kMaxReasonSize = 1000;
constexpr size_t kMaxRecordedSize = 2048;
constexpr size_t kMaxRecordedUnasked = 1000;

using policy::ApprovalReason;

// All requests that wait for one unlisted host share a question. Otherwise only identical actions
// do.
QuestionKey key_of(const Question& question, std::span<const ApprovalReason> unsettled) {
  const auto is_about_host = [](const ApprovalReason& approval_reason) {
    return approval_reason.kind == ApprovalReason::Kind::kHost;
  };
  if (!unsettled.empty() && unsettled[0].grant && std::ranges::all_of(unsettled, is_about_host))
    return *unsettled[0].grant;
  return ActionKey::of(question.subject, question.preview);
}

// The values that are present, in order and without repeats.
template <typename T>
std::vector<T> distinct(const std::vector<ApprovalReason>& approval_reasons,
                        std::optional<T> ApprovalReason::* field) {
  std::vector<T> values;
  for (const ApprovalReason& approval_reason : approval_reasons) {
    const std::optional<T>& value = approval_reason.*field;
    if (value && !contains(values, *value)) values.push_back(*value);
  }
  return values;
}

policy::Scope widest_scope(const std::vector<ApprovalReason>& approval_reasons) {
  policy::Scope widest = approval_reasons.empty() ? policy::Scope::kOnce : policy::Scope::kAlways;
  for (const ApprovalReason& approval_reason : approval_reasons) {
    if (!approval_reason.grant) return policy::Scope::kOnce;
    if (!approval_reason.saved_as) widest = policy::Scope::kRun;
  }
  return widest;
}

Strings distinct_reasons(const std::vector<ApprovalReason>& approval_reasons) {
  Strings reasons;
  for (const ApprovalReason& approval_reason : approval_reasons) {
    if (!contains(reasons, approval_reason.reason)) reasons.push_back(approval_reason.reason);
  }
  return reasons;
}

std::string describe_run_grants(const std::vector<ApprovalReason>& approval_reasons) {
  Strings phrases;
  for (const policy::RunGrant& grant : distinct(approval_reasons, &ApprovalReason::grant))
    phrases.push_back(policy::describe_grant(grant));
  return join(phrases, ", and ");
}

// The reasons whose grants and rules an approval gives.
std::vector<ApprovalReason> approved_reasons(const Question& question, bool is_read_only) {
  std::vector<ApprovalReason> approval_reasons = question.approval_reasons;
  if (is_read_only)
    std::ranges::transform(approval_reasons, approval_reasons.begin(), for_reading_only);
  return approval_reasons;
}

std::vector<policy::SavedRule> rules_to_save(const Question& question, bool is_read_only) {
  return distinct(approved_reasons(question, is_read_only), &ApprovalReason::saved_as);
}

JsonObject identify(const OpenQuestion& question) {
  JsonObject fields;
  fields.text("id", question.id).text("kind", question.kind);
  return fields.text("summary", question.summary.substr(0, kMaxRecordedSize))
      .texts("secrets", question.credentials);
}

}  // namespace

void Approvals::add_asker(std::function<void()> on_change) {
  add_observer(std::move(on_change));
  note_asker(true);
}

size_t Approvals::count_granted() const {
  std::set<std::string> ids;
  for (const auto& [grant, id] : granted_) ids.insert(id);
  return ids.size();
}

// Where a host has been approved for reading only, that is all that a read still needs of it, and
// so all that a later answer may grant or save on its behalf.
std::vector<ApprovalReason> Approvals::reasons_in_force(const Question& question) const {
  std::vector<ApprovalReason> approval_reasons = question.approval_reasons;
  if (!is_read(question.subject)) return approval_reasons;
  for (ApprovalReason& approval_reason : approval_reasons) {
    ApprovalReason narrowed = for_reading_only(approval_reason);
    if (narrowed.grant && granted_.contains(*narrowed.grant)) approval_reason = std::move(narrowed);
  }
  return approval_reasons;
}

// The id of an approval for this run that covers it. Empty unless every reason is covered.
std::string Approvals::granting_approval(const Question& question) const {
  std::string id;
  for (const ApprovalReason& approval_reason : reasons_in_force(question)) {
    if (!approval_reason.grant) return {};
    const auto found = granted_.find(*approval_reason.grant);
    if (found == granted_.end()) return {};
    id = found->second;
  }
  return id;
}

bool Approvals::would_wait(const Question& question) const {
  return askers_ > 0 && granting_approval(question).empty();
}

Approvals::Ticket Approvals::ask(Question question, Callback callback) {
  const Ticket ticket = ++last_ticket_;
  if (!place({ticket, std::move(question), std::move(callback)}, true)) return 0;
  announce();
  return ticket;
}

// Queues the waiter. Returns false if it has been approved or denied at once instead.
bool Approvals::place(Waiter waiter, bool is_new) {
  std::vector<ApprovalReason>& approval_reasons = waiter.question.approval_reasons;
  approval_reasons = reasons_in_force(waiter.question);
  if (const std::string id = granting_approval(waiter.question); !id.empty()) {
    waiter.callback({true, "approved for this run by " + id, id});
    return false;
  }
  // Reasons that are already granted for this run stay in the list, since "always" has to save them
  // too.
  const auto unsettled =
      std::ranges::stable_partition(approval_reasons, [&](const ApprovalReason& approval_reason) {
        return approval_reason.grant && granted_.contains(*approval_reason.grant);
      });
  QuestionKey key = key_of(waiter.question, unsettled);
  const auto same = std::ranges::find(entries_, key, &Entry::key);
  size_t waiting = 0;
  for (const Entry& entry : entries_) waiting += entry.waiters.size();
  const size_t rivals = same == entries_.end() && is_new ? entries_.size() : 0;
  const auto objection = flood_.objection(key, {waiting, rivals}, steady_clock_ms());
  if (askers_ == 0 || objection) {
    const std::string reason(objection ? FloodGuard::describe(*objection) : "");
    // The gate records each refusal, so one record here does for all of its repeats.
    if (recorded_unasked_.size() < kMaxRecordedUnasked && recorded_unasked_.insert(key).second)
      record(describe(waiter.question),
             {.by = askers_ == 0 ? "nobody" : "flood", .reason = reason});
    waiter.callback({.reason = reason});
    return false;
  }
  if (same == entries_.end()) {
    open(std::move(key), std::move(waiter));
  } else {
    same->waiters.push_back(std::move(waiter));
  }
  return true;
}

OpenQuestion Approvals::describe(const Question& question) const {
  const std::vector<ApprovalReason>& approval_reasons = question.approval_reasons;
  const auto& redact = parts_.redact;
  OpenQuestion shown{.id = to_hex(random_bytes(4)),
                     .sandbox = parts_.sandbox,
                     .kind = std::string(approval_reasons.empty()
                                             ? ""
                                             : policy::kind_name(approval_reasons.back().kind)),
                     .summary = redact(question.summary),
                     .credentials = question.credentials,
                     .preview = redact(question.preview),
                     .preview_title = question.preview_title,
                     .request = redact(question.request.str()),
                     .widest = std::min(widest_scope(approval_reasons), parts_.policy.max_scope)};
  for (const std::string& reason : distinct_reasons(approval_reasons))
    shown.reasons.push_back(redact(reason));
  if (shown.widest == policy::Scope::kOnce) return shown;
  const bool may_read = takes_read_only(question);
  shown.grant = redact(describe_run_grants(approval_reasons));
  if (may_read)
    shown.read_only_grant = redact(describe_run_grants(approved_reasons(question, true)));
  if (shown.widest != policy::Scope::kAlways) return shown;
  const policy::SavedGrants& saved = parts_.saved_grants;
  shown.saved_for = saved.describe_scope();
  shown.saves = redact(saved.table_for(rules_to_save(question, false)));
  if (may_read) shown.read_only_saves = redact(saved.table_for(rules_to_save(question, true)));
  return shown;
}

void Approvals::open(QuestionKey key, Waiter waiter) {
  const uint64_t timeout_ms = parts_.policy.approval_timeout_ms.value_or(kDefaultTimeoutMs);
  Entry& entry = entries_.emplace_back(Entry{describe(waiter.question), std::move(key), {}});
  entry.shown.expires_ns = wall_clock_ns() + (static_cast<int64_t>(timeout_ms) * 1'000'000);
  entry.waiters.push_back(std::move(waiter));
  parts_.record("approval.asked", identify(entry.shown));
  parts_.loop.after(static_cast<int64_t>(timeout_ms), [this, id = entry.shown.id, timeout_ms] {
    const auto place = find(id);
    if (place == entries_.end()) return;
    settle(place, {.by = "timeout"}, "nobody answered within " + format_milliseconds(timeout_ms));
  });
}

void Approvals::withdraw(Ticket ticket) {
  for (auto place = entries_.begin(); place != entries_.end(); ++place) {
    std::list<Waiter>& waiters = place->waiters;
    const bool is_shown = waiters.front().ticket == ticket;
    if (waiters.remove_if([&](const Waiter& waiter) { return waiter.ticket == ticket; }) == 0)
      continue;
    if (is_shown) {
      record(place->shown, {.by = "withdrawn"});
      flood_.note_unapproved(steady_clock_ms());
      std::list<Waiter> others = std::move(waiters);
      entries_.erase(place);
      ask_again(std::move(others));
    }
    announce();
    return;
  }
}

std::vector<OpenQuestion> Approvals::open_questions() const {
  std::vector<OpenQuestion> questions;
  for (const Entry& entry : entries_) {
    questions.push_back(entry.shown);
    questions.back().waiting = entry.waiters.size();
  }
  return questions;
}

Result<> Approvals::check_answer(const Entry& entry, const Answer& answer) const {
  const policy::Policy* ceiling = parts_.policy.ceiling.get();
  if (answer.approves() && ceiling != nullptr && !ceiling->approval_command.empty() &&
      answer.by != kByCommand) {
    return fail(
        concat("only the command in the administrator's ", ceiling->ceiling_file, " can approve"),
        "wait for its answer");
  }
  if (answer.approves() && answer.is_read_only &&
      !takes_read_only(entry.waiters.front().question)) {
    return fail("only a GET or a HEAD to an unlisted host can be approved for reading only",
                "approve it without that, or deny it");
  }
  // An update may have lowered the policy's limit since the question was asked.
  if (answer.scope <= std::min(entry.shown.widest, parts_.policy.max_scope)) return {};
  return fail(answer.scope > parts_.policy.max_scope
                  ? parts_.policy.max_scope_origin + " does not allow an approval with that scope"
                  : "no rule could allow just this action from now on",
              entry.shown.widest == policy::Scope::kOnce ? "approve it once"
                                                         : "approve it once, or for this run");
}

Result<> Approvals::answer(const std::string& id, const Answer& answer) {
  const auto place = find(id);
  if (place == entries_.end()) {
    return fail(ErrorKind::kNotFound, concat("the question ", id, " is no longer open"),
                "see what waits with: redoubt approvals");
  }
  TRY(check_answer(*place, answer));
  if (answer.scope == policy::Scope::kAlways) {
    const auto rules = rules_to_save(place->waiters.front().question, answer.is_read_only);
    TRY(or_fix(parts_.saved_grants.add(rules), "approve it for this run instead"));
  }
  const std::string words = answer.reason.substr(0, kMaxReasonSize);
  if (!answer.approves()) flood_.note_denied(place->key, steady_clock_ms());
  settle(place, {answer.scope, answer.by, words, answer.is_read_only},
         answer.approves() ? "approved by " + id
                           : concat("the user denied it", words.empty() ? "" : ": ", words));
  return {};
}

void Approvals::deny_all(const std::string& by) {
  flood_.mute(steady_clock_ms());
  while (!entries_.empty()) settle(entries_.begin(), {.by = by}, "the user denied it");
}

bool Approvals::record(const OpenQuestion& question, const Answer& answer) const {
  JsonObject fields = identify(question);
  fields.text("verdict", answer.approves() ? "allow" : "deny").text("by", answer.by);
  if (answer.approves()) fields.text("scope", policy::scope_name(answer.scope));
  if (answer.scope > policy::Scope::kOnce) {
    const std::string& grant = answer.is_read_only ? question.read_only_grant : question.grant;
    fields.text("grant", grant.substr(0, kMaxRecordedSize));
    if (answer.is_read_only) fields.flag("read_only", true);
  }
  if (answer.scope == policy::Scope::kAlways) fields.text("saved_for", question.saved_for);
  if (!answer.reason.empty()) fields.text("reason", answer.reason);
  return parts_.record("approval", fields);
}

void Approvals::settle(Entries::iterator place, const Answer& answer, const std::string& reason) {
  Entry entry = std::move(*place);
  entries_.erase(place);
  const bool is_approved = record(entry.shown, answer) && answer.approves();
  const ApprovalResult result{
      is_approved, is_approved == answer.approves() ? reason : "the journal cannot be written",
      entry.shown.id};
  if (!is_approved) {
    flood_.note_unapproved(steady_clock_ms());
    for (const Waiter& waiter : entry.waiters) waiter.callback(result);
    announce();
    return;
  }
  const Waiter first = std::move(entry.waiters.front());
  entry.waiters.pop_front();
  if (answer.scope > policy::Scope::kOnce) {
    for (const policy::RunGrant& grant :
         distinct(approved_reasons(first.question, answer.is_read_only), &ApprovalReason::grant))
      granted_[grant] = entry.shown.id;
  }
  for (auto other = entries_.begin(); other != entries_.end();) {
    if (granting_approval(other->waiters.front().question).empty()) {
      ++other;
      continue;
    }
    record(other->shown, {policy::Scope::kOnce, "approval " + entry.shown.id, ""});
    entry.waiters.splice(entry.waiters.end(), other->waiters);
    other = entries_.erase(other);
  }
  first.callback(result);
  ask_again(std::move(entry.waiters));
  announce();
}

void Approvals::ask_again(std::list<Waiter> waiters) {
  for (Waiter& waiter : waiters) place(std::move(waiter), false);
}

Approvals::Entries::iterator Approvals::find(const std::string& id) {
  return std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.shown.id == id; });
}

// Deferred to the event loop, so that an asker may answer from within its own handler.
void Approvals::announce() const {
  for (const auto& on_change : observers_) parts_.loop.after(0, on_change);
}

}  // namespace redoubt::approvals
