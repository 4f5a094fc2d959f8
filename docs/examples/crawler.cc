// A crawler whose seen-set, queue, leases and counters are all in one store: see frontier.h. Each
// URL is fetched once, however many threads find it, and is due again once its entry expires.
#include <winnow/db.h>

#include <atomic>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "frontier.h"

int main() {
  const auto db = winnow::DB::Open("crawl").value();
  std::atomic<int> fetches = 0;
  // A web of 1,000 pages on ten hosts.
  const auto url_of = [](int page) {
    return "https://host" + std::to_string(page % 10) + "/" + std::to_string(page);
  };
  const auto fetch = [&](const std::string& url) {
    ++fetches;
    const int page = std::stoi(url.substr(url.rfind('/') + 1));
    return std::vector{url_of((page + 1) % 1000), url_of(page * 7 % 1000)};
  };

  crawler::Frontier frontier(*db, /*fresh_for=*/absl::Hours(24), /*lease_time=*/absl::Minutes(1));
  if (!frontier.Discover({url_of(0)}).ok()) return 1;
  std::atomic<bool> failed = false;
  const auto work = [&] { failed = !frontier.Crawl(fetch).ok() || failed; };
  { const std::jthread workers[] = {std::jthread(work), std::jthread(work), std::jthread(work)}; }
  std::cout << fetches << " fetches\n";                          // Prints: 1000 fetches
  std::cout << *db->Get("count/done").value() << " are done\n";  // Prints: 1000 are done

  // One page is due again sooner than the others.
  db->SetExpiry("seen/" + url_of(5), absl::Milliseconds(1)).value();
  absl::SleepFor(absl::Milliseconds(2));
  if (!frontier.Discover({url_of(4), url_of(5)}).ok()) return 1;
  work();
  std::cout << fetches << " fetches\n";  // Prints: 1001 fetches
  return failed ? 1 : 0;
}
