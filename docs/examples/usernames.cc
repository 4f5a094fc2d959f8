// Username availability. A free name is settled by the filters in memory, and a claim is atomic.
#include <winnow/db.h>

#include <iostream>
#include <string_view>

int main() {
  const auto names = winnow::DB::Open("usernames").value();
  const auto claim = [&](std::string_view name, std::string_view account) {
    return names->PutIfAbsent(name, account, {.sync = true}).value() ? "claimed" : "taken";
  };
  std::cout << claim("wren", "account 1") << "\n";  // Prints: claimed
  std::cout << claim("wren", "account 2") << "\n";  // Prints: taken

  // Only the owner can give a name up.
  const bool released = names->CompareAndSwap("wren", "account 2", std::nullopt).value();
  std::cout << (released ? "released" : "not yours") << "\n";                 // Prints: not yours
  std::cout << (names->Contains("lark").value() ? "taken" : "free") << "\n";  // Prints: free
  return 0;
}
