#include "image/reference.h"

#include <algorithm>

namespace redoubt::image {
namespace {

constexpr size_t kLongestName = 255;
constexpr size_t kLongestTag = 128;
constexpr std::string_view kOfficial = "library/";

bool is_word_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char byte) {
    return is_alphanumeric(byte) || contains(punctuation, byte);
  });
}

bool looks_like_registry(std::string_view part) {
  return part == "localhost" || part.find_first_of(".:") != std::string_view::npos;
}

bool is_registry(std::string_view text) {
  const size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  if (colon != std::string_view::npos &&
      parse_unsigned(text.substr(colon + 1)).value_or(UINT64_MAX) > UINT16_MAX) {
    return false;
  }
  const std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']'))
    return is_word_of(host.substr(1, host.size() - 2), ":");
  return is_word_of(host, ".-") && is_alphanumeric(host[0]);
}

bool is_repository(const std::string& text) {
  const Strings parts = split(text, '/');
  return !parts.empty() && join(parts, "/") == text && lower_case(text) == text &&
         std::ranges::all_of(parts, [](const std::string& part) {
           return is_word_of(part, "._-") && is_alphanumeric(part.front()) &&
                  is_alphanumeric(part.back());
         });
}

bool is_tag(std::string_view text) {
  return is_word_of(text, "._-") && text.size() <= kLongestTag && text[0] != '.' && text[0] != '-';
}

}  // namespace

bool is_digest(std::string_view text) {
  return text.starts_with(kDigestPrefix) && text.size() == kDigestPrefix.size() + 64 &&
         text.find_first_not_of("0123456789abcdef", kDigestPrefix.size()) == std::string_view::npos;
}

Result<ImageReference> ImageReference::parse(std::string_view text) {
  const auto refuse = [&](std::string_view why) {
    return fail_input(concat("'", text, "' cannot be an image's name: ", why),
                      "write [REGISTRY/]NAME[:TAG][@sha256:DIGEST], as in debian:12");
  };
  if (has_text(text, "://")) return refuse("it is a URL");
  const Halves pinned = cut(text, '@');
  if (pinned.found && !is_digest(pinned.after)) return refuse("its digest is not a SHA-256");
  ImageReference reference{.registry = std::string(kDefaultRegistry),
                           .digest = std::string(pinned.after)};
  std::string_view rest = pinned.before;
  if (const Halves first = cut(rest, '/'); first.found && looks_like_registry(first.before)) {
    if (!is_registry(first.before)) return refuse("its registry is not HOST[:PORT]");
    reference.registry = lower_case(first.before);
    rest = first.after;
  }
  const Halves tagged = cut(rest, ':');
  if (tagged.found && !is_tag(tagged.after))
    return refuse("a tag has up to 128 letters, digits, '.', '_' and '-'");
  reference.tag = tagged.found || pinned.found ? tagged.after : "latest";
  reference.repository = tagged.before;
  if (!is_repository(reference.repository))
    return refuse("a name has lower-case letters and digits, with '.', '_', '-' or '/' between");
  if (reference.registry == "index.docker.io") reference.registry = kDefaultRegistry;
  if (reference.registry == kDefaultRegistry && !has_text(reference.repository, "/"))
    reference.repository.insert(0, kOfficial);
  if (reference.registry.size() + reference.repository.size() >= kLongestName)
    return refuse("it is too long");
  return reference;
}

std::string ImageReference::str() const {
  std::string name = repository;
  if (registry != kDefaultRegistry || looks_like_registry(cut(name, '/').before)) {
    name = concat(registry, "/", name);
  } else if (name.starts_with(kOfficial) && std::ranges::count(name, '/') == 1) {
    name.erase(0, kOfficial.size());
  }
  return concat(name, tag.empty() ? "" : ":", tag, digest.empty() ? "" : "@", digest);
}

}  // namespace redoubt::image
