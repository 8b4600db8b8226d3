#include <gtest/gtest.h>

#include <functional>
#include <set>
#include <sstream>

#include "core/base/error.hpp"
#include "core/judge/rails/rail_findings.hpp"
#include "core/judge/rails/rail_retests.hpp"
#include "core/judge/verdict.hpp"
#include "core/results/result_file.hpp"
#include "live/cluster/rails/rail_choice.hpp"
#include "live/cluster/rails/rail_schedule.hpp"

namespace gpulink::test {
namespace {

/// A cluster with 400 Gb/s rails, measured by the real schedule and the real choice of retests.
class RailCluster {
 public:
  /// The GB/s of a flow on a rail; 0 is a timeout.
  using Speed = std::function<double(int rail, int from, int to, bool alone)>;

  RailCluster(int hosts, int rails, Speed speed) : speed_(std::move(speed)) {
    result.ending = Ending::complete;
    for (int host = 0; host < hosts; ++host) {
      Host& own = result.hosts.emplace_back(Host{.name = "n" + std::to_string(host)});
      for (int rail = 0; rail < rails; ++rail) {
        own.nics.push_back({.name = nic_name(rail), .rdma = true, .port_rate = Bandwidth{50}});
        result.rails.ports.push_back({nic_name(rail), {host}, nic_name(rail), RailKind::rdma});
      }
    }
    for (int rail = 0; rail < rails; ++rail) {
      for (const RailTurn& turn : rail_turns(static_cast<std::size_t>(hosts))) {
        for (const auto& [from, to] : turn) add(rail, static_cast<int>(from), static_cast<int>(to), false);
      }
    }
  }

  RailCluster& retested() {
    for (int pass = 0; pass < 2; ++pass) {
      for (const RailRetest& retest : rail_retests(result, {}))
        add(retest.rail.back() - '0', retest.from.value, retest.to.value, true);
    }
    return *this;
  }

  /// "fail slow-host n2/mlx5_1; …", for the findings that blame a NIC.
  std::string blamed(const Site& site = {}) const {
    std::string text;
    for (const Finding& finding : judge(result, site).findings) {
      if (std::ranges::count(finding.parts, PartKind::nic, &Part::kind) == 0) continue;
      text += (text.empty() ? "" : "; ") + std::string(name(finding.severity)) + " " +
              std::string(name(finding.code));
      for (const Part& part : finding.parts) text += " " + result.host(part.host).name + "/" + part.id;
    }
    return text;
  }

  /// What the summary says was not checked.
  std::string not_checked() const {
    std::string text;
    for (const Omission& omission : rail_omissions(result, rails_of(result, {})))
      text += omission.brief + ";";
    return text;
  }

  Result result;

 private:
  static std::string nic_name(int rail) { return "mlx5_" + std::to_string(rail); }

  void add(int rail, int from, int to, bool alone) {
    Cell cell{.flow = {.source = Endpoint::of(HostIndex{from}, Rank{from}),
                       .destination = Endpoint::of(HostIndex{to}, Rank{to}),
                       .path = Path::tcp,
                       .bytes = mebibytes(128)},
              .mode = alone ? Mode::one_to_one : Mode::pairs,
              .attempt = alone ? Attempt{2} : Attempt{1}};
    if (const double rate = speed_(rail, from, to, alone); rate > 0) {
      const Seconds time = cell.flow.bytes / Bandwidth{rate};
      cell.time = {5, time, time, time, {}, time};
    } else {
      cell.status = CellStatus::timeout;
    }
    result.rails.flows.push_back({nic_name(rail), cell, RailPurpose::rail, {nic_name(rail)}});
  }

  Speed speed_;
};

RailCluster::Speed with_one_nic_at(int host, int slow_rail, double rate) {
  return [=](int rail, int from, int to, bool) {
    return rail == slow_rail && (from == host || to == host) ? rate : 48;
  };
}

TEST(RailSchedule, EveryHostMeetsSeveralPartnersBothWaysInFewRounds) {
  for (const std::size_t hosts : {2U, 3U, 4U, 5U, 8U, 9U, 128U, 1001U}) {
    const std::vector<RailTurn> turns = rail_turns(hosts);
    EXPECT_LE(turns.size(), 8U);
    std::vector<std::set<std::size_t>> receivers(hosts);
    for (const RailTurn& turn : turns) {
      std::set<std::size_t> busy;
      for (const auto& [from, to] : turn)
        EXPECT_TRUE(busy.insert(from).second && busy.insert(to).second && receivers[from].insert(to).second);
    }
    for (std::size_t host = 0; host < hosts; ++host) {
      EXPECT_GE(receivers[host].size(), std::min<std::size_t>(2, hosts - 1));
      for (const std::size_t other : receivers[host]) EXPECT_TRUE(receivers[other].contains(host));
    }
  }
}

TEST(RailSchedule, AMessageFitsThePortUnlessTheRailIsFarSlower) {
  EXPECT_EQ(rail_message_size(Bandwidth{50}, Bandwidth{8}), mebibytes(128));
  EXPECT_EQ(rail_message_size(Bandwidth{12.5}, {}), mebibytes(32));
  EXPECT_EQ(rail_message_size(Bandwidth{50}, Bandwidth{0.025}), mebibytes(2));
  EXPECT_EQ(rail_message_size({}, Bandwidth{1}), mebibytes(16));
  EXPECT_EQ(rail_message_size({}, {}), mebibytes(1));
}

TEST(RailVerdict, EvenRailsAndASlowRackGiveNoWarning) {
  EXPECT_EQ(RailCluster(8, 2, with_one_nic_at(3, 1, 43)).retested().blamed(), "");
  // The rack's two hosts are neither neighbours nor each other's far partner.
  const auto in_rack = [](int host) { return host == 0 || host == 5; };
  RailCluster racks(8, 2,
                    [&](int, int from, int to, bool) { return in_rack(from) == in_rack(to) ? 48 : 12; });
  EXPECT_EQ(racks.retested().blamed(), "info slow-pair n0/mlx5_0 n1/mlx5_0");
  EXPECT_EQ(racks.blamed({.floors = {.between_hosts = Bandwidth{20}}}), "warn slow-pair n0/mlx5_0 n1/mlx5_0");
  racks.result.racks.emplace();
  EXPECT_EQ(racks.blamed(), "");
}

TEST(RailVerdict, ASlowPathOfOneRailIsNamedIfItStaysSlowAlone) {
  RailCluster cluster(
      8, 2, [](int rail, int from, int to, bool) { return rail == 1 && from == 1 && to == 5 ? 12 : 48; });
  EXPECT_EQ(cluster.blamed(), "");
  EXPECT_EQ(cluster.retested().blamed(), "warn slow-pair n1/mlx5_1 n5/mlx5_1");
  RailCluster oversubscribed(
      8, 2, [](int, int from, int to, bool alone) { return from / 4 != to / 4 && !alone ? 12 : 48; });
  EXPECT_EQ(oversubscribed.retested().blamed(), "");
  RailCluster both(
      8, 2, [](int rail, int from, int to, bool) { return from == 1 && to == 5 ? 22 - rail * 7 : 48; });
  EXPECT_EQ(both.retested().blamed({.floors = {.between_hosts = Bandwidth{20}}}),
            "warn slow-pair n1/mlx5_1 n5/mlx5_1");
}

TEST(RailVerdict, ARailWhoseProcessDidNotStartIsAWarning) {
  RailCluster cluster(3, 2, with_one_nic_at(0, 0, 48));
  std::erase_if(cluster.result.rails.flows, [](const RailFlow& flow) { return flow.rail == "mlx5_1"; });
  RailPort& port = cluster.result.rails.ports.back();
  port.left_out = "the GPU next to it is not in this run";
  EXPECT_EQ(cluster.blamed(), "");
  port.failed_to_start = true;
  EXPECT_EQ(cluster.blamed(), "warn incomplete n2/mlx5_1");
}

TEST(RailVerdict, LowRatesDownNicsAndFullCountersAreNamedAsNotChecked) {
  EXPECT_EQ(RailCluster(2, 1, with_one_nic_at(0, 0, 44)).not_checked(), "");
  EXPECT_TRUE(RailCluster(2, 1, with_one_nic_at(0, 0, 31))
                  .not_checked()
                  .starts_with("why NIC mlx5_0 of every host reached only 31.0 GB/s"));
  RailCluster cluster(3, 1, with_one_nic_at(0, 0, 48));
  for (Host& host : cluster.result.hosts)
    host.nics.push_back({.name = "mlx5_1", .rdma = true, .ports = {{.state = PortState::down}}});
  EXPECT_EQ(cluster.not_checked(), "the RDMA NICs that are down: mlx5_1 of every host;");
  cluster.result.rails.counts = {{{0}, "mlx5_0", PortCounter::symbol_errors, 255, 255},
                                 {{1}, "mlx5_0", PortCounter::link_downed, 255, 255}};
  EXPECT_NE(cluster.not_checked().find("new errors on mlx5_0 of n1,"), std::string::npos);
}

TEST(RailVerdict, ANicAtTwoThirdsFailsOnlyAfterARetestAlone) {
  for (const int hosts : {3, 8, 9, 128}) {
    RailCluster cluster(hosts, 2, with_one_nic_at(2, 1, 32));
    EXPECT_EQ(cluster.blamed(), "warn slow-host n2/mlx5_1");
    EXPECT_EQ(cluster.retested().blamed(), "fail slow-host n2/mlx5_1");
  }
  RailCluster congested(8, 2, [](int, int from, int, bool alone) { return from == 2 && !alone ? 20 : 48; });
  EXPECT_EQ(congested.retested().blamed(), "");
}

TEST(RailVerdict, OneDirectionAndAWholeHostAreNamed) {
  RailCluster cluster(8, 2, [](int, int, int to, bool) { return to == 4 ? 31 : 48; });
  EXPECT_EQ(cluster.retested().blamed(), "fail slow-host n4/mlx5_0 n4/mlx5_1");
}

TEST(RailVerdict, AHealthyHostWithOnlySlowPartnersIsCleared) {
  const std::set slow{2, 4, 7};
  RailCluster cluster(
      8, 1, [&](int, int from, int to, bool) { return slow.contains(from) || slow.contains(to) ? 24 : 48; });
  EXPECT_EQ(cluster.retested().blamed(),
            "fail slow-host n2/mlx5_0; fail slow-host n4/mlx5_0; fail slow-host n7/mlx5_0");
}

TEST(RailVerdict, ARailThatIsSlowEverywhereShowsAgainstTheOthersAndAgainstItsPort) {
  RailCluster one(3, 3, [](int rail, int, int, bool) { return rail == 1 ? 31 : 48; });
  EXPECT_EQ(one.retested().blamed(), "fail slow-network n0/mlx5_1 n1/mlx5_1 n2/mlx5_1");
  RailCluster all(2, 1, [](int, int, int, bool) { return 24; });
  EXPECT_EQ(all.retested().blamed(), "fail slow-network n0/mlx5_0 n1/mlx5_0");
  EXPECT_EQ(all.blamed({.floors = {.between_hosts = Bandwidth{20}}}), "");
}

TEST(RailVerdict, ARailWithASlowerPortIsNotComparedWithTheOthers) {
  RailCluster cluster(4, 3, [](int rail, int, int, bool) { return rail == 2 ? 12 : 48; });
  for (Host& host : cluster.result.hosts) host.nics.back().port_rate = Bandwidth{12.5};
  EXPECT_EQ(cluster.retested().blamed(), "");
  EXPECT_EQ(cluster.blamed({.floors = {.between_hosts = Bandwidth{20}}}), "");
  RailCluster at_gpus = cluster;
  for (Host& host : at_gpus.result.hosts) {
    host.gpus.push_back({.index = GpuIndex{0}});
    host.nics.back().classes[GpuIndex{0}] = PcieClass::pix;
  }
  EXPECT_NE(at_gpus.blamed({.floors = {.between_hosts = Bandwidth{20}}}).find("n1/mlx5_2"),
            std::string::npos);
  // A port that is slow on one host only is no design.
  cluster.result.hosts.front().nics.back().port_rate = Bandwidth{50};
  EXPECT_NE(cluster.blamed({.floors = {.between_hosts = Bandwidth{20}}}).find("n1/mlx5_2"),
            std::string::npos);
}

TEST(RailVerdict, AStorageNicIsComparedOnlyWithItsOwnRail) {
  const auto blamed_with = [](RailCluster::Speed speed) {
    RailCluster cluster(4, 2, std::move(speed));
    for (Host& host : cluster.result.hosts) {
      host.gpus.push_back({.index = GpuIndex{0}});
      host.nics[0].classes[GpuIndex{0}] = PcieClass::pix;
      host.nics[1].classes[GpuIndex{0}] = PcieClass::node;
    }
    return cluster.retested().blamed();
  };
  EXPECT_EQ(blamed_with([](int rail, int, int, bool) { return rail == 1 ? 18 : 48; }), "");
  EXPECT_EQ(blamed_with(
                [](int rail, int from, int to, bool) { return rail == 1 && from == 0 && to == 2 ? 12 : 48; }),
            "info slow-pair n0/mlx5_1 n2/mlx5_1");
  EXPECT_EQ(blamed_with(with_one_nic_at(2, 1, 18)), "fail slow-host n2/mlx5_1");
  EXPECT_EQ(blamed_with([](int rail, int, int, bool) { return rail == 1 ? 0 : 48; }),
            "info timeout n0/mlx5_1 n1/mlx5_1 n2/mlx5_1 n3/mlx5_1");
}

TEST(RailVerdict, ADeadNicIsBlamedAndNotItsPartners) {
  EXPECT_EQ(RailCluster(8, 2, with_one_nic_at(5, 0, 0)).retested().blamed(), "fail timeout n5/mlx5_0");
  RailCluster pair(8, 1, [](int, int from, int to, bool) { return from == 2 && to == 3 ? 0 : 48; });
  EXPECT_EQ(pair.retested().blamed(), "fail timeout n2/mlx5_0 n3/mlx5_0");
}

TEST(RailVerdict, DataThatTookAnotherNicIsNotTakenForTheRails) {
  RailCluster cluster(3, 1, [](int, int, int, bool) { return 1; });
  for (RailFlow& flow : cluster.result.rails.flows) flow.carriers = {"eth0"};
  EXPECT_EQ(cluster.blamed(), "warn nccl-no-rdma n0/mlx5_0 n1/mlx5_0 n2/mlx5_0");
}

TEST(RailVerdict, CountersAreJudgedByTheirGrowth) {
  RailCluster cluster(3, 1, with_one_nic_at(0, 0, 48));
  cluster.result.rails.counts = {{{0}, "mlx5_0", PortCounter::symbol_errors, 9000, 9002},
                                 {{0}, "mlx5_0", PortCounter::link_downed, 40, 0},
                                 {{1}, "mlx5_0", PortCounter::symbol_errors, 0, 20},
                                 {{2}, "mlx5_0", PortCounter::link_downed, 3, 4}};
  EXPECT_EQ(cluster.blamed(), "fail nic-errors n2/mlx5_0; warn nic-errors n1/mlx5_0");
}

TEST(RailVerdict, ASiteStatesHowManyNicsAHostHas) {
  RailCluster cluster(3, 2, with_one_nic_at(0, 0, 48));
  EXPECT_EQ(cluster.blamed({.nics_per_host = 2}), "");
  cluster.result.hosts[1].nics[0].ports = {{.state = PortState::down}};
  EXPECT_NE(cluster.blamed({.nics_per_host = 2}).find("fail nic-missing n1/mlx5_0"), std::string::npos);
}

TEST(RailVerdict, ASavedResultGivesTheSameFindings) {
  RailCluster cluster(4, 2, with_one_nic_at(1, 1, 30));
  cluster.result.rails.counts = {{{3}, "mlx5_0", PortCounter::link_recoveries, 1, 2}};
  const std::string before = cluster.retested().blamed();
  std::string lines = result_line(cluster.result.header);
  for (const Host& host : cluster.result.hosts) lines += result_line(host);
  std::istringstream file(lines + result_line(cluster.result.rails) + result_line(Ending::complete));
  cluster.result = read_result(file, "saved");
  EXPECT_EQ(cluster.blamed(), before);
  EXPECT_EQ(before, "fail slow-host n1/mlx5_1; warn nic-errors n3/mlx5_0");
}

Nic active_rdma_nic(const std::string& name, std::uint8_t bus_number) {
  return {.name = name,
          .rdma = true,
          .bus_id = BusId{.bus = bus_number},
          .ports = {{.state = PortState::active}}};
}

std::string chosen_rails_text(const std::vector<ChosenRail>& rails) {
  std::string text;
  for (const ChosenRail& rail : rails) {
    text += rail.name + ":";
    for (const RailNic& nic : rail.nics) text += " " + nic.name;
    text += ";";
  }
  return text;
}

TEST(RailChoice, NicsAreMatchedAlthoughALostOneShiftsTheNames) {
  const Host whole{.nics = {active_rdma_nic("mlx5_0", 1), active_rdma_nic("mlx5_1", 2)},
                   .management_ports = {active_rdma_nic("mlx5_7", 9)}};
  const Host shifted{.nics = {active_rdma_nic("mlx5_0", 2)}};
  EXPECT_EQ(chosen_rails_text(choose_rails({whole, shifted, whole}, std::vector<RailSurvey>(3), {})),
            "mlx5_0: mlx5_0 mlx5_0;mlx5_1: mlx5_1 mlx5_0 mlx5_1;");
}

TEST(RailChoice, AllTakesTheInterfacesThatJoinTheHosts) {
  const InterfaceAddress bridge{"docker0", "172.17.0.1", "172.17"};
  const std::vector<RailSurvey> surveys{{{bridge, {"eth0", "10.0.0.1", "10.0"}, {"bmc", "10.9.0.1", "10.9"}}},
                                        {{bridge, {"ens5", "10.0.0.2", "10.0"}}}};
  const std::vector<Host> hosts(2);
  EXPECT_EQ(chosen_rails_text(choose_rails(hosts, surveys, {})), "");
  EXPECT_EQ(chosen_rails_text(choose_rails(hosts, surveys, RailWish::of("all"))), "ens5: eth0 ens5;");
  EXPECT_EQ(control_interfaces(surveys), (std::vector<std::string>{"eth0", "ens5"}));
  EXPECT_THROW(choose_rails(hosts, surveys, RailWish::of("eth0,eth9")), Error);
  EXPECT_THROW(RailWish::of("eth0,,eth1"), Error);
}

}  // namespace
}  // namespace gpulink::test
