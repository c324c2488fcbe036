#include "gateway/observe/reply_reader.h"
#include "journal/listing.h"
#include "journal/traffic/model_records.h"
#include "target.h"

namespace redoubt {
namespace {

std::string records_of(const net::MessageHead& head, std::string_view input) {
  gateway::Budget memory(64 * kMiB);
  gateway::ReplyReader reader(head, memory);
  in_pieces(input, [&](std::string_view piece) {
    while (reader.read(piece)) {
    }
    return true;
  });
  reader.finish();
  std::string records;
  for (const auto& event : reader.take_events()) {
    const auto record = journal::model_record(event);
    require(record && JsonValue::parse(record->fields.str()));
    records += record->fields.str();
  }
  return records;
}

// Whatever a server sends, the supervisor takes the event, and where the pieces end changes
// nothing.
void fuzz_model_reply(std::string_view input) {
  if (input.empty()) return;
  for (const int status : {200, 101}) {
    const net::MessageHead head{.status = status};
    require(records_of(head, input) == records_of(head, concat("\xff", input.substr(1))));
  }
  net::MessageHead compressed{.status = 200};
  compressed.headers.add("content-encoding", "deflate");
  records_of(compressed, input);
}

// A journal that has been tampered with is still shown, as text.
void fuzz_journal_listing(std::string_view input) {
  using enum journal::JournalListing::Format;
  for (const auto format : {kTimeline, kJson, kOtlp}) {
    journal::JournalListing listing("id", format, {});
    std::string shown;
    for (const std::string& line : split(input, '\n')) shown += listing.add(line);
    require(!has_text(shown + listing.flush(false), "\x1b"));
  }
}

}  // namespace

std::vector<FuzzTarget> observer_targets() {
  return {
      {"model-reply",
       fuzz_model_reply,
       {"\5data: "
        R"({"type":"content_block_start","content_block":{"type":"tool_use","name":"a"}})"
        "\r\n\r\ndata: "
        R"({"type":"content_block_delta","delta":{"partial_json":"{\"a\":1}"}})"
        "\n\ndata: [DONE]\n\n",
        "\7"
        R"({"choices":[{"finish_reason":"a","delta":{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}}],"usage":{"prompt_tokens":1}})",
        "\3"
        R"([{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f","partialArgs":[1],"willContinue":true}}]}}]}])",
        "\2\x81\x43"
        R"({"type":"response.output_item.done","item":{"type":"a_call"}}      )"}},
      {"journal-listing",
       fuzz_journal_listing,
       {R"({"seq":1,"time":"2026-01-01T00:00:00.000000Z","type":"exec","argv":["\u001b"],"exe":"/a","script":"b"})"
        "\n"
        R"({"type":"model.tool_call","host":"a","arguments":{"a":[1.5]}})"}},
  };
}

}  // namespace redoubt
