#pragma once

namespace winnow {

class BloomFilter {};

}  // namespace winnow
