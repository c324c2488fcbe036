#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace redoubt::journal {

// What failed in a run for a reason that only redoubt knows, for its summary. None is a refusal.
// The journal has every case; this keeps the first few of each kind.
class Notices {
 public:
  void note_unserved_query(const std::string& type, const std::string& name);
  // `place` is HOST:PORT, and `status` is 0 where there was no reply.
  void note_certificate_request(const std::string& place, int status);
  void note_32_bit_program(const std::string& path);
  void note_exit(int status);

  std::vector<Error> all() const;

 private:
  struct Examples {
    Strings first;
    bool has_more = false;

    void add(const std::string& example);
    std::string str() const;
  };

  Examples queries_;
  Examples servers_;
  Examples programs_;
  bool was_killed_by_filter_ = false;
};

}  // namespace redoubt::journal
