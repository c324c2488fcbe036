#include "supervisor/egress/gateway_process.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "base/report.h"
#include "ipc/gateway_roles.h"
#include "net/tls/server_verifier.h"
#include "policy/packed_policy.h"
#include "store/stored_authority.h"
#include "store/token_file.h"

namespace redoubt::supervisor {
namespace {

using namespace gateway_protocol;

constexpr int kGatewayTimeoutMs = 5000;

DnsSettings dns_settings(const policy::Policy& policy) {
  DnsSettings settings{.pool = policy.address_pool.value_or(net::AddressPool()),
                       .is_port_routed = policy.routes.contains({"localhost", net::kDnsPort})};
  for (const auto& [from, to] : policy.routes) settings.routed_names.push_back(from.host);
  return settings;
}

// The names are checked because they are shown to a person, and stored while a request waits.
Result<> check_secret_names(const secrets::Vault& vault, const std::string& host,
                            const Strings& names) {
  const net::HostName parsed = TRY(net::HostName::parse(host));
  const auto known = std::ranges::count_if(vault.secrets(), [&](const secrets::Secret& secret) {
    return secret.grant.is_for(parsed) && contains(names, secret.grant.variable);
  });
  if (known != std::ssize(names)) return fail("it names a secret that its host does not have");
  return {};
}

}  // namespace

GatewayProcess::GatewayProcess(const Parts& parts)
    : parts_(parts),
      log_([this](std::string_view type, JsonObject fields, bool has_happened) {
        parts_.recorder.queue(type, std::move(fields), has_happened);
      }),
      strays_(parts.loop, parts.backend.take_stray_watchers(),
              [this](const FlowJudged& denial) { record_denial(denial); }) {
  for (const int socket : sockets()) {
    parts_.loop.watch(socket, [this] {
      if (const auto started = start(); !started) give_up(started.error());
    });
  }
}

std::vector<int> GatewayProcess::sockets() const {
  const backend::NetworkSockets& network = parts_.backend.network();
  std::vector<int> found;
  if (network.dns) found.push_back(network.dns.get());
  for (const Fd& listener : network.listeners) found.push_back(listener.get());
  return found;
}

Result<> GatewayProcess::start() {
  const std::vector<int> passed = sockets();
  for (const int socket : passed) parts_.loop.forget(socket);
  spool_ = TRY(journal::Spool::create(parts_.state, parts_.journal_id));
  const Fd spool_end = spool_->take_writing_end();
  FdPair ends = TRY(make_socket_pair());
  // A gateway that stops reading must not stop the journal or the limits.
  const timeval timeout{.tv_sec = kGatewayTimeoutMs / 1000};
  TRY(check(setsockopt(ends.first.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout),
            "cannot set up the gateway's channel"));
  Program program{.path = "/proc/self/exe",
                  .arguments = {"redoubt", gateway_protocol::kGatewayRole}};
  // glibc's malloc keeps 7 free blocks of each size at hand, and a batch of requests frees more.
  program.environment["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=256";
  program.descriptors.insert(program.descriptors.end(), {ends.second.get(), spool_end.get()});
  program.descriptors.insert(program.descriptors.end(), passed.begin(), passed.end());
  Fd tokens;
  if (parts_.policy.limits.tokens) {
    tokens = TRY(store::open_token_file(parts_.sandbox));
    program.descriptors.push_back(tokens.get());
  }
  process_ = TRY(own(syscall(SYS_pidfd_open, TRY(spawn(program)), 0), "cannot follow the gateway"));
  channel_ = ipc::Channel(std::move(ends.first));
  ends.second.close();
  TRY(parts_.backend.open_network());
  parts_.backend.close_network();
  TRY(configure(passed.size() - 1));

  const auto reply = [this](const auto& message) { ignore_failure(send(ipc::encode(message))); };
  const auto pass = [=, this](const SocketPassed& message, const Fd& socket) {
    const Result<> sent =
        send(ipc::encode(message), socket ? std::vector{socket.get()} : std::vector<int>());
    if (!sent) reply(SocketPassed{message.id, sent.error().message});
  };
  broker_ = std::make_unique<AccessBroker>(
      AccessBroker::Parts{parts_.loop, parts_.policy, parts_.settings.proxies, parts_.vault, reply,
                          pass},
      TRY(Background::create(parts_.loop)));
  questions_ = std::make_unique<FlowApprovals>(FlowApprovals::Parts{
      parts_.policy, version_, parts_.approvals, reply,
      [this](const policy::Flow& flow) { broker_->note_approved(flow.destination()); },
      [this](const FlowJudged& denial) { record_denial(denial); }});
  // So that a tool call is in the journal before the exec that follows from it.
  parts_.recorder.before_each_record([this] { read_spool(); });
  parts_.loop.watch(channel_.fd(), [this] {
    if (const auto received = receive(); !received) give_up(received.error());
  });
  return {};
}

Result<> GatewayProcess::configure(size_t listeners) {
  Configure settings{.listeners = static_cast<int>(listeners),
                     .authority = TRY(store::load_authority(parts_.state)),
                     .extra_roots = parts_.settings.extra_roots,
                     .dns = dns_settings(parts_.policy),
                     .policy = policy::pack_network_policy(parts_.policy),
                     .journal_limit = parts_.recorder.limit()};
  for (const secrets::Secret& secret : parts_.vault.secrets()) {
    const policy::SecretGrant& grant = secret.grant;
    BrokeredSecret& known = settings.secrets.emplace_back();
    known.placeholder = {grant.variable, secret.placeholder, grant.header, grant.query};
    for (const policy::HostPattern& host : grant.hosts) known.hosts.push_back(host.str());
  }
  return channel_.send(settings);
}

Result<> GatewayProcess::receive() {
  // await_new_policy may already have read what made the descriptor ready.
  if (!wait_for(channel_.fd(), POLLIN, 0)) return {};
  const auto frames = channel_.receive_ready();
  read_spool();
  TRY(Result<>(health_));
  for (const ipc::Frame& frame : TRY(frames)) TRY(handle(frame));
  return {};
}

Result<> GatewayProcess::handle(const ipc::Frame& frame) {
  // Once the journal has failed or is full, the sandbox is being killed, and gets nothing more.
  if (parts_.recorder.failure() && frame.type != PolicyReplaced::kType) return {};
  switch (frame.type) {
    case Spooled::kType:
      return send(ipc::encode(Spooled{spool_ ? spool_->bytes_read() : 0}));
    case AskAccess::kType: {
      const AskAccess question = TRY(ipc::decode<AskAccess>(frame));
      TRY(check_secret_names(parts_.vault, question.host, question.secrets));
      return broker_->grant(question);
    }
    case AskRead::kType:
      return answer_read(TRY(ipc::decode<AskRead>(frame)));
    case AskSocket::kType:
      return broker_->connect(TRY(ipc::decode<AskSocket>(frame)));
    case AskApproval::kType: {
      const AskApproval question = TRY(ipc::decode<AskApproval>(frame));
      TRY(check_secret_names(parts_.vault, question.flow.host, question.flow.secrets));
      return questions_->ask(question);
    }
    case ClientGone::kType:
      questions_->withdraw(TRY(ipc::decode<ClientGone>(frame)).id);
      return {};
    case PolicyReplaced::kType:
      flows_ended_ = TRY(ipc::decode<PolicyReplaced>(frame)).flows_ended;
      return {};
    default:
      return Failure(TRY(ipc::decode<ipc::Failed>(frame)).error());
  }
}

Result<> GatewayProcess::answer_read(const AskRead& question) {
  const ReadAnswer answer{question.id, TRY(reads_.charge(question))};
  if (answer.outcome == ReadAnswer::Outcome::kCharged)
    broker_->note_read({question.flow.host, question.flow.port});
  return send(ipc::encode(answer));
}

Result<> GatewayProcess::send(std::string_view frame, const std::vector<int>& descriptors) {
  if (!health_ || !process_) return {};
  const int64_t began_ms = steady_clock_ms();
  Result<> sent = channel_.send_bytes(frame, descriptors);
  // ETOOMANYREFS: the user has too many descriptors in flight, which any sandbox can cause. Nothing
  // was sent.
  if (!sent && sent.error().errno_value == ETOOMANYREFS) return sent;
  // A gateway that reads slowly may block the supervisor for a tenth of the time at most.
  constexpr int64_t kShare = 10;
  const int64_t now_ms = steady_clock_ms();
  blocking_paid_until_ms_ =
      std::max(blocking_paid_until_ms_, began_ms) + (kShare * (now_ms - began_ms));
  if (sent && blocking_paid_until_ms_ - now_ms > kShare * kGatewayTimeoutMs)
    sent = fail("it does not read its channel");
  health_ = sent;
  if (!health_) shutdown(channel_.fd(), SHUT_RDWR);
  return {};
}

void GatewayProcess::read_spool() {
  if (!spool_) return;
  bool is_in_journal = true;
  const Result<> read = spool_->read([&](const std::vector<ipc::Frame>& frames) {
    const Result<> understood = log_.note_all(frames);
    is_in_journal = parts_.recorder.flush();
    return is_in_journal ? understood : fail("the journal cannot be written");
  });
  parts_.vault.note_rejected(log_.take_rejected_secrets());
  if (read) return;
  // Unless the spool is malformed, its unread part stays on disk, to be recovered.
  if (is_in_journal && read.error().errno_value == 0) ignore_failure(spool_->remove(parts_.state));
  spool_.reset();
  if (health_) health_ = read;
  shutdown(channel_.fd(), SHUT_RDWR);
}

void GatewayProcess::record_denial(const FlowJudged& denial) {
  read_spool();
  log_.note(denial);
  ignore_failure(parts_.recorder.flush());
}

size_t GatewayProcess::follow_policy(bool narrows) {
  if (!broker_) return 0;
  ++version_.changes;
  if (narrows) {
    ++version_.narrowings;
    broker_->follow_narrowing();
  }
  ignore_failure(
      send(ipc::encode(ReplacePolicy{policy::pack_network_policy(parts_.policy), version_})));
  questions_->follow_policy();
  if (const auto replaced = await_new_policy(); !replaced) give_up(replaced.error());
  return flows_ended_.value_or(0);
}

Result<> GatewayProcess::await_new_policy() {
  const int64_t deadline = steady_clock_ms() + kGatewayTimeoutMs;
  for (flows_ended_.reset(); !flows_ended_;) {
    const int64_t left = deadline - steady_clock_ms();
    if (left <= 0 || !wait_for(channel_.fd(), POLLIN, static_cast<int>(left)))
      return fail("it did not close the revoked connections");
    TRY(receive());
  }
  return {};
}

void GatewayProcess::give_up(const Error& error) {
  const std::string reason = error.is_hang_up() ? "it has ended" : error.message.substr(0, 1000);
  stop();
  if (parts_.recorder.failure()) return;
  say({.message =
           "the sandbox has no network now, as its gateway failed: " + parts_.vault.redact(reason),
       .fix = error.fix.empty() ? "end this run and start another" : error.fix});
  ignore_failure(parts_.recorder.record("gateway.failure", JsonObject().text("reason", reason)));
}

void GatewayProcess::stop() {
  for (const int socket : sockets()) parts_.loop.forget(socket);
  parts_.backend.close_network();
  parts_.loop.forget(channel_.fd());
  if (process_) {
    syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
    // Until it has died, it may add to the spool.
    wait_for(process_.get(), POLLIN, kGatewayTimeoutMs);
    process_.close();
  }
  questions_.reset();
  broker_.reset();
  read_spool();
  if (spool_) ignore_failure(spool_->remove(parts_.state));
  spool_.reset();
  parts_.recorder.before_each_record(nullptr);
  channel_ = ipc::Channel();
}

journal::Traffic GatewayProcess::finish() {
  if (process_) {
    // At the end of its input the gateway spools how its last flows ended, and exits. Pending
    // questions go unanswered.
    shutdown(channel_.fd(), SHUT_WR);
    const int64_t deadline = steady_clock_ms() + kGatewayTimeoutMs;
    while (steady_clock_ms() < deadline && wait_for(channel_.fd(), POLLIN, kGatewayTimeoutMs)) {
      if (!channel_.receive_ready()) break;
    }
  }
  stop();
  strays_.drain();
  journal::Traffic traffic = log_.traffic();
  traffic.reading = reads_.summary();
  // A remedy quotes the request's path.
  for (journal::Traffic::Refusal& refusal : traffic.refusals) {
    refusal.reason = parts_.vault.redact(refusal.reason);
    refusal.remedy = parts_.vault.redact(refusal.remedy);
  }
  return traffic;
}

}  // namespace redoubt::supervisor
