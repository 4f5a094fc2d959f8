// Workers fill filters of their own, with no lock, and the filters are merged afterwards.
#include <winnow/filter.h>

#include <iostream>
#include <string>
#include <thread>
#include <vector>

int main() {
  constexpr int kItems = 40'000;
  constexpr int kWorkers = 4;
  // Filters merge only if their size and seed match, so each is sized for all the items.
  auto merged = winnow::BlockedBloomFilter::Create(kItems, 0.01).value();
  std::vector<winnow::BlockedBloomFilter> parts(kWorkers, merged);
  std::vector<std::thread> workers;
  workers.reserve(kWorkers);
  for (int worker = 0; worker < kWorkers; ++worker) {
    workers.emplace_back([&parts, worker] {
      for (int item = worker; item < kItems; item += kWorkers) {
        parts[worker].Add(std::to_string(item));
      }
    });
  }
  for (int worker = 0; worker < kWorkers; ++worker) {
    workers[worker].join();
    if (!merged.Union(parts[worker]).ok()) return 1;
  }
  int found = 0;
  for (int item = 0; item < kItems; ++item) found += merged.MayContain(std::to_string(item));
  std::cout << found << " found\n";  // Prints: 40000 found
  return 0;
}
