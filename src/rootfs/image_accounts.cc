#include "rootfs/image_accounts.h"

#include <optional>

#include "confine/id_map.h"

namespace redoubt::rootfs {
namespace {

constexpr size_t kMostGroups = 1024;

// A line of either file.
struct AccountLine {
  std::string_view name;
  uint64_t id = 0;
  std::string_view fourth;  // a user's group, or a group's members
  std::string_view home;
};

std::vector<AccountLine> account_lines(std::string_view text) {
  std::vector<AccountLine> lines;
  while (!text.empty()) {
    const Halves line = cut(text, '\n');
    text = line.after;
    const Halves name = cut(trim(line.before), ':');
    const Halves id = cut(cut(name.after, ':').after, ':');
    const Halves fourth = cut(id.after, ':');
    const auto number = parse_unsigned(id.before);
    if (number && !name.before.empty() && !name.before.starts_with('#'))
      lines.push_back(
          {name.before, *number, fourth.before, cut(cut(fourth.after, ':').after, ':').before});
  }
  return lines;
}

std::optional<AccountLine> find_line(std::string_view wanted, std::string_view text) {
  const auto number = parse_unsigned(wanted);
  for (const AccountLine& line : account_lines(text)) {
    if (number ? line.id == *number : line.name == wanted) return line;
  }
  if (number) return AccountLine{.name = wanted, .id = *number};
  if (wanted == "root") return AccountLine{.name = wanted};
  return std::nullopt;
}

Result<uint32_t> mapped_id(uint64_t id, std::string_view user) {
  if (id < confine::kMappedIds) return static_cast<uint32_t>(id);
  return fail_input(concat("the user ", user, " has the id ", id, ", and a sandbox's end at 65535"),
                    "choose another user, or give that one a lower id in the image");
}

}  // namespace

Result<ImageAccount> find_account(std::string_view user, std::string_view passwd,
                                  std::string_view group) {
  const Halves wanted = cut(user, ':');
  const auto entry = find_line(wanted.before.empty() ? "0" : wanted.before, passwd);
  const auto named_group = find_line(wanted.after, group);
  if (!entry || (!wanted.after.empty() && !named_group)) {
    return fail_input(
        entry ? concat("the image has no group named '", wanted.after, "'")
              : concat("the image has no user named '", wanted.before, "'"),
        concat("name one that is in its /etc/", entry ? "group" : "passwd", ", or give a number"));
  }
  ImageAccount account{.name = std::string(entry->name), .home = std::string(entry->home)};
  account.uid = TRY(mapped_id(entry->id, user));
  const uint64_t own_gid = parse_unsigned(entry->fourth).value_or(0);
  account.gid = TRY(mapped_id(named_group ? named_group->id : own_gid, user));
  account.is_listed = (account.uid == 0 || !entry->fourth.empty()) && account.gid == own_gid;
  if (account.name == "0") account.name = "root";
  account.groups = {account.gid};
  for (const AccountLine& line : account_lines(named_group ? "" : group)) {
    if (line.id < confine::kMappedIds && account.groups.size() < kMostGroups &&
        contains(split(line.fourth, ','), account.name) && !contains(account.groups, line.id))
      account.groups.push_back(static_cast<uint32_t>(line.id));
  }
  return account;
}

}  // namespace redoubt::rootfs
