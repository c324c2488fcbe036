#include <algorithm>

#include "gateway/observe/reply_reader.h"
#include "gateway/refusal/refusal.h"
#include "gateway/spend/call_estimate.h"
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

// Whatever a call has in it, it reserves something, and no sum wraps around.
void fuzz_call_estimate(std::string_view body) {
  using enum policy::ModelApi;
  for (const auto api : {kMessages, kCompletions, kGemini}) {
    const auto estimate = gateway::estimate_call({api}, {.method = "POST", .target = "/"}, body);
    require(estimate && estimate->input > 0 && estimate->output > 0);
    require(estimate->input + estimate->output < uint64_t{1} << 50);
  }
}

// The input is a request's one header, a line feed, and its body, which the reason quotes too.
void fuzz_refusal(std::string_view input) {
  const Halves parts = cut(input, '\n');
  net::MessageHead head{.method = "POST", .target = "/"};
  head.headers.add(cut(parts.before, ':').before, cut(parts.before, ':').after);
  const gateway::OwnReply reply = gateway::word_refusal(
      {head, "a.test", parts.after}, {.message = std::string(input), .kind = ErrorKind::kDenied});
  std::string shown = reply.head.reason;
  for (const net::Header& header : reply.head.headers) shown += header.value;
  require(std::ranges::all_of(shown, [](char byte) { return byte >= ' ' && byte <= '~'; }));
  require(!reply.head.headers.first("content-type").ends_with("json") ||
          JsonValue::parse(reply.body));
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
      {"call-estimate",
       fuzz_call_estimate,
       {R"({"model":"m","n":2,"max_tokens":5,"tools":[{"type":"a"}],"input":[{"id":"a"}]})",
        R"({"generationConfig":{"maxOutputTokens":1},"contents":[{"mimeType":"image/png"}]})"}},
      {"refusal",
       fuzz_refusal,
       {"accept:application/json,text/event-stream\n"
        R"([{"jsonrpc":"2.0","id":"a","method":"tools/call"}])",
        concat("content-type:application/x-git-receive-pack-request\n001da", '\0',
               "report-status side-band0000"),
        "content-type:application/grpc\n%"}},
      {"journal-listing",
       fuzz_journal_listing,
       {R"({"seq":1,"time":"2026-01-01T00:00:00.000000Z","type":"exec","argv":["\u001b"],"exe":"/a","script":"b"})"
        "\n"
        R"({"type":"model.tool_call","host":"a","arguments":{"a":[1.5]}})"}},
  };
}

}  // namespace redoubt
