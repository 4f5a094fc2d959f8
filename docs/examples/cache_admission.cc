// A cache that admits an object on its second request, so that one-off requests take no room.
#include <winnow/filter.h>

#include <iostream>
#include <set>
#include <string>

int main() {
  const winnow::BloomFilter empty = winnow::BloomFilter::Create(10'000, 0.0001).value();
  winnow::BloomFilter requested = empty;
  uint64_t remembered = 0;
  std::set<std::string> cache;
  const auto request = [&](const std::string& path) {
    if (requested.MayContain(path)) {
      cache.insert(path);
      return;
    }
    // A full filter would admit too much, so it starts afresh.
    if (++remembered % requested.capacity() == 0) requested = empty;
    requested.Add(path);
  };
  for (int i = 0; i < 1000; ++i) {
    request("/once/" + std::to_string(i));
    request("/popular/" + std::to_string(i % 5));
  }
  std::cout << cache.size() << " cached\n";  // Prints: 5 cached
  return 0;
}
