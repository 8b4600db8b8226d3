// Alternates gpulink and nccl-tests on the same ranks, and compares their bus bandwidth and their time to an
// answer. nccl-tests gets the NCCL that gpulink chose.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "core/base/median.hpp"
#include "support/process.hpp"

namespace {

using namespace gpulink;
using namespace gpulink::test;
using nlohmann::json;

constexpr double allowed_difference = 0.05;
constexpr double least_speed_up = 3;

struct Timed {
  std::string output;
  double seconds = 0;
};

/// Starts a rank of the peer as gpulink started its own for this row.
Arguments conditions_of(const json& row) {
  std::string script = "export LD_PRELOAD=\"$0\"; ";
  std::set<std::string> gpus;
  for (const json& gpu : row.at("gpus")) gpus.insert(gpu.at("host").dump() + gpu.at("gpu").dump());
  // NCCL accepts two ranks on one GPU only if they seem to be on different hosts.
  if (gpus.size() < row.at("gpus").size())
    script += "export NCCL_HOSTID=peer-$$ NCCL_SOCKET_IFNAME=lo NCCL_TESTS_DEVICE=0; ";
  return {"sh", "-c", script + "exec \"$@\"", row.at("library").get<std::string>()};
}

struct Bench {
  std::string peer;
  int runs = 0;
  Arguments launcher;
  std::map<std::string, std::vector<double>> samples;

  Timed run(const std::string& program, const Arguments& arguments, const Arguments& wrapper = {}) const {
    Arguments command = launcher;
    command.insert(command.end(), wrapper.begin(), wrapper.end());
    command.push_back(program);
    command.insert(command.end(), arguments.begin(), arguments.end());
    const auto start = std::chrono::steady_clock::now();
    const Outcome outcome = Process(command, {}).wait();
    if (outcome.status != 0)
      throw std::runtime_error(fmt::format("{} failed:\n{}{}", program, outcome.out, outcome.err));
    return {outcome.out, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  }

  /// Keeps the out-of-place bus bandwidth of each size, which is what gpulink measures.
  void run_peer(std::uint64_t largest, const json& ours) {
    const Timed sweep = run(peer, {"-b", "8", "-e", std::to_string(largest), "-f", "2"}, conditions_of(ours));
    samples["peer seconds"].push_back(sweep.seconds);
    std::istringstream lines(sweep.output);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::uint64_t bytes = 0;
      std::string skipped;
      double bus = 0;
      // size, count, type, redop, root, time, algbw, busbw
      if (words >> bytes >> skipped >> skipped >> skipped >> skipped >> skipped >> skipped >> bus)
        samples[fmt::format("peer {}", bytes)].push_back(bus);
    }
  }

  json run_gpulink(const std::string& name, const Arguments& arguments) {
    const Timed timed =
        run(std::filesystem::read_symlink("/proc/self/exe").parent_path() / "gpulink", arguments);
    const json output = json::parse(timed.output);
    if (output.at("provenance") != "measured") throw std::runtime_error("gpulink's results are simulated");
    samples[name + " seconds"].push_back(timed.seconds);
    for (const json& row : output.at("nccl")) {
      const std::string key = name + " " + row.at("bytes").dump();
      const double bus = row.at("bus_gb_per_s");
      samples[key].push_back(bus);
      samples[key + " by mean"].push_back(bus * row.at("median_s").get<double>() /
                                          row.at("mean_s").get<double>());
    }
    return output.at("nccl").at(0);
  }

  double median(const std::string& name) { return median_of(samples.at(name)); }
  std::string spread(const std::string& name) {
    const auto [least, most] = std::ranges::minmax(samples.at(name));
    return fmt::format("{:.3g} ({:.3g}-{:.3g})", median(name), least, most);
  }

  bool compare_bandwidth(const std::string& name, std::uint64_t bytes) {
    const std::string ours = fmt::format("{} {}", name, bytes);
    const std::string theirs = fmt::format("peer {}", bytes);
    const double difference = median(ours) / median(theirs) - 1;
    const bool met = std::abs(difference) <= allowed_difference;
    fmt::print("{:<8}{:>6} MiB {:>20} {:>20} {:>+7.1f}% {:<7}{:>+7.1f}%\n", name, bytes >> 20U, spread(ours),
               spread(theirs), difference * 100, met ? "met" : "MISSED",
               (median(ours + " by mean") / median(theirs) - 1) * 100);
    return met;
  }
};

bool compare(Bench bench, const std::filesystem::path& site) {
  // Ranks that share a GPU have no normal range. With a site's minimum, their answer is a judged one too.
  std::ofstream(site) << "[floors]\nall_reduce = 0.01\n";
  std::uint64_t largest = 0;
  for (int run = 0; run < bench.runs; ++run) {
    const json row = bench.run_gpulink("check", {"check", "--nccl", "--site", site, "--json"});
    if (row.at("expected").is_null()) throw std::runtime_error("gpulink did not judge its all-reduce");
    if (run == 0) {
      largest = row.at("bytes");
      fmt::print("{} ranks, NCCL {} at {}, over {}\n", row.at("ranks").dump(), row.at("version").dump(),
                 row.at("library").dump(), row.at("transports").dump());
    }
    bench.run_peer(largest, row);
    bench.run_gpulink("measure", {"measure", "--collective", "all-reduce", "--json", "--repeats", "20",
                                  "--sizes", fmt::format("{}:{}", largest / 4, largest)});
  }
  fmt::print("Measured: medians and ranges of {} interleaved runs.\n", bench.runs);
  // gpulink reports its median time, and nccl-tests its mean. The last column compares the two means.
  fmt::print("{:<18} {:>20} {:>20} {:>23}\n", "bus GB/s", "gpulink", "nccl-tests", "by mean");
  bool all_met = bench.compare_bandwidth("check", largest);
  for (std::uint64_t bytes = largest / 4; bytes <= largest; bytes *= 2)
    all_met = bench.compare_bandwidth("measure", bytes) && all_met;
  const double speed_up = bench.median("peer seconds") / bench.median("check seconds");
  fmt::print(
      "Seconds: check --nccl {}, nccl-tests from 8 B {}. That is {:.1f} times sooner; the target of {} is "
      "{}.\n",
      bench.spread("check seconds"), bench.spread("peer seconds"), speed_up, least_speed_up,
      speed_up >= least_speed_up ? "met" : "MISSED");
  return all_met && speed_up >= least_speed_up;
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argv + 1, argv + argc);
  if (arguments.size() < 3 || std::stoi(arguments[1]) < 1) {
    throw std::invalid_argument(
        "usage: versus-nccl-tests ALL_REDUCE_PERF RUNS LAUNCHER..., such as: versus-nccl-tests "
        "./all_reduce_perf 3 mpirun --bind-to none -n 8");
  }
  // In the current folder, which the ranks of other hosts share.
  const std::filesystem::path site = std::filesystem::absolute("versus-nccl-tests.toml");
  const bool met =
      compare({arguments[0], std::stoi(arguments[1]), {arguments.begin() + 2, arguments.end()}}, site);
  std::filesystem::remove(site);
  return met ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
