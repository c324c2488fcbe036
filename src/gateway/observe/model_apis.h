#pragma once

#include "base/json.h"
#include "gateway/observe/reply_notes.h"

// The models' APIs: Anthropic's Messages, OpenAI's Chat Completions and Responses, and Gemini's.
namespace redoubt::gateway {

// On any host, and after any prefix.
bool is_model_endpoint(std::string_view target);

// A whole reply, or one event of a stream. Its shape tells the API. Only tool calls, the model's
// name and the usage are looked at.
void read_model_document(const JsonValue& document, ReplyNotes& notes);

}  // namespace redoubt::gateway
