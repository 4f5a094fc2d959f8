#!/usr/bin/env bash
# The long run: simulated crashes, then real kills. See docs/testing.md.
set -euo pipefail

usage() {
  echo "usage: tools/soak.sh [CRASHES [KILLS [FIRST_SEED]]]   (100000, 1000, and a random seed)"
}

if [[ ${1-} == -h || ${1-} == --help ]]; then
  usage
  exit
fi
crashes=${1-100000}
kills=${2-1000}
seed=${3-$((RANDOM * 32768 + RANDOM))}
for number in "$crashes" "$kills" "$seed"; do
  if [[ $# -gt 3 || ! $number =~ ^(0|[1-9][0-9]{0,17})$ ]]; then
    usage >&2
    exit 2
  fi
done

cd "$(dirname "$0")/.."
[[ -f build-test/CMakeCache.txt ]] || cmake --preset test
cmake --build build-test --target simulator_test faults_test peers_test

echo "First seed: $seed"
export WINNOW_SEED=$seed
# A run is one store's life: 25 simulated crashes, or 10 real kills.
WINNOW_RUNS=$(((crashes + 24) / 25)) build-test/tests/bin/simulator_test --gtest_brief=1 \
  --gtest_filter=Crashes.LeaveAPrefixThatHoldsEverySyncedWrite
WINNOW_RUNS=$(((kills + 9) / 10)) build-test/tests/bin/faults_test --gtest_brief=1 \
  --gtest_filter=RealProcess.AKilledWriterLosesNoAcknowledgedWrite

# Among peers, a run has about 15 simulated kills, or 50 real kills and stops.
peers() { WINNOW_RUNS=$1 build-test/tests/bin/peers_test --gtest_brief=1 --gtest_filter="$2"; }
peers $(((crashes + 99) / 100)) Peers.KeepItLinearizableThroughKillsStopsAndPowerLosses
peers 1 '*KillPoints.Slow*'
peers $(((kills + 49) / 50)) 'RealPeers.LoseNoWrite*'
