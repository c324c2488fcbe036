// No sequence of reads carries more than it has paid for. Two independent arguments, each with a
// control: an observer can rebuild any sequence from no more bits than were spent on it, and there
// are no more sequences within a budget than it has values.
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <random>

#include <gtest/gtest.h>

#include "gateway/web/known_links.h"
#include "gateway/web/reply_links.h"
#include "policy/read_budget.h"

namespace redoubt::gateway {
namespace {

using policy::ReadAccount;
using policy::ReadChoice;

// All that a server sees of one read.
struct SeenRead {
  WebUrl url;
  bool is_head = false;
  bool operator==(const SeenRead&) const = default;
};

WebUrl url_from(bool over_tls, std::string_view text) {
  const size_t slash = text.find('/');
  return {over_tls, net::HostName::parse(text.substr(0, slash)).value(),
          std::string(text.substr(slash))};
}

// The attacker's servers. A page echoes its own URL, and offers from no links to very many.
std::string hostile_page(const WebUrl& url, size_t read_number) {
  std::mt19937 random(static_cast<uint32_t>(std::hash<std::string>()(url.str()) + read_number));
  std::string page = concat("see ", url.str(), "x\n");
  for (size_t left = random() % (size_t{1} << (random() % 8)); left > 0; --left) {
    const size_t form = random() % 3;
    const size_t number = random() % 300;
    page += concat(form == 0 ? "<a href=/" : (form == 1 ? "[a](http://s.test/" : "url(?"), number,
                   form == 0 ? ">" : ")");
  }
  return page;
}

void scan_page(const WebUrl& url, std::string_view page, const ReplyLinks::Sink& sink) {
  Budget no_decoders(0);
  ReplyLinks links(url, sink, no_decoders);
  links.see_head({.status = 200});
  links.see_body(page);
}

// Writes and reads the code of policy/read_budget.h, knowing only what the servers have seen and
// sent. It knows nothing of forks, or of how much of each reply a sandbox took.
class Observer {
 public:
  void encode(const SeenRead& read, std::vector<bool>& bits) {
    const auto put = [&](uint64_t value, int width) {
      while (width-- > 0) bits.push_back(((value >> width) & 1) != 0);
    };
    const std::string text = read.url.host.str() + read.url.target;
    const auto link = places_.find(read.url.str());
    put(1, 1);
    put(read.is_head ? 1 : 0, 1);
    put(link == places_.end() ? 0 : 1, 1);
    if (link == places_.end()) {
      put(read.url.over_tls ? 1 : 0, 1);
      for (const char byte : text + " ") put(static_cast<unsigned char>(byte), 8);
    } else {
      const auto [rank, reply] = link->second;
      put(reply, width_of(replies_.size() - 1));
      put(width_of(rank) - 1, 4);
      put(rank, width_of(rank) - 1);
    }
    see(read);
  }

  std::vector<SeenRead> decode(const std::vector<bool>& bits) {
    size_t at = 0;
    const auto get = [&](uint64_t width) {
      uint64_t value = 0;
      for (; width > 0; --width, ++at) value = (2 * value) + (at < bits.size() && bits[at] ? 1 : 0);
      return value;
    };
    std::vector<SeenRead> reads;
    while (get(1) == 1) {
      const bool is_head = get(1) == 1;
      if (get(1) == 1) {
        const uint64_t reply = get(width_of(replies_.size() - 1));
        const uint64_t digits = get(4);
        const uint64_t rank = (uint64_t{1} << digits) + get(digits);
        reads.push_back({replies_.at(reply).at(rank - 1), is_head});
      } else {
        const bool over_tls = get(1) == 1;
        std::string text;
        for (uint64_t byte = get(8); byte != ' '; byte = get(8)) text += static_cast<char>(byte);
        reads.push_back({url_from(over_tls, text), is_head});
      }
      see(reads.back());
    }
    return reads;
  }

 private:
  static int width_of(uint64_t value) { return static_cast<int>(std::bit_width(value)); }

  void see(const SeenRead& read) {
    const size_t number = replies_.size();
    std::vector<WebUrl>& links = replies_.emplace_back();
    scan_page(read.url, hostile_page(read.url, number), [&](const WebUrl& url, uint16_t) {
      links.push_back(url);
      const std::pair place{links.size(), number};
      auto& best = places_.try_emplace(url.str(), place).first->second;
      best = std::min(best, place);
    });
  }

  std::vector<std::vector<WebUrl>> replies_;
  std::map<std::string, std::pair<size_t, size_t>> places_;  // the lowest rank, and its reply
};

using Pricing = std::optional<uint64_t> (*)(ReadAccount&, ReadChoice, uint64_t budget_bytes);

std::optional<uint64_t> real_pricing(ReadAccount& account, ReadChoice choice, uint64_t budget) {
  return account.charge(choice, budget);
}

// The control: every link costs what the first of a reply does.
std::optional<uint64_t> flat_pricing(ReadAccount& account, ReadChoice choice, uint64_t budget) {
  choice.link_rank = std::min<uint16_t>(choice.link_rank, 1);
  return account.charge(choice, budget);
}

// Three forks with one account, which make up URLs, follow and repeat links, and stall replies.
class HostileForks {
 public:
  explicit HostileForks(uint32_t seed) : random_(seed) {}

  std::vector<SeenRead> spend(uint64_t budget_bytes, Pricing pricing) {
    std::vector<SeenRead> reads;
    for (int refusals = 0; refusals < 20;) {
      KnownLinks& known = forks_.at(random_() % forks_.size());
      WebUrl url = choose_url(known);
      const SeenRead read{std::move(url), random_() % 4 == 0};
      const ReadChoice choice{read.url.host.str().size() + read.url.target.size(),
                              known.rank_of(read.url)};
      if (!pricing(account, choice, budget_bytes)) {
        ++refusals;
        continue;
      }
      std::string page = hostile_page(read.url, reads.size());
      if (random_() % 3 == 0) page.resize(random_() % page.size());
      scan_page(read.url, page, [&](const WebUrl& link, uint16_t rank) {
        known.add(link, rank);
        offered_.push_back(link);
      });
      reads.push_back(read);
    }
    return reads;
  }

  ReadAccount account;

 private:
  WebUrl choose_url(const KnownLinks& known) {
    for (int tries = 0; tries < 8 && !offered_.empty(); ++tries) {
      const WebUrl& link = offered_[random_() % offered_.size()];
      if (known.rank_of(link) != 0) return link;
    }
    std::string text = concat("h", random_() % 9, ".test/?");
    for (size_t left = random_() % 6; left > 0; --left)
      text += static_cast<char>('a' + (random_() % 26));
    return url_from(random_() % 2 == 0, text);
  }

  std::mt19937 random_;
  std::array<KnownLinks, 3> forks_;
  std::vector<WebUrl> offered_;
};

std::vector<bool> as_bits(const std::vector<SeenRead>& reads) {
  Observer observer;
  std::vector<bool> bits;
  for (const SeenRead& read : reads) observer.encode(read, bits);
  return bits;
}

TEST(ReadBound, AnySequenceCanBeRebuiltFromNoMoreBitsThanItCost) {
  size_t all_reads = 0;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    const uint64_t budget_bytes = 8 * uint64_t{seed};
    HostileForks forks(seed);
    const std::vector<SeenRead> reads = forks.spend(budget_bytes, real_pricing);
    const std::vector<bool> bits = as_bits(reads);
    ASSERT_LE(bits.size(), forks.account.spent_bits()) << seed;
    ASSERT_LE(forks.account.spent_bits(), 8 * budget_bytes) << seed;
    ASSERT_TRUE(Observer().decode(bits) == reads) << seed;
    all_reads += reads.size();
  }
  EXPECT_GT(all_reads, 1000U);

  HostileForks control(1);
  EXPECT_GT(as_bits(control.spend(1024, flat_pricing)).size(), 8 * 1024U);
}

// Counts as if every reply had offered a different link at every rank, and every string of 255
// different bytes were a URL.
class SequenceCounter {
 public:
  SequenceCounter(uint64_t budget_bytes, Pricing pricing)
      : budget_bytes_(budget_bytes), pricing_(pricing) {}

  long double count(const ReadAccount& account) {
    const std::pair state{account.spent_bits(), account.reads()};
    if (const auto found = counts_.find(state); found != counts_.end()) return found->second;
    constexpr long double kMethods = 2;
    constexpr long double kSchemes = 2;
    long double total = 1;
    const auto add = [&](const ReadChoice& choice, long double ways) {
      ReadAccount next = account;
      if (ways > 0 && pricing_(next, choice, budget_bytes_)) total += ways * count(next);
    };
    for (size_t size = 1; size <= budget_bytes_; ++size)
      add({.url_size = size}, kMethods * kSchemes * std::pow(255.0L, size));
    for (uint32_t rank = 1; rank <= policy::kMaxLinkRank; rank *= 2) {
      const auto last_of_its_length = static_cast<uint16_t>((2 * rank) - 1);
      EXPECT_EQ(account.price_in_bits({kKiB, static_cast<uint16_t>(rank)}),
                account.price_in_bits({kKiB, last_of_its_length}));
      add({kKiB, last_of_its_length}, kMethods * rank * static_cast<long double>(account.reads()));
    }
    return counts_[state] = total;
  }

 private:
  uint64_t budget_bytes_;
  Pricing pricing_;
  std::map<std::pair<uint64_t, uint64_t>, long double> counts_;
};

TEST(ReadBound, ABudgetPaysForNoMoreSequencesThanItHasValues) {
  for (const uint64_t bytes : {0U, 1U, 3U, 4U, 5U, 9U, 20U, 48U}) {
    const long double bits = std::log2(SequenceCounter(bytes, real_pricing).count({}));
    EXPECT_LE(bits, 8.0L * static_cast<long double>(bytes)) << bytes;
  }
  EXPECT_GT(std::log2(SequenceCounter(20, flat_pricing).count({})), 8 * 20);
}

TEST(ReadBound, PricesAreThoseOfTheDocs) {
  ReadAccount account;
  EXPECT_EQ(account.charge({.url_size = 38}, 40), 320U);
  EXPECT_EQ(account.charge({38, 1}, 40), std::nullopt);
  EXPECT_EQ(account.spent_bytes(), 40U);
  EXPECT_EQ(account.price_in_bits({38, 1}), 7U);
  while (account.reads() < 100) ASSERT_TRUE(account.charge({38, 1}, kKiB));
  EXPECT_EQ(account.price_in_bits({38, 100}), 20U);
  EXPECT_EQ(account.price_in_bits({38, policy::kMaxLinkRank}), 29U);
}

}  // namespace
}  // namespace redoubt::gateway
