#include "policy/catalogue/call_index.h"

#include <algorithm>

#include "base/glob.h"

namespace redoubt::policy::catalogue {
namespace {

std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find_first_of(separators, begin), text.size());
    pieces.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return pieces;
}

}  // namespace

Patterns::Patterns(std::string_view column) {
  for (const std::string_view glob : pieces_of(column, " "))
    patterns_.push_back(
        {glob, std::ranges::max(pieces_of(glob, "*/"), {}, &std::string_view::size)});
}

bool Patterns::match(std::string_view text) const {
  return std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
    return has_text(text, pattern.literal) && glob_matches(pattern.glob, text);
  });
}

CallIndex::CallIndex(std::span<const KnownCall> calls) {
  for (const KnownCall& call : calls) {
    for (const std::string_view name : pieces_of(call.methods, " ")) {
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
  for (const Row& row : rows_for(method)) {
    const auto fits = [&](const std::string& path) { return row.paths.match(path); };
    if (row.hosts.match(host) && std::ranges::any_of(paths, fits)) return row.call;
  }
  return nullptr;
}

bool CallIndex::fits_all(std::string_view host, std::string_view method,
                         const Strings& paths) const {
  return std::ranges::any_of(rows_for(method), [&](const Row& row) {
    const auto fits = [&](const std::string& path) { return row.paths.match(path); };
    return row.hosts.match(host) && std::ranges::all_of(paths, fits);
  });
}

}  // namespace redoubt::policy::catalogue
