#include "frontends/cli/state_findings.h"

#include "backend/microvm/boot/boot_cache.h"
#include "frontends/http/tokens.h"
#include "frontends/mcp/wrap/tool_pins.h"
#include "image/store.h"
#include "journal/outbox.h"
#include "journal/signing_key.h"
#include "journal/verify.h"
#include "policy/trust.h"
#include "rootfs/root_directory.h"
#include "store/retention.h"
#include "store/state.h"

namespace redoubt::cli {
namespace {

using selftest::Finding;

template <typename T>
std::vector<Error> unless_whole_or_absent(const Result<T>& loaded) {
  if (loaded || loaded.error().is_not_found()) return {};
  return {loaded.error()};
}

struct StateFileKind {
  std::string_view name;
  std::vector<Error> (*find_damage)(const Directory& state);
  const char* effect;
  Finding::State state = Finding::State::kLacking;
};

constexpr StateFileKind kStateFileKinds[] = {
    {"journal key",
     [](const Directory& state) {
       return unless_whole_or_absent(journal::SigningKey::load(state));
     },
     "no sandbox can start", Finding::State::kBlocking},
    {"sandbox CA", store::find_damaged_authority, "a running sandbox may have no network"},
    {"CA bundle", rootfs::find_damaged_roots,
     "some programs inside may refuse the gateway's certificates"},
    {"journal heads", journal::find_damaged_heads, "that journal does not verify"},
    {"outbox", [](const Directory& state) { return journal::Outbox(state).find_damage(); },
     "the collector gets that journal's records again"},
    {"retention",
     [](const Directory& state) { return unless_whole_or_absent(store::Retention::load(state)); },
     "old journals pile up"},
    {"trust records", policy::find_damaged_trust,
     "no sandbox starts in the project that it is for"},
    {"API tokens", http::TokenStore::find_damage, "the server refuses that token"},
    {"images", image::ImageStore::find_damage, "sandboxes cannot use the images that it describes"},
    {"MCP pins", mcp::ToolPins::find_damage, "that tool is withheld"},
    {"microVM cache", backend::BootCache::find_damage, "the next microVM starts slowly"},
};

}  // namespace

std::vector<Finding> examine_state_files(const store::Host& host) {
  constexpr size_t kMostOfAKind = 5;
  const auto state = store::State::open(host);
  if (!state) return {{"state files", Finding::State::kUntried, state.error().message}};
  std::vector<Finding> findings;
  for (const StateFileKind& kind : kStateFileKinds) {
    const std::vector<Error> damage = kind.find_damage(state->directory());
    for (size_t i = 0; i < std::min(damage.size(), kMostOfAKind); ++i) {
      findings.push_back(
          {kind.name, kind.state, damage[i].message, kind.effect,
           damage[i].fix.empty() ? "make it a file that you can read" : damage[i].fix});
    }
    if (damage.size() > kMostOfAKind)
      findings.back().detail += concat(" (and ", damage.size() - kMostOfAKind, " more)");
  }
  if (findings.empty()) return {{"state files", Finding::State::kPresent, "none is damaged"}};
  return findings;
}

}  // namespace redoubt::cli
