#pragma once

#include <map>
#include <string>
#include <string_view>

namespace redoubt::image {

// What a WWW-Authenticate header asks for. Names are in lower case.
struct Challenge {
  std::string scheme;
  std::map<std::string, std::string> parameters;

  // The first challenge of the header, as far as that makes sense.
  static Challenge parse(std::string_view header);
};

}  // namespace redoubt::image
