#include "policy/catalogue/call_index.h"

#include <algorithm>

#include "base/glob.h"

namespace redoubt::policy::catalogue {
namespace {

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(' ', begin), text.size());
    words.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return words;
}

}  // namespace

HashedText::HashedText(std::string_view whole) : text(whole) {
  unsigned previous = 0;
  for (const char byte : whole) {
    // A slash next to "**" may match nothing.
    const unsigned current = byte == '*' || byte == '/' ? 0 : static_cast<unsigned char>(byte);
    if (previous != 0 && current != 0) {
      const unsigned bit = ((previous * 37) + current) % 128;
      (bit < 64 ? low : high) |= uint64_t{1} << (bit % 64);
    }
    previous = current;
  }
}

Patterns::Patterns(std::string_view column) : is_any_(column == kAny) {
  for (const std::string_view glob : words_of(column)) globs_.emplace_back(glob);
}

bool Patterns::match(const HashedText& subject) const {
  if (is_any_) return true;
  for (const HashedText& glob : globs_) {
    if ((glob.low & ~subject.low) != 0 || (glob.high & ~subject.high) != 0) continue;
    if (glob_matches(glob.text, subject.text)) return true;
  }
  return false;
}

CallIndex::CallIndex(std::span<const KnownCall> calls) {
  for (const KnownCall& call : calls) {
    for (const std::string_view name : words_of(call.methods)) {
      if (name != "*" && std::ranges::count(methods_, name, &Method::name) == 0)
        methods_.push_back({.name = name});
    }
  }
  methods_.push_back({.name = "*"});
  for (const KnownCall& call : calls) {
    const Patterns methods(call.methods);
    const Row row{Patterns(call.hosts), Patterns(call.paths), &call};
    for (Method& method : methods_) {
      if (methods.match(method.name)) method.rows.push_back(row);
    }
  }
}

const std::vector<CallIndex::Row>& CallIndex::rows_for(std::string_view method) const {
  return std::ranges::find(methods_.begin(), methods_.end() - 1, method, &Method::name)->rows;
}

const KnownCall* CallIndex::find(std::string_view host, std::string_view method,
                                 const Strings& paths) const {
  const HashedText hashed_host(host);
  const std::vector<HashedText> hashed(paths.begin(), paths.end());
  for (const Row& row : rows_for(method)) {
    const auto fits = [&](const HashedText& path) { return row.paths.match(path); };
    if (row.hosts.match(hashed_host) && std::ranges::any_of(hashed, fits)) return row.call;
  }
  return nullptr;
}

bool CallIndex::fits_all(std::string_view host, std::string_view method,
                         const Strings& paths) const {
  const HashedText hashed_host(host);
  const std::vector<HashedText> hashed(paths.begin(), paths.end());
  for (const Row& row : rows_for(method)) {
    const auto fits = [&](const HashedText& path) { return row.paths.match(path); };
    if (row.hosts.match(hashed_host) && std::ranges::all_of(hashed, fits)) return true;
  }
  return false;
}

}  // namespace redoubt::policy::catalogue
