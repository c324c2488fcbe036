#include "base/background.h"

#include <sys/eventfd.h>

#include <mutex>
#include <system_error>
#include <thread>

namespace redoubt {

struct Background::Mailbox {
  Fd event_fd;
  std::mutex mutex;
  std::vector<Sequel> sequels;
};

Result<std::unique_ptr<Background>> Background::create(EventLoop& loop) {
  auto mailbox = std::make_shared<Mailbox>();
  mailbox->event_fd =
      TRY(own(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot set up background work"));
  std::unique_ptr<Background> background(new Background(loop, mailbox));
  loop.watch(mailbox->event_fd.get(), [self = background.get()] { self->deliver(); });
  return background;
}

Background::~Background() {
  loop_.forget(mailbox_->event_fd.get());
}

void Background::run(std::function<Sequel()> job) {
  const auto work = [to_do = std::move(job), mailbox = mailbox_] {
    Sequel sequel = to_do();
    const std::scoped_lock lock(mailbox->mutex);
    mailbox->sequels.push_back(std::move(sequel));
    eventfd_write(mailbox->event_fd.get(), 1);
  };
  try {
    std::thread(work).detach();
  } catch (const std::system_error&) {
    // No thread could be started. Blocking the event loop is better than ending the run.
    work();
  }
}

void Background::deliver() {
  std::unique_lock lock(mailbox_->mutex);
  eventfd_t rings = 0;
  eventfd_read(mailbox_->event_fd.get(), &rings);
  const auto sequels = std::exchange(mailbox_->sequels, {});
  lock.unlock();
  for (const Sequel& sequel : sequels) sequel();
}

}  // namespace redoubt
