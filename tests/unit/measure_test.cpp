#include <gtest/gtest.h>

#include <algorithm>

#include "core/analysis/fit.hpp"
#include "core/analysis/statistics.hpp"
#include "core/base/error.hpp"
#include "live/measure/sampling.hpp"
#include "live/measure/sizes.hpp"
#include "live/measure/sweep.hpp"
#include "live/node/check_plan.hpp"
#include "unit/hosts.hpp"

namespace gpulink::test {
namespace {

TEST(Sizes, ReadListsAndBothRanges) {
  EXPECT_EQ(parse_sizes("64M, 8,4k"), (std::vector{Bytes{8}, kibibytes(4), mebibytes(64)}));
  EXPECT_EQ(parse_sizes("0:4"), (std::vector<Bytes>{{0}, {1}, {2}, {4}}));
  EXPECT_EQ(parse_sizes("0:300:100"), (std::vector<Bytes>{{0}, {100}, {200}}));
  EXPECT_EQ(parse_sizes("2GiB"), std::vector{gibibytes(2)});
}

TEST(Sizes, RefuseNonsenseAndExcess) {
  for (const char* text :
       {"", "8,", "-8", "1.5M", "8X", "8:4", "0:8:0", "1:2:3:4", "2T", "99999999999999999999", "0:1G:1"}) {
    EXPECT_THROW(parse_sizes(text), Error) << text;
  }
}

TEST(Statistics, MatchValuesWorkedByHand) {
  const Statistics result = summarise({Seconds{4}, Seconds{1}, Seconds{9}, Seconds{2}});
  EXPECT_EQ(result.samples, 4);
  EXPECT_EQ(result.min, Seconds{1});
  EXPECT_EQ(result.median, Seconds{3});
  EXPECT_EQ(result.mean, Seconds{4});
  EXPECT_NEAR(result.deviation.count(), 3.5590, 1e-4);
  std::vector<Seconds> many;
  for (int i = 200; i > 0; --i) many.emplace_back(i);
  EXPECT_EQ(summarise(many).p99, Seconds{198});
}

TEST(Sampling, GoesOnWhileTheMedianIsUncertain) {
  const Sampling sampling{.time_limit = Seconds{1}};
  const std::vector<Seconds> steady(5, Seconds{1});
  const std::vector noisy{Seconds{1}, Seconds{2}, Seconds{3}, Seconds{4}, Seconds{5}};
  EXPECT_TRUE(has_enough_samples(sampling, {steady}, Seconds{0.1}));
  EXPECT_FALSE(has_enough_samples(sampling, {steady, noisy}, Seconds{0.1}));
  EXPECT_TRUE(has_enough_samples(sampling, {noisy}, Seconds{2}));
  EXPECT_FALSE(has_enough_samples({.repeats = 6}, {steady}, Seconds{9}));
}

TEST(Sampling, ScreensWithThreeSamplesOnlyIfTheirMedianIsUndisturbed) {
  const Sampling screening{.time_limit = Seconds{1}, .screening = true};
  const std::vector one_disturbed{Seconds{1.005}, Seconds{2}, Seconds{1}};
  const std::vector two_disturbed{Seconds{2}, Seconds{2}, Seconds{1}};
  EXPECT_TRUE(has_enough_samples(screening, {one_disturbed}, Seconds{0.1}));
  EXPECT_FALSE(has_enough_samples(screening, {one_disturbed, two_disturbed}, Seconds{0.1}));
  EXPECT_FALSE(has_enough_samples(screening, {{Seconds{1}, Seconds{1}}}, Seconds{0.1}));
  EXPECT_FALSE(has_enough_samples({.time_limit = Seconds{1}}, {one_disturbed}, Seconds{0.1}));
}

Fit fit_of(const char* sizes) {
  std::vector<Cell> cells;
  for (const Bytes size : parse_sizes(sizes)) {
    cells.push_back(timed({gpu(0), gpu(1), Path::peer, Quantity::delay, {}, {}, size},
                          Seconds{7e-6} + size / Bandwidth{25}));
  }
  std::vector<const Cell*> pointers;
  pointers.reserve(cells.size());
  for (const Cell& cell : cells) pointers.push_back(&cell);
  return fit_delays(pointers).at(0);
}

TEST(Fits, RecoverStartUpAndBandwidth) {
  EXPECT_NEAR(fit_of("8:64M").start_up.value().count(), 7e-6, 1e-9);
  EXPECT_NEAR(fit_of("8:64M").bandwidth.value().gb_per_s, 25, 1e-3);
}

TEST(Fits, LeaveUnknownWhatTheSizesDoNotShow) {
  EXPECT_FALSE(fit_of("8:1K").bandwidth);
  EXPECT_FALSE(fit_of("64M:1G").start_up);
}

Schedule pair_rounds(const Host& host, Mode mode) {
  return plan_sweep(host, all_gpus(host),
                    {.mode = mode,
                     .sizes = {Bytes{8}},
                     .routes = {RouteKind::pairs},
                     .quantities = {Quantity::delay}})
      .schedule;
}

TEST(Sweeps, EveryModeHasEveryOrderedPairOnce) {
  for (std::size_t count = 2; count <= 16; ++count) {
    Host host = two_switches(8);
    host.gpus.resize(count);
    for (const Mode mode : {Mode::one_to_one, Mode::pairs, Mode::all_to_all}) {
      std::set<std::pair<Endpoint, Endpoint>> pairs;
      for (const Round& round : pair_rounds(host, mode)) {
        std::map<Endpoint, std::set<Endpoint>> peers;
        for (const Flow& flow : round.flows) {
          EXPECT_TRUE(pairs.emplace(flow.source, flow.destination).second);
          peers[flow.source].insert(flow.destination);
          peers[flow.destination].insert(flow.source);
        }
        for (const auto& [end, others] : peers) EXPECT_LE(others.size(), mode == Mode::all_to_all ? 8U : 1U);
      }
      EXPECT_EQ(pairs.size(), count * (count - 1));
    }
    EXPECT_EQ(pair_rounds(host, Mode::one_to_one).size(), count * (count - 1));
    EXPECT_EQ(pair_rounds(host, Mode::pairs).size(), 2 * (count - 1 + count % 2));
    EXPECT_EQ(pair_rounds(with_nvswitch(host), Mode::all_to_all).size(), 1U);
  }
}

TEST(CheckPlan, NoTwoFlowsOfARoundShareAHop) {
  for (const Host& host : {two_switches(4), with_nvswitch(two_switches(4))}) {
    for (const Round& round : plan_check(host, all_gpus(host)).schedule) {
      // These load an uplink on purpose.
      if (round.mode == Mode::pairs) continue;
      std::set<std::pair<HopKind, std::string>> used;
      for (std::size_t i = 0; i < round.flows.size(); i += round.both_ways ? 2 : 1) {
        for (const Hop& hop : route_of(host, round.flows[i]))
          EXPECT_TRUE(used.emplace(hop.kind, hop.id).second) << hop.id;
      }
    }
  }
}

// The manual states these.
TEST(CheckPlan, RoundsForEightGpus) {
  const Host host = two_switches(4);
  EXPECT_EQ(plan_check(with_nvswitch(host), all_gpus(host)).schedule.size(), 53U);
  const Schedule over_pcie = plan_check(host, all_gpus(host)).schedule;
  EXPECT_EQ(over_pcie.size(), 91U);
  Bytes total;
  std::size_t flows = 0;
  for (const Round& round : over_pcie) {
    flows += round.flows.size();
    for (const Flow& flow : round.flows) total = total + flow.bytes;
  }
  EXPECT_EQ(flows, 184U);
  EXPECT_NEAR(static_cast<double>(total.count), 7.3e9, 0.05e9);
}

}  // namespace
}  // namespace gpulink::test
