// Projects how long a cluster takes, from the real schedules and a table of start-up costs.
//
//   projection [NAME=SECONDS]...   accepting 1,024 GPUs
//   projection host                a check of 8 H100, beside nvbandwidth
//   projection modes               each mode on 10,000 GPUs
//
// The first two exit with 1 if they miss their target.

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "core/base/decimal.hpp"
#include "core/input/description/examples.hpp"
#include "core/input/read_input.hpp"
#include "core/judge/collectives/trial_expectation.hpp"
#include "live/cluster/coordinator/network_estimate.hpp"
#include "live/cluster/fabric/uplink_check.hpp"
#include "live/cluster/rails/rail_schedule.hpp"
#include "live/measure/rank_schedule.hpp"
#include "live/node/check_plan.hpp"
#include "live/node/progress_estimate.hpp"

namespace {

using namespace gpulink;
using namespace std::chrono_literals;

constexpr int gpus_per_host = 8;
constexpr Bandwidth port_rate{50};
/// What a 400 Gb/s port delivers [NVIDIA/nccl-tests issue tracker, report 267].
constexpr Bandwidth delivered_rate{48};

struct Cost {
  std::string_view name;
  Seconds time;
  std::string_view origin;
  std::string_view meaning;
};

/// docs/benchmarks.md says how the measured ones were measured.
std::vector<Cost> usual_costs() {
  return {{"launch", 5s, "assumed", "the launcher starts and joins the ranks"},
          {"cuda", 110ms, "measured", "a process starts CUDA, for each GPU that it sees"},
          {"context", 77ms, "measured", "a context and its buffers"},
          {"exit", 85ms, "measured", "a process ends, for each context"},
          {"queue", 30ms, "measured", "a context makes and ends one more hardware queue"},
          {"nccl-load", 500ms, "measured", "NCCL loads its kernels, in all processes at once"},
          {"nccl-pair", 120ms, "measured", "NCCL connects two ranks, over sockets"},
          {"nccl-all", 10s, "assumed", "NCCL connects 1,024 ranks"},
          {"round", 10ms, "assumed", "rank 0 orders a round and collects it"}};
}

void set_cost(std::string_view argument, std::vector<Cost>& costs) {
  const std::size_t equals = argument.find('=');
  const auto cost = std::ranges::find(costs, argument.substr(0, equals), &Cost::name);
  const auto seconds = decimal_in(argument.substr(equals + 1));
  if (cost == costs.end() || !seconds || *seconds < 0)
    throw std::invalid_argument("usage: projection [NAME=SECONDS]..., with the names that it prints");
  cost->time = Seconds{*seconds};
  cost->origin = "given";
}

std::vector<Endpoint> gpus_of(int hosts) {
  std::vector<Endpoint> gpus;
  gpus.reserve(static_cast<std::size_t>(hosts) * gpus_per_host);
  for (int i = 0; i < hosts * gpus_per_host; ++i)
    gpus.push_back(Endpoint::of({i / gpus_per_host}, GpuIndex{i % gpus_per_host}));
  return gpus;
}

Host hgx_h100() {
  return read_paste(find_example("hgx-h100").text, "hgx-h100").at(0).result.hosts.at(0);
}

bool on_different_hosts(const Endpoint& a, const Endpoint& b) {
  return a.host != b.host;
}

struct Step {
  std::string_view name;
  std::size_t rounds = 0;
  Seconds starting{};
  Seconds measuring{};

  Seconds total() const { return starting + measuring; }
};

/// `check --nccl --racks` on 128 healthy hosts of 8 H100 and 8 rails, 32 of them to a leaf switch.
class ClusterAcceptance {
 public:
  explicit ClusterAcceptance(std::vector<Cost> costs) : costs_(std::move(costs)) {
    constexpr int hosts_per_leaf = 32;
    Host host = hgx_h100();
    RackMap map;
    for (int i = 0; i < hosts; ++i) {
      host.name = fmt::format("n{}", i);
      result_.hosts.push_back(host);
      if (i % hosts_per_leaf == 0) map.groups.push_back({fmt::format("leaf{}", map.groups.size())});
      map.groups.back().hosts.push_back(host.name);
    }
    result_.racks = map;
  }

  std::vector<Step> steps() {
    return {{"Launch", 0, cost("launch") + (cost("cuda") + cost("exit")) * gpus_per_host},
            within_hosts(),
            all_reduce(),
            between_ranks(),
            rails(),
            uplinks()};
  }

 private:
  static constexpr int hosts = 128;
  static constexpr int queues_of_a_check = 2;
  static constexpr int default_queues = 8;
  static constexpr int queues_of_a_rail = 32;

  Seconds cost(std::string_view name) const { return std::ranges::find(costs_, name, &Cost::name)->time; }
  /// The driver is taken to serve the GPUs of a host one after the other.
  Seconds contexts_of_a_host(int queues) const {
    return (cost("context") + cost("queue") * (queues - queues_of_a_check)) * gpus_per_host;
  }
  Seconds processes_of_a_host(int queues) const {
    return (cost("cuda") + cost("exit")) * gpus_per_host + contexts_of_a_host(queues);
  }
  NetworkPace pace(Bandwidth rate) const { return {.round = cost("round"), .rate = rate}; }

  Seconds rail_round(const Sampling& sampling) const {
    const Flow flow{.source = {{0}}, .destination = {{1}}, .bytes = rail_message_size(port_rate, {})};
    return guess_duration({.flows = {flow, {.source = {{2}}, .destination = {{3}}}}}, sampling,
                          pace(delivered_rate));
  }

  Step within_hosts() const {
    const Schedule schedule = plan_check(result_.hosts.front(), gpus_of(1)).schedule;
    return {"Within the hosts", schedule.size(), processes_of_a_host(queues_of_a_check),
            guess_duration(schedule, {})};
  }

  Step all_reduce() const {
    constexpr int most_runs = 25;
    const Bytes bytes = saturating_size(result_, gpus_of(hosts));
    return {"All-reduce", 1, processes_of_a_host(default_queues) + cost("nccl-load") + cost("nccl-all"),
            bytes * 2 / (delivered_rate * gpus_per_host) * most_runs};
  }

  Step between_ranks() const {
    Step step{"Between ranks", 0, contexts_of_a_host(default_queues)};
    check_ranks(gpus_of(hosts), on_different_hosts, Path::staged_mpi, [&](const Round& round) {
      ++step.rounds;
      step.measuring += guess_duration(round, {.least_time = 2ms, .time_limit = 30ms}, pace({20}));
    });
    return step;
  }

  /// All rails connect at once, and are then measured in turn.
  Step rails() {
    const std::vector<RailTurn> turns = rail_turns(hosts);
    for (const RailTurn& turn : turns) {
      for (const auto& [from, to] : turn)
        connected_.insert({{static_cast<int>(from)}, {static_cast<int>(to)}});
    }
    const std::size_t rounds = turns.size() * gpus_per_host + 1;
    return {"Rails", rounds,
            processes_of_a_host(queues_of_a_rail) + cost("nccl-load") + cost("nccl-pair") * turns.size(),
            rail_round(rail_sampling) * rounds};
  }

  Step uplinks() {
    Step step{"Uplinks"};
    FabricLoader loader{
        .run = [&](const std::vector<HostPair>& pairs, LoadPurpose /*any*/, const Sampling& sampling) {
          std::vector<CarriedFlow> flows;
          std::map<HostIndex, int> new_connections;
          int turns = 0;
          for (const auto& [from, to] : pairs) {
            flows.push_back({from, to, "", delivered_rate});
            if (connected_.emplace(from, to).second)
              turns = std::max({turns, ++new_connections[from], ++new_connections[to]});
          }
          ++step.rounds;
          step.starting += cost("nccl-pair") * turns;
          step.measuring += rail_round(sampling);
          return flows;
        }};
    for (HostIndex host; host.value < hosts; ++host.value) loader.hosts.insert(host);
    check_uplinks(result_, {}, loader, [&](const FabricLoad& load) { result_.fabric_loads.push_back(load); });
    return step;
  }

  std::vector<Cost> costs_;
  Result result_;
  std::set<HostPair> connected_;
};

/// Returns whether it meets the target.
bool project_acceptance(const std::vector<Cost>& costs) {
  constexpr Seconds target = 60s;
  fmt::print(
      "Projected, not measured: check --nccl --racks on 1,024 healthy GPUs with 8 rails of 400 Gb/s.\n\n");
  for (const Cost& cost : costs)
    fmt::print("{:<12}{:>7.3f} s  {:<10}{}\n", cost.name, cost.time.count(), cost.origin, cost.meaning);
  fmt::print("\n{:<18}{:>8}{:>12}{:>12}\n", "Step", "rounds", "starting", "measuring");
  const auto print = [](const Step& step) {
    fmt::print("{:<18}{:>8}{:>10.1f} s{:>10.1f} s\n", step.name, step.rounds, step.starting.count(),
               step.measuring.count());
  };
  const std::vector<Step> steps = ClusterAcceptance(costs).steps();
  Step all{"All"};
  for (const Step& step : steps) {
    print(step);
    all = {all.name, all.rounds + step.rounds, all.starting + step.starting, all.measuring + step.measuring};
  }
  print(all);
  const Step longest = std::ranges::max(steps, {}, &Step::total);
  fmt::print(
      "\nProjected: {:.0f} s, which {} the target of {:.0f} s. The longest step is \"{}\", with {:.0f} "
      "s.\n\n",
      all.total().count(), all.total() <= target ? "meets" : "MISSES", target.count(), longest.name,
      longest.total().count());
  return all.total() <= target;
}

/// Returns whether it meets the target.
bool project_host(const std::vector<Cost>& costs) {
  constexpr Seconds target = 3s;
  // Measured on one H100, as docs/benchmarks.md says.
  constexpr Seconds eight_contexts = 525ms + 260ms;
  constexpr Seconds peer_for_one_gpu = 9s;
  // For each pair and test, nvbandwidth takes 3 samples of 4 + 16 copies of 512 MiB [its common.h and
  // memcpy.cpp].
  constexpr Bytes peer_for_one_pair = mebibytes(512) * 3 * (4 + 16);
  constexpr Bandwidth nvlink_copy{370};

  const Schedule schedule = plan_check(hgx_h100(), gpus_of(1)).schedule;
  const Seconds starting = std::ranges::find(costs, "cuda", &Cost::name)->time * gpus_per_host;
  const Seconds measuring = guess_duration(schedule, {});
  const Seconds ours = starting + eight_contexts + measuring;
  const Seconds theirs = peer_for_one_gpu * gpus_per_host +
                         peer_for_one_pair / nvlink_copy * 2 * gpus_per_host * (gpus_per_host - 1);
  fmt::print("Projected, not measured: a check of 8 healthy H100 on NVSwitch.\n\n");
  fmt::print("{:.2f} s  starting CUDA, for one GPU after the other\n", starting.count());
  fmt::print("{:.2f} s  making eight contexts and ending them\n", eight_contexts.count());
  fmt::print("{:.2f} s  {} rounds\n\n", measuring.count(), schedule.size());
  fmt::print("Projected: {:.1f} s, which {} the target of {:.0f} s. nvbandwidth would take {:.0f} s.\n",
             ours.count(), ours <= target ? "meets" : "MISSES", target.count(), theirs.count());
  return ours <= target;
}

void project_modes() {
  constexpr int hosts = 1250;
  const NetworkPace pace{.round = 10ms, .tiny_message = 20us, .rate = {20}};
  const Sampling sampling{.least_time = 5ms, .time_limit = 100ms};
  const std::vector<Endpoint> gpus = gpus_of(hosts);
  fmt::print("Projected, not measured: {} hosts of {} GPUs, {} GB/s a host, {} a tiny message, {} a round.\n",
             hosts, gpus_per_host, pace.rate.gb_per_s, to_string(pace.tiny_message), to_string(pace.round));
  const auto project = [&](std::string_view what, const RoundSource& source) {
    std::size_t rounds = 0;
    std::size_t cells = 0;
    Seconds time{};
    source([&](const Round& round) {
      ++rounds;
      cells += round.flows.size();
      time += guess_duration(round, sampling, pace);
    });
    fmt::print("{:<12}{:>12} rounds{:>12} cells  {}\n", what, rounds, cells, rough_duration(time));
  };
  project("check",
          [&](const RoundSink& sink) { check_ranks(gpus, on_different_hosts, Path::staged_mpi, sink); });
  for (const Mode mode : {Mode::sample, Mode::pairs, Mode::all_to_all, Mode::one_to_one}) {
    const Sweep sweep{
        .mode = mode, .sizes = {Bytes{8}, kibibytes(64), mebibytes(4)}, .quantities = {Quantity::delay}};
    project(name(mode), [&](const RoundSink& sink) {
      sweep_ranks(gpus, on_different_hosts, sweep, Path::staged_mpi, sink);
    });
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (arguments == std::vector<std::string_view>{"modes"}) {
    project_modes();
    return 0;
  }
  std::vector<Cost> costs = usual_costs();
  if (arguments == std::vector<std::string_view>{"host"}) return project_host(costs) ? 0 : 1;
  for (const std::string_view argument : arguments) set_cost(argument, costs);
  return project_acceptance(costs) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
