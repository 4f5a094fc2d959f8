// A crawler's exact seen-set. Each URL is fetched once, however many threads find it, and is due
// again once its entry expires.
#include <winnow/db.h>

#include <atomic>
#include <iostream>
#include <string>
#include <thread>

#include "absl/time/clock.h"

int main() {
  const auto seen = winnow::DB::Open("seen").value();
  std::atomic<int> fetched = 0;
  const auto visit = [&](const std::string& url, absl::Duration fresh_for) {
    if (seen->PutIfAbsent(url, "", {.ttl = fresh_for}).value()) ++fetched;
  };
  const auto crawl = [&] {
    for (int page = 0; page < 1000; ++page) {
      visit("https://example.com/" + std::to_string(page), absl::Hours(24));
    }
  };
  std::thread other(crawl);
  crawl();
  other.join();
  std::cout << fetched << " fetches\n";  // Prints: 1000 fetches

  visit("https://example.com/news", absl::Milliseconds(10));
  absl::SleepFor(absl::Milliseconds(20));
  visit("https://example.com/news", absl::Milliseconds(10));
  std::cout << fetched << " fetches\n";  // Prints: 1002 fetches
  return 0;
}
