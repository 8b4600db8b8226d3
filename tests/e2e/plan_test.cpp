#include <fstream>

#include "e2e/answers.hpp"

namespace gpulink::test {
namespace {

class Plans : public testing::Test {
 protected:
  json compared(Arguments arguments) const {
    arguments.insert(arguments.begin(), "plan");
    return answer(machine, arguments)["machines"];
  }

  Machine machine{"geforce"};
};

TEST_F(Plans, FourWayPeerAccessNeedsOneIsland) {
  const json machines = compared({"two-islands", "one-switch", "geforce-8", "-n", "4"});
  EXPECT_EQ(column(machines, "p2p_jobs"), "[0,1,0]");
  EXPECT_EQ(column(machines, "p2p_groups"), "[[[0,1],[2,3]],[[0,1,2,3]],[]]");
  EXPECT_TRUE(says(machines[0]["bottleneck"], "staged through host memory"));
  EXPECT_EQ(column(compared({"two-islands", "-n", "2"}), "p2p_jobs"), "[2]");
  EXPECT_TRUE(compared({"two-islands", "-n", "5"})[0]["best_group"].is_null());
}

TEST_F(Plans, PartsCanBeVaried) {
  EXPECT_EQ(column(compared({"two-islands", "--cpu", "broadwell", "--cpu", "genoa"}), "p2p_jobs"), "[0,1]");
  const json cards = compared({"bridged-pairs", "-n", "2", "--gpu", "P100-SXM2-16GB", "--gpu", "GTX 1080"});
  EXPECT_EQ(cards[0]["all_reduce"]["bus_gb_per_s"], 4 * 20 * 0.8);
  EXPECT_EQ(cards[1]["all_reduce"]["over_nvlink"], false);
  EXPECT_EQ(machine.gpulink({"plan", "dgx-1", "--gpu", "Voodoo"}).status, 2);
}

TEST_F(Plans, AnAllReduceUsesAllLinksOfAMeshButNotOfBridgedPairs) {
  const json machines =
      compared({"dgx-1", "hgx-h100", "bridged-pairs", "--bytes", "1G", "--step-time", "0.01"});
  EXPECT_NEAR(machines[0]["all_reduce"]["bus_gb_per_s"], 6 * 25 * 0.8, 1);
  EXPECT_NEAR(machines[1]["all_reduce"]["bus_gb_per_s"], 470, 10) << "the published result with NVLS";
  EXPECT_LT(machines[2]["all_reduce"]["bus_gb_per_s"], 32);
  const double time = machines[0]["all_reduce"]["time_s"];
  EXPECT_NEAR(time, 1.75 * 1.0737 / 120, 1e-4);
  EXPECT_DOUBLE_EQ(machines[0]["efficiency"]["at_most"], 0.01 / time);
  EXPECT_DOUBLE_EQ(machines[0]["efficiency"]["without_overlap"], 0.01 / (0.01 + time));
  EXPECT_EQ(machines[1]["efficiency"]["at_most"], 1);
}

TEST_F(Plans, NoImpossibleLinksAreCounted) {
  EXPECT_EQ(compared({"hgx-h100", "--gpu", "A100-PCIE-40GB"})[0]["all_reduce"]["over_nvlink"], false);
  EXPECT_EQ(compared({"dgx-1", "-n", "3"})[0]["all_reduce"]["bus_gb_per_s"], 2 * 25 * 0.8);
}

TEST_F(Plans, WhatIsUnknownBecomesAQuestion) {
  std::ofstream(machine.file("quote.toml"))
      << "[machine]\ngpu = 'RTX A6000'\npcie = 4\n[[socket]]\ncount = 2\nslots = ['gpu']\n";
  const json quote = compared({"quote.toml"})[0];
  EXPECT_TRUE(quote["best_group"]["p2p"].is_null());
  EXPECT_EQ(quote["p2p_jobs"], 0);
  EXPECT_EQ(quote["p2p_jobs_at_best"], 1);
  EXPECT_TRUE(says(machine.gpulink({"plan", "quote.toml"}).out, "work between the sockets"));
  EXPECT_TRUE(compared({"hgx-h100"})[0]["questions"].empty());
}

TEST_F(Plans, TheLiveMachineIsACandidate) {
  const json machines = compared({"--live", "p100-nvlink"});
  ASSERT_EQ(machines.size(), 2U);
  EXPECT_EQ(compared({}), json::array({machines[0]}));
  EXPECT_EQ(machines[1]["all_reduce"]["bus_gb_per_s"], 3 * 20 * 0.8);
}

TEST_F(Plans, TheConclusionNamesTheBetterMachineOrATie) {
  const json clear = answer(machine, {"plan", "two-islands", "p100-nvlink"});
  EXPECT_EQ(clear["best_machine"], 1);
  EXPECT_TRUE(says(clear["conclusion"], "48.0 GB/s over NVLink"));
  EXPECT_TRUE(answer(machine, {"plan", "dgx-1", "dgx-1"})["best_machine"].is_null());
  EXPECT_EQ(answer(machine, {"plan", "p100-nvlink", "geforce-8", "-n", "8"})["best_machine"], 1);
  EXPECT_TRUE(answer(machine, {"plan", "dgx-1", "-n", "9"})["best_machine"].is_null());
}

TEST_F(Plans, TheConclusionGivesTheRealCause) {
  const auto conclusion = [&](const Arguments& arguments) {
    return answer(machine, arguments)["conclusion"].get<std::string>();
  };
  EXPECT_TRUE(says(conclusion({"plan", "geforce-8", "bridged-pairs"}),
                   "#2 (bridged-pairs) with 4 GPUs and #1 (geforce-8) with 8 GPUs reach about 21.7 GB/s, but "
                   "only #2 is known to have P2P"));
  EXPECT_EQ(conclusion({"plan", "bridged-pairs", "--hosts", "2"}),
            "The bandwidth for this job is unknown, because the input shows no NIC with its port rate for #1 "
            "(bridged-pairs).");
}

TEST_F(Plans, AnUnknownNameLeadsToTheExamples) {
  const Outcome outcome = machine.gpulink({"plan", "A", "B"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(says(outcome.err, "no file or example machine \"A\" `gpulink examples` lists"));
}

TEST(PlansOnResults, FailedCopiesAreNoMeasurement) {
  const Machine machine("two-islands", R"({"paths": {"0<>1": {"fault": "flip", "only": "peer-access"}}})");
  ASSERT_EQ(machine.gpulink({"check", "-o", "result.jsonl"}).status, 1);
  const json plan = answer(machine, {"plan", "result.jsonl", "one-switch"});
  EXPECT_EQ(plan["best_machine"], 1);
  EXPECT_TRUE(plan["machines"][0]["all_reduce"].is_null());
  EXPECT_TRUE(says(plan["conclusion"], "fails its check with data-corrupt"));
  EXPECT_TRUE(says(machine.gpulink({"plan", "result.jsonl"}).out, "slowest pair, GB/s failed"));
}

TEST(PlansOnState, AJobGetsOnlyHealthyGpus) {
  const Machine no_fabric("hgx-h100", R"({"gpu": {"health": {"fabric_state": 1}}})");
  EXPECT_EQ(answer(no_fabric, {"plan", "--live", "bridged-pairs"})["best_machine"], 1);
  const Machine one_lost("hgx-h100", R"({"gpus": {"3": {"state": "lost"}}})");
  const json all = answer(one_lost, {"plan", "--live", "bridged-pairs"});
  EXPECT_EQ(all["best_machine"], 1);
  EXPECT_TRUE(all["machines"][0]["all_reduce"].is_null());
  EXPECT_FALSE(says(all["machines"][0]["questions"].dump(), "GPU3"));
  EXPECT_EQ(answer(one_lost, {"plan", "--live", "bridged-pairs", "-n", "4"})["best_machine"], 0);
}

TEST_F(Plans, ADesktopHasFewLanes) {
  const auto plan = [&](const std::string& cpu, const std::string& slots) {
    std::ofstream(machine.file("pc.toml"))
        << "[machine]\ngpu = 'RTX 4090'\ncpu = '" << cpu << "'\n[[socket]]\nslots = [" << slots << "]\n";
    return machine.gpulink({"plan", "pc.toml"});
  };
  EXPECT_TRUE(says(plan("ryzen", "'gpu', 'gpu'").out, "PCIe 4.0 x8"));
  EXPECT_TRUE(says(plan("Core 14", "'gpu', 'gpu', 'gpu'").out, "PCIe 4.0 x4"));
  EXPECT_TRUE(says(plan("am4", "'gpu', {gpu = true, chipset = true}").out, "PCIe 4.0 x4"));
  EXPECT_TRUE(says(plan("trx50", "{gpu = true, count = 3}").out, "PCIe 4.0 x16"));
  EXPECT_TRUE(says(plan("ryzen", "{gpu = true, lanes = 16, count = 2}").err, "only 16 lanes"));
  EXPECT_TRUE(says(plan("ryzen", "{gpu = true, count = 6}").err, "too few slots"));
  EXPECT_EQ(plan("genoa", "{gpu = true, chipset = true}").status, 2);
  EXPECT_EQ(compared({"two-islands", "--cpu", "threadripper-pro"})[0]["p2p_jobs"], 1);
}

TEST_F(Plans, GpusWithoutP2pShareTheUplinkOfTheirSwitch) {
  const auto bus_with = [&](const std::string& gpu, const std::string& slots) {
    std::ofstream(machine.file("box.toml"))
        << "[machine]\ngpu = '" << gpu << "'\ncpu = 'milan'\n[[socket]]\nslots = [" << slots << "]\n";
    return compared({"box.toml"})[0]["all_reduce"]["bus_gb_per_s"].get<double>();
  };
  const std::string four = "'gpu', 'gpu', 'gpu', 'gpu'";
  EXPECT_GE(bus_with("RTX A6000", "[" + four + "]"), bus_with("RTX A6000", four));
  const double direct = bus_with("RTX 4090", four);
  EXPECT_NEAR(bus_with("RTX 4090", "[" + four + "]"), direct / 4, 0.01);
  EXPECT_TRUE(says(machine.gpulink({"plan", "box.toml"}).out, "a PCIe 4.0 x16 uplink that 4 GPUs share"));
}

TEST_F(Plans, TheNetworkLimitsAJobOnSeveralHosts) {
  const json machines = compared({"hgx-h100", "p100-nvlink", "--hosts", "4"});
  EXPECT_NEAR(machines[0]["all_reduce"]["bus_gb_per_s"], 8 * 48, 2);
  EXPECT_TRUE(says(machines[0]["bottleneck"], "8 NICs of 400 Gb/s"));
  EXPECT_TRUE(machines[1]["all_reduce"].is_null());
}

}  // namespace
}  // namespace gpulink::test
