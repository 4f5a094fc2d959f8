// A blocklist. Clients hold a filter exported from the store, which clears most hosts locally, and
// ask the store only to confirm a "maybe".
#include <winnow/db.h>

#include <iostream>
#include <string>

int main() {
  const auto host = [](int number) { return "host" + std::to_string(number) + ".example"; };
  const auto server = winnow::DB::Open("blocklist").value();
  winnow::WriteBatch batch;
  for (int number = 0; number < 1000; ++number) batch.Put(host(number), "malware");
  if (!server->Write(batch).ok()) return 1;
  const std::string download = server->ExportFilter(0.01).value().Serialize();

  const winnow::BloomFilter local = winnow::BloomFilter::Parse(download).value();
  int asked = 0;
  int blocked = 0;
  for (int number = 990; number < 10'990; ++number) {
    if (!local.MayContain(host(number))) continue;
    ++asked;
    if (server->Contains(host(number)).value()) ++blocked;
  }
  std::cout << blocked << " blocked\n";                            // Prints: 10 blocked
  std::cout << (asked < 200 ? "under" : "over") << " 2% asked\n";  // Prints: under 2% asked
  return 0;
}
