#include <fstream>

#include "e2e/answers.hpp"

namespace gpulink::test {
namespace {

class Advises : public testing::Test {
 protected:
  json layouts(Arguments arguments, const Environment& environment = {}) const {
    arguments.insert(arguments.begin(), "advise");
    return answer(machine, arguments, 0, environment)["layouts"];
  }

  /// "2x2 [0,2,1,3]".
  static std::string shape(const json& layout) {
    return layout["tensor_parallel"].dump() + "x" + layout["pipeline_parallel"].dump() + " " +
           layout["order"].dump();
  }

  std::string best(const Arguments& arguments, const Environment& environment = {}) const {
    return shape(layouts(arguments, environment).at(0));
  }

  std::string described(const std::string& text) const {
    std::ofstream(machine.file("box.toml")) << "[machine]\n" << text << "\n";
    return "box.toml";
  }

  std::string bridged(int gpus, const std::string& groups) const {
    return described("gpu = 'RTX A6000'\ncpu = 'milan'\n[[socket]]\nslots = [{gpu = true, count = " +
                     std::to_string(gpus) + "}]\n[nvlink]\ngroups = " + groups);
  }

  Machine machine{"two-islands"};
};

TEST_F(Advises, EachGroupGetsABridge) {
  const json all = layouts({bridged(4, "[[0, 2], [1, 3]]")});
  EXPECT_EQ(shape(all[0]), "2x2 [0,2,1,3]");
  EXPECT_EQ(all[0]["environment"],
            json({{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}, {"CUDA_VISIBLE_DEVICES", "0,2,1,3"}}));
  EXPECT_GT(all[0]["all_reduce"]["bus_gb_per_s"], all.back()["all_reduce"]["bus_gb_per_s"]);
  EXPECT_TRUE(says(all.back()["reason"], "will drop its fast custom all-reduce"));
  EXPECT_EQ(best({bridged(6, "[[0, 3], [1, 5], [2, 4]]")}), "2x3 [0,3,1,5,2,4]");
  EXPECT_EQ(best({bridged(4, "[[1, 3]]")}), "2x2 [0,2,1,3]");
  EXPECT_EQ(best({bridged(3, "[[1, 2]]"), "-n", "2"}), "2x1 [1,2]");
}

TEST_F(Advises, AGpuThatCheckKeepsJobsOffIsUsedOnlyWhenNeeded) {
  const std::string paste = GPULINK_SOURCE_DIR "/web/paste/examples/slow-gpu.txt";
  for (const json& layout : layouts({paste})) {
    for (const int gpu : layout["order"]) EXPECT_NE(gpu, 2) << layout;
  }
  EXPECT_EQ(layouts({paste, "-n", "4"}).at(0)["order"].size(), 4U);
}

TEST_F(Advises, PickAndRunGiveTheSameOrder) {
  const std::string box = bridged(4, "[[0, 2], [1, 3]]");
  const json group = answer(machine, {"pick", "-n", "4", "--from", box})["groups"][0];
  EXPECT_EQ(group["gpus"].dump(), "[0,1,2,3]");
  EXPECT_EQ(group["order"].dump(), "[0,2,1,3]");
  EXPECT_TRUE(
      says(machine.gpulink({"pick", "-n", "4", "--env", "--from", box}).out, "CUDA_VISIBLE_DEVICES=0,2,1,3"));
  EXPECT_EQ(
      answer(machine, {"run", "-n", "4", "--dry-run", "--from", box})["environment"]["CUDA_VISIBLE_DEVICES"],
      "0,2,1,3");
}

TEST_F(Advises, TheLinksDecideTheSizes) {
  EXPECT_EQ(best({"--example", "hgx-h100"}), "8x1 [0,1,2,3,4,5,6,7]");
  EXPECT_EQ(best({"--example", "hgx-h100", "-n", "3"}).substr(0, 3), "1x3");
  EXPECT_EQ(best({"--example", "hgx-h100", "-n", "1"}).substr(0, 3), "1x1");
  EXPECT_EQ(best({"--example", "dgx-1"}), "4x2 [0,3,1,2,4,7,5,6]");
  EXPECT_EQ(best({"--example", "dgx-1", "--for", "torchrun"}).substr(0, 3), "8x1");
  EXPECT_EQ(best({"--example", "geforce-8"}).substr(0, 3), "1x8");
  EXPECT_EQ(best({}), "2x2 [0,1,2,3]");
}

TEST_F(Advises, OnlyTheJobsGpusAreUsed) {
  const json first = layouts({}, {{"CUDA_VISIBLE_DEVICES", "3,2"}})[0];
  EXPECT_EQ(shape(first), "2x1 [2,3]");
  EXPECT_EQ(first["environment"]["CUDA_VISIBLE_DEVICES"], "2,3");
  EXPECT_EQ(machine.gpulink({"advise", "-n", "5"}).status, 1);
}

TEST_F(Advises, LayoutsThatDoNotHoldTheModelAreDropped) {
  for (const char* size :
       {"100B", "200GB", "186 GiB", "200b-fp8", "8x12.5B", "0.2TB", "400B-Q3_K_M", "500Bq2"}) {
    for (const json& layout : layouts({"--example", "bridged-pairs", "--model-size", size}))
      EXPECT_NEAR(layout["weights_per_gpu_bytes"].get<double>(), 50e9, 1e8) << size;
  }
  const Outcome nowhere = machine.gpulink({"advise", "--example", "bridged-pairs", "--model-size", "405B"});
  EXPECT_EQ(nowhere.status, 1);
  EXPECT_TRUE(says(nowhere.err, "810 GB of weights do not fit"));
  for (const char* size : {"70", "big", "0B", "70Bq7", "1e99GB", ""})
    EXPECT_EQ(machine.gpulink({"advise", "--model-size", size}).status, 2) << size;
}

TEST_F(Advises, GpusStayIdleOnlyIfTheModelLeavesRoom) {
  const std::string box = bridged(3, "[[1, 2]]");
  EXPECT_EQ(best({box, "--model-size", "70GB"}), "2x1 [1,2]");
  EXPECT_EQ(layouts({box, "--model-size", "90GB"}).at(0)["order"].size(), 3U);
  EXPECT_EQ(layouts({box, "--model-size", "70GB", "--for", "torchrun"}).at(0)["order"].size(), 3U);
}

TEST_F(Advises, MixedCardsAreGroupedByModelAndOnlyLlamaCppSplitsByMemory) {
  const std::string box = described(
      "cpu = 'milan'\n[[socket]]\nslots = [{gpu = 'RTX A6000'}, {gpu = 'RTX A5000'}, {gpu = 'RTX A6000'}, "
      "{gpu = 'RTX A5000'}]");
  EXPECT_EQ(best({box}), "2x2 [0,2,1,3]");
  EXPECT_EQ(machine.gpulink({"advise", box, "--model-size", "120GB"}).status, 1);
  EXPECT_EQ(best({box, "--model-size", "120GB", "--for", "llama.cpp"}).substr(0, 3), "1x4");
}

TEST_F(Advises, ABareMatrixGivesAnAssumedBandwidthAndDropsNothing) {
  std::ofstream(machine.file("paste")) << "\tGPU0\tGPU1\nGPU0\t X \tNV4\nGPU1\tNV4\t X \n";
  const json advice = answer(machine, {"advise", "paste", "--model-size", "405B"});
  EXPECT_EQ(shape(advice["layouts"][0]), "2x1 [0,1]");
  EXPECT_EQ(advice["layouts"][0]["all_reduce"]["basis"], "assumed");
  EXPECT_TRUE(says(advice["notes"].dump(), "the model may not fit"));
}

TEST_F(Advises, ALostGpuWithoutANumberMayBeAnyGpu) {
  std::ofstream(machine.file("matrix")) << "\tGPU0\tGPU1\nGPU0\t X \tNV4\nGPU1\tNV4\t X \n";
  std::ofstream(machine.file("log"))
      << "[100.000000] NVRM: Xid (PCI:0000:91:00): 79, pid=1, GPU has fallen off the bus.\n";
  for (const char* command : {"advise", "pick"}) {
    const Outcome outcome = machine.gpulink({command, "--from", "log", "matrix"});
    EXPECT_EQ(outcome.status, 1) << command;
    EXPECT_TRUE(says(outcome.err, "Each of GPUs 0,1 may be GPU 0000:91:00.0, which fails with gpu-lost"));
  }
}

TEST_F(Advises, GpusThatTheFrameworkRefusesGetTheFirstNote) {
  const auto advice = [&](const char* example, const char* framework) {
    return answer(machine, {"advise", "--example", example, "--for", framework});
  };
  EXPECT_TRUE(says(advice("two-islands", "sglang")["notes"][0], "need a Turing GPU or newer"));
  const json pascal = advice("p100-nvlink", "vllm");
  EXPECT_TRUE(says(pascal["notes"][0], "need a Turing GPU or newer"));
  EXPECT_FALSE(says(pascal["layouts"].dump(), "custom all-reduce"));
  EXPECT_FALSE(says(advice("two-islands", "llama.cpp")["notes"].dump(), "Turing"));
  EXPECT_FALSE(says(advice("hgx-h100", "vllm")["notes"].dump(), "Turing"));
}

TEST_F(Advises, MeasuredCopiesGiveTheRateOfAnNvlink) {
  std::ofstream(machine.file("paste"))
      << "\tGPU0\tGPU1\nGPU0\t X \tNV2\nGPU1\tNV2\t X \n\n"
         "Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)\n"
         "   D\\D     0      1\n     0 740.00  40.00\n     1  39.00 740.00\n";
  const json all_reduce = layouts({"paste"})[0]["all_reduce"];
  EXPECT_EQ(all_reduce["basis"], "estimated");
  EXPECT_NEAR(all_reduce["bus_gb_per_s"], 39 / 0.84 * 0.8, 0.5);
}

TEST_F(Advises, HalfOfABidirectionalResultStandsInForOneWay) {
  std::ofstream(machine.file("paste"))
      << "Bidirectional P2P=Enabled Bandwidth Matrix (GB/s)\n"
         "   D\\D     0      1\n     0 830.00   6.00\n     1   6.00 830.00\n";
  const json all = layouts({"paste"});
  EXPECT_EQ(shape(all[0]), "1x2 [0,1]");
  EXPECT_NEAR(all[1]["all_reduce"]["bus_gb_per_s"], 3, 0.01);
}

TEST_F(Advises, AnExampleNeedsNoFlag) {
  EXPECT_EQ(layouts({"bridged-pairs"}), layouts({"--example", "bridged-pairs"}));
}

TEST_F(Advises, TheOnlyTwoGpusWithActiveNvlinksAreAPair) {
  std::ofstream paste(machine.file("paste"));
  for (int gpu = 0; gpu < 3; ++gpu) {
    paste << "GPU " << gpu << ": NVIDIA RTX A6000 (UUID: GPU-00000000-0000-0000-0000-00000000000" << gpu
          << ")\n";
    for (int link = 0; link < 4; ++link)
      paste << "\t Link " << link << (gpu == 1 ? ": <inactive>\n" : ": 14.062 GB/s\n");
  }
  paste.close();
  const json pair = layouts({"paste", "-n", "2"})[0];
  EXPECT_EQ(shape(pair), "2x1 [0,2]");
  EXPECT_TRUE(says(pair["reason"], "has NVLink"));
}

TEST(AdviceOnState, ALostGpuExplainsTheNumbersAndAnOddCountTheRanking) {
  const Machine machine("hgx-h100", R"({"gpus": {"0": {"state": "lost"}}})");
  const json four = answer(machine, {"advise", "-n", "4", "--for", "vllm"});
  EXPECT_TRUE(says(four["notes"].dump(), "may not start while GPU0 is lost"));
  EXPECT_TRUE(says(four["notes"].dump(), "CUDA does not count GPU0"));
  EXPECT_FALSE(says(four["notes"].dump(), "comes first only"));
  const std::string seven = answer(machine, {"advise", "--for", "torchrun"})["notes"].dump();
  EXPECT_TRUE(says(seven, "#1 comes first only because it uses all 7 GPUs. If the model fits in 4, #2"));
  EXPECT_FALSE(says(seven, "may not start"));
}

TEST(AdviceOnState, BusyAndFailingGpusAreLeftOut) {
  const Machine machine("hgx-h100", R"({"gpus": {"1": {"state": "lost"},
      "2": {"processes": {"4242": {"name": "python", "memory_mib": 9000}}}}})");
  const json advice = answer(machine, {"advise"});
  EXPECT_EQ(column(advice["left_out"], "gpu"), "[1,2]");
  for (const json& layout : advice["layouts"]) {
    for (const int gpu : layout["order"]) EXPECT_TRUE(gpu != 1 && gpu != 2) << layout;
  }
  EXPECT_EQ(answer(machine, {"advise", "--include-busy"})["layouts"][0]["order"].size(), 7U);
}

TEST(AdviceOnState, BrokenP2pIsAvoidedAndOnlyThenDisabled) {
  const Machine machine("two-islands", R"({"paths": {"0<>1": {"fault": "flip", "only": "peer-access"}}})");
  ASSERT_EQ(machine.gpulink({"check", "-o", "result.jsonl"}).status, 1);
  const json others = answer(machine, {"advise", "--measured", "result.jsonl"})["layouts"][0];
  EXPECT_EQ(others["order"].dump(), "[2,3]");
  EXPECT_FALSE(others["environment"].contains("NCCL_P2P_DISABLE"));
  const json forced =
      answer(machine, {"advise", "result.jsonl", "--visible", "0,1", "--for", "vllm"})["layouts"];
  EXPECT_EQ(forced[0]["environment"]["NCCL_P2P_DISABLE"], "1");
  EXPECT_EQ(forced[1]["command"].back(), "--disable-custom-all-reduce");
  const json llama = answer(machine, {"advise", "result.jsonl", "--visible", "0,1", "--for", "llama.cpp"});
  EXPECT_TRUE(says(llama["layouts"][0]["reason"], "GGML_CUDA_NO_PEER_COPY"));
  const json all = answer(machine, {"advise", "--measured", "result.jsonl", "-n", "4"})["layouts"][0];
  EXPECT_EQ(all["order"].size(), 4U);
  EXPECT_EQ(all["environment"]["NCCL_P2P_DISABLE"], "1");

  ASSERT_EQ(machine.gpulink({"check", "--gpus", "0,1", "-o", "pair.jsonl"}).status, 1);
  const json untested = answer(machine, {"advise", "--measured", "pair.jsonl"})["layouts"][0];
  EXPECT_EQ(untested["order"].dump(), "[2,3]");
  EXPECT_EQ(untested["environment"]["NCCL_P2P_DISABLE"], "1");
}

TEST(AdviceOnState, NvlinksOnWhichNcclWorkedStayOn) {
  json paths;
  for (const char* pair : {"0<>2", "0<>3", "1<>2", "1<>3"})
    paths[pair] = {{"fault", "flip"}, {"only", "nccl"}};
  const Machine machine("bridged-pairs", json{{"paths", paths}}.dump());
  ASSERT_EQ(machine.gpulink({"check", "--nccl", "-o", "result.jsonl"}).status, 1);
  const json best = answer(machine, {"advise", "--measured", "result.jsonl"})["layouts"][0];
  EXPECT_EQ(best["tensor_parallel"], 2);
  EXPECT_EQ(best["environment"]["NCCL_P2P_LEVEL"], "NVL");
}

TEST(AdviceOnState, AMeasuredAllReduceReplacesTheEstimate) {
  const Machine machine("bridged-pairs");
  const json check = answer(machine, {"check", "--nccl", "--gpus", "0,1", "-o", "result.jsonl"});
  const json all_reduce =
      answer(machine, {"advise", "result.jsonl", "--visible", "0,1"})["layouts"][0]["all_reduce"];
  EXPECT_EQ(all_reduce["basis"], "simulated");
  EXPECT_NEAR(all_reduce["bus_gb_per_s"], check["nccl"][0]["bus_gb_per_s"], 0.01);
}

TEST_F(Advises, TheLastLineIsTheCommand) {
  const std::string box = bridged(4, "[[0, 2], [1, 3]]");
  const std::vector<std::pair<std::string, std::string>> commands{
      {"vllm", "vllm serve MODEL --tensor-parallel-size 2 --pipeline-parallel-size 2"},
      {"sglang", "python3 -m sglang.launch_server --model-path MODEL --tp-size 2 --pp-size 2"},
      {"llama.cpp", "llama-server --model MODEL --n-gpu-layers 999 --split-mode layer"},
      {"torchrun", "torchrun --standalone --nproc_per_node 4 SCRIPT"}};
  for (const auto& [framework, command] : commands) {
    const std::string out = machine.gpulink({"advise", box, "--for", framework}).out;
    EXPECT_TRUE(
        out.ends_with("\nCUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0,2,1,3 " + command + "\n"))
        << out;
  }
}

}  // namespace
}  // namespace gpulink::test
