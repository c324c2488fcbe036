#include "journal/traffic/notices.h"

#include <csignal>

namespace redoubt::journal {

void Notices::Examples::add(const std::string& example) {
  constexpr size_t kMostExamples = 5;
  constexpr size_t kLongestExample = 300;
  std::string kept = example.substr(0, kLongestExample);
  if (contains(first, kept)) return;
  has_more = first.size() == kMostExamples;
  if (!has_more) first.push_back(std::move(kept));
}

std::string Notices::Examples::str() const {
  return join(first, ", ") + (has_more ? ", and more in redoubt log" : "");
}

void Notices::note_unserved_query(const std::string& type, const std::string& name) {
  queries_.add(concat(type, " ", name));
}

void Notices::note_certificate_request(const std::string& place, int status) {
  servers_.add(status == 0 ? place : concat(place, " (status ", status, ")"));
}

void Notices::note_32_bit_program(const std::string& path) {
  programs_.add(path);
}

void Notices::note_exit(int status) {
  was_killed_by_filter_ = status == 128 + SIGSYS;
}

std::vector<Error> Notices::all() const {
  std::vector<Error> notices;
  if (!queries_.first.empty()) {
    notices.push_back(
        {.message = "a sandbox's DNS has only addresses, so these queries got no records: " +
                    queries_.str(),
         .fix = "if they matter, look them up outside, and give the program the result"});
  }
  if (!servers_.first.empty()) {
    notices.push_back(
        {.message = "the gateway has no client certificate, and requests failed at servers that "
                    "asked for one: " +
                    servers_.str(),
         .fix = "give that host a rule with inspect = false, and --read the certificate and its "
                "key, which the sandbox can then copy"});
  }
  if (!programs_.first.empty()) {
    notices.push_back({.message = "a sandbox kills 32-bit programs (SIGSYS): " + programs_.str(),
                       .fix = "use a 64-bit build, or run it under an emulator such as qemu-user"});
  } else if (was_killed_by_filter_) {
    notices.push_back(
        {.message = "the exit status is that of SIGSYS, with which a sandbox kills a program that "
                    "makes a 32-bit system call",
         .fix = "use a build that has only 64-bit code"});
  }
  return notices;
}

}  // namespace redoubt::journal
