// What differs from one process to the next, so that nobody outside can foresee it.
#pragma once

#include <cstdint>
#include <string_view>

namespace winnow {

uint64_t RandomSeed();

// For hash tables of users' keys. HashKey has no secret, so keys can be chosen to collide in it.
uint64_t SecretHash(std::string_view key);

}  // namespace winnow
