#pragma once

#include "frontends/http/http/messages.h"

// Replies as HTTP/1.1 spells them, with the headers that every reply has.
namespace redoubt::http {

std::string serialize_reply_head(const ReplyHead& head, bool stays_open);
// A whole reply, after which the connection closes.
std::string serialize_error(const Error& error, bool omits_body);

}  // namespace redoubt::http
