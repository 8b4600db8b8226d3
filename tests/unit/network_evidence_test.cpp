// What a verdict on a network rests on: the NIC, the run, the site's minimum and the ranks' CPU time.

#include <gtest/gtest.h>

#include <sstream>

#include "core/input/merge/merge.hpp"
#include "core/output/slurm_hosts.hpp"
#include "core/results/result_file.hpp"
#include "unit/fabric.hpp"

namespace gpulink::test {
namespace {

enum class NicKnown : std::uint8_t { by_option, by_counters, not_at_all };

Piece run_through(const std::string& nic, const Rates& rates, const std::string& started,
                  NicKnown known = NicKnown::by_counters) {
  Fabric fabric{4, 0, rates};
  Result& result = fabric.run();
  result.header.started = started;
  if (known == NicKnown::by_option) result.header.settings["nic"] = nic;
  for (int host = 0; known == NicKnown::by_counters && host < 4; ++host)
    result.nic_uses.push_back({fabric.end_at({host, 0}), Path::mpi, {nic}});
  return {nic + started, 0, result};
}

Result merged(const Piece& first, const Piece& second) {
  return merge_pieces({first, second}).result;
}

TEST(MergedRuns, AHealthyRailNeverHidesASlowHostOnAnother) {
  for (const NicKnown known : {NicKnown::by_option, NicKnown::by_counters, NicKnown::not_at_all}) {
    for (const char* healthy_time : {"1", "2", "3"}) {
      const Piece slow = run_through("eth1", with_slow_host(even(), 2, 1), "2", known);
      const Piece healthy = run_through("eth0", even(), healthy_time, known);
      for (const Result& result : {merged(slow, healthy), merged(healthy, slow)}) {
        ASSERT_EQ(blamed(result), "fail slow-host n2");
        EXPECT_EQ(judge(result).findings[0].parts.back().id, known == NicKnown::not_at_all ? "n2" : "eth1");
      }
    }
  }
}

TEST(MergedRuns, RailsOfDifferentSpeedsAreNoFaultAndHaveTheirOwnTiers) {
  const Result result = merged(run_through("eth0", even(10), "1"), run_through("eth1", even(1), "2"));
  EXPECT_EQ(judge(result).verdict, Verdict::ok);
  EXPECT_EQ(judge(result).tiers.size(), 2U);
}

TEST(MergedRuns, OnlyALaterRunThroughTheSameNicClearsAHost) {
  const Piece slow = run_through("eth0", with_slow_host(even(), 2, 1), "2");
  EXPECT_EQ(blamed(merged(slow, run_through("eth0", even(), "1"))), "fail slow-host n2");
  Piece repaired = run_through("eth0", even(), "3");
  EXPECT_EQ(blamed(merged(repaired, slow)), "");
  repaired.result.cells.pop_back();
  EXPECT_EQ(blamed(merged(repaired, slow)), "fail slow-host n2");
}

TEST(MergedRuns, RunsOfTwoHostsEachFindASlowHostTogether) {
  const Piece all = run_through("eth0", with_slow_host(even(), 2, 1), "1");
  std::map<std::set<HostIndex>, Piece> by_pair;
  for (Cell cell : all.result.cells) {
    Piece& piece = by_pair[{cell.flow.source.host, cell.flow.destination.host}];
    piece.result.hosts = all.result.hosts;
    piece.result.ending = Ending::complete;
    cell.mode = Mode::one_to_one;
    piece.result.cells.push_back(cell);
  }
  std::vector<Piece> pieces;
  pieces.reserve(by_pair.size());
  for (const auto& [pair, piece] : by_pair) pieces.push_back(piece);
  EXPECT_EQ(blamed(merge_pieces(pieces).result), "fail slow-host n2");
}

TEST(MergedRuns, KeepTheHungAllReduceAndTheSilentHostOfEveryRun) {
  Fabric fabric{3, 1};
  Piece first{"a", 0, fabric.run()};
  Piece second{"b", 0, fabric.result};
  first.result.nccl_trials = {{.gpus = {fabric.end_at({0, 0}), fabric.end_at({1, 0})}}};
  second.result.nccl_trials = first.result.nccl_trials;
  second.result.nccl_trials[0].status = CellStatus::timeout;
  first.result.ending = Ending::interrupted;
  second.result.ending = Ending::failed;
  second.result.stop = {"No answer.", {fabric.index_of(2)}};
  EXPECT_EQ(blamed(merged(first, second)),
            "fail nccl-hang n0 n1 GPU0 GPU0; fail timeout n2; warn incomplete");
}

/// Gives each flow the round of a real check, in which a host has one partner.
Result& in_rounds(Fabric& fabric) {
  for (Cell& cell : fabric.screen().cells) {
    const int from = fabric.spot_of(cell.flow.source).host;
    const int to = fabric.spot_of(cell.flow.destination).host;
    cell.round = 2 * (from ^ to) + (from < to ? 1 : 0);
  }
  return fabric.result;
}

/// "fail n[0-3]": the verdict and the hosts to drain.
std::string under_minimum(Fabric& fabric, double gb_per_s, bool retest) {
  const Site site{.floors = {.between_hosts = Bandwidth{gb_per_s}}};
  for (int attempt = 2; retest && attempt <= 4; ++attempt) {
    for (const Flow& flow : suspects_to_retest(fabric.result, site.floors))
      fabric.record(flow, Mode::one_to_one, attempt);
  }
  const Judgement judgement = judge(fabric.result, site);
  return std::string(name(judgement.verdict)) + " " + failing_hosts(fabric.result, judgement);
}

TEST(SiteMinimum, HoldsBetweenRacksWithAndWithoutRetests) {
  for (const bool retest : {false, true}) {
    Fabric fabric{4, 0, capped(even(), 1, [](Spot from, Spot to) { return from.host / 2 != to.host / 2; })};
    in_rounds(fabric);
    EXPECT_EQ(under_minimum(fabric, 0.5, retest), "ok ");
    EXPECT_EQ(under_minimum(fabric, 8, retest), "fail n[0-3]");
  }
}

TEST(SiteMinimum, NamesOnlyTheHostOrPairThatMissesIt) {
  Fabric host{8, 0, with_slow_host(even(), 5, 7.5)};
  in_rounds(host);
  EXPECT_EQ(under_minimum(host, 8, false), "warn ");
  EXPECT_EQ(under_minimum(host, 8, true), "fail n5");
  Fabric pair{8, 0, capped(even(), 7.5, [](Spot from, Spot to) { return from.host == 1 && to.host == 4; })};
  in_rounds(pair);
  EXPECT_EQ(under_minimum(pair, 8, true), "fail n[1,4]");
}

TEST(SiteMinimum, FailsAHostThatMayBeAloneInItsRack) {
  Fabric fabric{13, 0, [](Spot from, Spot to) { return from.host / 4 == to.host / 4 ? 10 : 4; }};
  in_rounds(fabric);
  EXPECT_EQ(under_minimum(fabric, 3, true), "warn ");
  EXPECT_TRUE(under_minimum(fabric, 5, true).starts_with("fail"));
}

TEST(SiteMinimum, IsNotMissedBecauseOfCongestion) {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    Fabric fabric{.congestion = 0.5, .seed = seed};
    in_rounds(fabric);
    EXPECT_EQ(under_minimum(fabric, 8, true), "ok ") << seed;
  }
}

/// A cluster of 400 Mbit/s links, on which the host `slow` reaches `gb_per_s`.
Fabric with_waits(int slow, double gb_per_s, const std::function<CpuWait(int host)>& wait_of) {
  Fabric fabric{4, 0, with_slow_host(even(0.048), slow, gb_per_s)};
  for (Cell& cell : fabric.run().cells) {
    cell.cpu_waits = {wait_of(fabric.spot_of(cell.flow.source).host),
                      wait_of(fabric.spot_of(cell.flow.destination).host)};
  }
  return fabric;
}

CpuWait only_host_2_waits(int host) {
  return host == 2 ? CpuWait{0.95F, 0.007F} : CpuWait{0.01F, 20e-6F};
}

TEST(CpuWaits, AreReportedInPlaceOfASlowHost) {
  Fabric fabric = with_waits(2, 0.025, only_host_2_waits);
  EXPECT_EQ(blamed(fabric.result), "warn cpu-starved n2");
  EXPECT_EQ(under_minimum(fabric, 0.04, false), "warn ");
}

TEST(CpuWaits, DoNotHideASlowLink) {
  EXPECT_EQ(blamed(with_waits(2, 0.0048, only_host_2_waits).result), "fail slow-host n2");
  EXPECT_EQ(blamed(with_waits(1, 0.025, only_host_2_waits).result), "fail slow-host n1");
  EXPECT_EQ(blamed(with_waits(2, 0.025, [](int) { return CpuWait{0.95F, 0.007F}; }).result),
            "fail slow-host n2");
  const auto short_pauses = [](int host) { return host == 2 ? CpuWait{0.7F, 30e-6F} : CpuWait{}; };
  EXPECT_EQ(blamed(with_waits(2, 0.025, short_pauses).result), "fail slow-host n2");
}

TEST(CpuWaits, AreInferredFromTheLatencyInAnOlderFile) {
  Fabric fabric{4, 0, with_slow_host(even(0.048), 2, 0.025)};
  EXPECT_EQ(blamed(fabric.run()), "fail slow-host n2");
  for (Cell& cell : fabric.result.cells) {
    const HostIndex starved = fabric.index_of(2);
    if (cell.flow.bytes.count == 8 &&
        (cell.flow.source.host == starved || cell.flow.destination.host == starved))
      cell.time.median = Seconds{0.007};
  }
  EXPECT_EQ(blamed(fabric.result), "warn cpu-starved n2");
}

TEST(CpuWaits, SurviveInAResultFile) {
  const Result result = with_waits(2, 0.025, only_host_2_waits).result;
  std::string text = result_line(result.header);
  for (const Host& host : result.hosts) text += result_line(host);
  std::istringstream file(text + result_line(std::vector(result.cells.begin(), result.cells.end())) +
                          result_line(Ending::complete));
  EXPECT_EQ(blamed(read_result(file, "file")), "warn cpu-starved n2");
}

Fabric with_eight_rails(int hosts) {
  Fabric fabric{.hosts = hosts, .mode = Mode::sample, .sizes = {mebibytes(4)}};
  fabric.run();
  for (int number = 0; number < hosts; ++number) {
    const Endpoint end = fabric.end_at({number, 0});
    for (int rail = 0; rail < 8; ++rail) {
      fabric.result.hosts.at(static_cast<std::size_t>(end.host.value))
          .nics.push_back({.name = "mlx5_" + std::to_string(rail),
                           .rdma = true,
                           .ports = {{.state = rail == 7 ? PortState::down : PortState::active}}});
    }
    fabric.result.nic_uses.push_back({end, Path::mpi, {"mlx5_0", "mlx5_1"}});
  }
  return fabric;
}

std::string omissions_in_brief(const Result& result) {
  std::string text;
  for (const std::string& omission : judge(result).not_checked_in_brief) text += omission + "\n";
  return text;
}

TEST(UnusedNics, AreCountedAndNamedBrieflyOnAnyCluster) {
  for (const int hosts : {2, 200}) {
    const std::string text = omissions_in_brief(with_eight_rails(hosts).result);
    EXPECT_NE(text.find(std::to_string(5 * hosts) + " NICs"), std::string::npos) << text;
    for (int rail = 0; rail < 8; ++rail)
      EXPECT_EQ(text.find("mlx5_" + std::to_string(rail)) != std::string::npos, rail >= 2) << text;
    EXPECT_NE(text.find("down: mlx5_7 of every host"), std::string::npos) << text;
    EXPECT_LT(text.size(), 250U);
  }
}

TEST(UnusedNics, AreNotNamedOnceAnotherRunHasUsedThem) {
  Piece first = run_through("eth0", even(), "1");
  first.result.job = {.ranks = {{.host = {0}, .interfaces = {"eth0", "eth1"}}}};
  EXPECT_NE(omissions_in_brief(first.result).find("eth1"), std::string::npos);
  EXPECT_EQ(omissions_in_brief(merged(first, run_through("eth1", even(), "2"))).find("NIC"),
            std::string::npos);
}

TEST(NvlinkBetweenTrays, IsNamedAsUnchecked) {
  Fabric fabric{2, 1};
  EXPECT_EQ(omissions_in_brief(fabric.run()).find("trays"), std::string::npos);
  for (Host& host : fabric.result.hosts) host.gpus[0].name = "NVIDIA GB200";
  EXPECT_NE(omissions_in_brief(fabric.result).find("trays"), std::string::npos);
}

}  // namespace
}  // namespace gpulink::test
