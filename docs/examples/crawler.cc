// A crawler of three threads on a frontier. Each URL is fetched once, however many threads find it,
// and a kill at any moment would lose none.
#include <winnow/frontier.h>

#include <atomic>
#include <iostream>
#include <string>
#include <thread>

#include "absl/time/clock.h"

int main() {
  const auto db = winnow::DB::Open("crawl").value();
  auto frontier = winnow::Frontier::Open(*db, "pages", {.delay = absl::Milliseconds(1)}).value();
  // A web of 1,000 pages on ten hosts.
  const auto discover = [&](int page) {
    const std::string host = "host" + std::to_string(page % 10);
    frontier.Push({.key = "https://" + host + "/" + std::to_string(page), .group = host}).value();
  };
  std::atomic<int> fetches = 0;
  const auto fetch = [&](const std::string& url) {
    ++fetches;
    const int page = std::stoi(url.substr(url.rfind('/') + 1));
    discover((page + 1) % 1000);
    discover(page * 7 % 1000);
  };

  const auto work = [&] {
    while (true) {
      if (const auto task = frontier.Pop().value()) {
        fetch(task->key);  // Its links are queued before it is done.
        if (const absl::Status done = frontier.Done(task->lease); !done.ok()) std::cerr << done;
      } else if (const auto counts = frontier.Counts().value(); counts.queued + counts.leased > 0) {
        absl::SleepFor(absl::Milliseconds(1));
      } else {
        return;
      }
    }
  };
  discover(0);
  { const std::jthread workers[] = {std::jthread(work), std::jthread(work), std::jthread(work)}; }
  std::cout << fetches << " fetches\n";                   // Prints: 1000 fetches
  std::cout << frontier.Counts()->done << " are done\n";  // Prints: 1000 are done
  return 0;
}
