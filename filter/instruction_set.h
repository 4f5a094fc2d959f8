// Chooses vector code at run time. Every such routine has a portable twin with the same answers.
//
// The probes keep to 128-bit registers: on Zen 1 the wider ones are no faster, and clearing them
// on return takes a third as many micro-operations as the probe itself.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#define WINNOW_HAVE_AVX2 1
#define WINNOW_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#else
#define WINNOW_TARGET_AVX2
#endif

namespace winnow {

enum class InstructionSet : uint8_t { kPortable, kAvx2 };

inline InstructionSet BestInstructionSet() {
#ifdef WINNOW_HAVE_AVX2
  static const bool has_avx2 = [] {
    __builtin_cpu_init();  // A static initialiser may get here before the runtime has done this.
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
  }();
  if (has_avx2) return InstructionSet::kAvx2;
#endif
  return InstructionSet::kPortable;
}

}  // namespace winnow
