#pragma once

#include <string>
#include <string_view>

namespace redoubt::secrets {

// A random value of the same length as a secret, with nothing of it but a well-known prefix such
// as "sk-ant-api03-", by which clients recognise a key.
std::string make_placeholder(std::string_view secret);

}  // namespace redoubt::secrets
