// Content deduplication: each distinct chunk is stored once, and a file is a list of chunk numbers.
// Chunks this small are their own keys. For large ones, use a cryptographic digest as the key.
#include <winnow/db.h>

#include <iostream>
#include <string>
#include <string_view>

int main() {
  const auto chunks = winnow::DB::Open("chunks").value();
  int next_number = 0;
  const auto store = [&](std::string_view file) {
    constexpr size_t kChunkBytes = 4;
    std::string numbers;
    for (size_t offset = 0; offset < file.size(); offset += kChunkBytes) {
      const std::string_view chunk = file.substr(offset, kChunkBytes);
      if (chunks->PutIfAbsent(chunk, std::to_string(next_number)).value()) ++next_number;
      numbers += "#" + *chunks->Get(chunk).value();
    }
    return numbers;
  };
  std::cout << store("aaaabbbbaaaa") << "\n";      // Prints: #0#1#0
  std::cout << store("bbbbcccc") << "\n";          // Prints: #1#2
  std::cout << next_number << " chunks stored\n";  // Prints: 3 chunks stored
  return 0;
}
