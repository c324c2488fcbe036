#pragma once

#include <memory>

#include "base/event_loop.h"
#include "client/live_sandbox.h"
#include "journal/traffic/traffic.h"

namespace redoubt::builder {

// How a front end follows a build. All text that it gets may be a repository's or a server's.
class Observer {
 public:
  // Lives for as long as one sandbox of the build runs.
  class Attendant {
   public:
    virtual ~Attendant() = default;
    // Both of a RUN's streams, in pieces of any size.
    virtual void on_output(std::string_view bytes) = 0;
  };

  struct Step {
    size_t number = 0;
    size_t count = 0;
    std::string_view text;
    bool is_cached = false;
  };

  virtual ~Observer() = default;

  virtual void on_step(const Step& step) = 0;
  virtual void on_notice(const Error& notice) = 0;
  // As image::Progress: an error ends the build.
  virtual Result<> on_progress(std::string_view work, uint64_t done, uint64_t total) = 0;
  // Once a sandbox has ended. Its journal is kept under that id.
  virtual void on_traffic(const journal::Traffic& traffic, const std::string& sandbox_id) = 0;

  // Whether someone would answer a question. If not, "auto" approvals deny at once, as in a run.
  virtual bool can_ask() const = 0;
  // The loop turns whenever the build waits for that sandbox.
  virtual Result<std::unique_ptr<Attendant>> attend(const client::LiveSandbox& sandbox,
                                                    EventLoop& loop) = 0;
};

}  // namespace redoubt::builder
