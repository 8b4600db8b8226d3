#include "live/cluster/coordinator/rank_flows.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/judge/network/retests.hpp"
#include "core/model/pinned_nic.hpp"
#include "live/cluster/fabric/rank_loader.hpp"

namespace gpulink {

using namespace std::chrono_literals;

std::vector<Endpoint> usable_endpoints(const JobLayout& layout, const Result& result) {
  std::set<std::pair<HostIndex, GpuIndex>> skipped;
  for (const Skip& skip : result.skips) skipped.emplace(skip.host, skip.gpu);
  std::vector<Endpoint> usable;
  for (const auto& [endpoint, assignment] : layout.assignments) {
    if (!endpoint.is_gpu() || !skipped.contains({endpoint.host, endpoint.gpu()})) usable.push_back(endpoint);
  }
  return usable;
}

RankFlows::RankFlows(Ranks& ranks, Recorder& recorder, const RunOptions& options, const JobRequest& request,
                     const JobLayout& layout, const JobPlan& plan)
    : ranks_(ranks),
      recorder_(recorder),
      options_(options),
      request_(request),
      layout_(layout),
      plan_(plan),
      network_(ranks, layout, options.timeout) {}

void RankFlows::open_endpoints(const std::map<Rank, OpenEndpoints>& orders) {
  std::set<Rank> participants;
  for (const auto& [rank, order] : orders) {
    ranks_.tell(rank, order);
    participants.insert(rank);
  }
  for (const EndpointsOpened& opened : ranks_.gather<EndpointsOpened>(participants)) {
    for (const Skip& skip : opened.skips) recorder_.add(skip);
  }
}

void RankFlows::find_pace() {
  recorder_.set_activity("trying the network");
  const EndpointBinding& far = layout_.memories.back();
  const auto elsewhere = std::ranges::find_if(layout_.memories, [&](const EndpointBinding& binding) {
    return binding.endpoint.host != far.endpoint.host;
  });
  const EndpointBinding& near = elsewhere == layout_.memories.end() ? layout_.memories.front() : *elsewhere;
  open_endpoints({{Rank{near.endpoint.number}, {{near}}}, {Rank{far.endpoint.number}, {{far}}}});
  const auto time = [&](Bytes size) {
    std::vector<Cell> cells{{.flow = {.source = near.endpoint,
                                      .destination = far.endpoint,
                                      .path = request_.cluster ? Path::tcp : Path::mpi,
                                      .quantity = Quantity::delay,
                                      .bytes = size}}};
    network_.measure_unrecorded(cells, {.repeats = 3});
    return cells.front();
  };
  const auto rate = time(mebibytes(1)).bandwidth();
  const auto start = WallClock::now();
  const Cell tiny = time(Bytes{8});
  network_.forget_nic_uses();
  if (rate && tiny.is_measured()) pace_ = {WallClock::now() - start, tiny.time.median, *rate};
}

Seconds RankFlows::guess_duration(const Round& round) const {
  return gpulink::guess_duration(round, request_.sampling, pace_);
}

void RankFlows::measure(ProgressEstimate& progress, const std::function<void()>& between_rounds) {
  recorder_.set_activity("opening the endpoints");
  std::map<Rank, OpenEndpoints> orders;
  for (const Endpoint& endpoint : endpoints()) {
    const Assignment& assignment = layout_.assignments.at(endpoint);
    orders[assignment.rank].bindings.push_back(assignment.binding);
    orders[assignment.rank].shares_gpu = layout_.shares_gpu;
  }
  open_endpoints(orders);
  for (const std::string& note : plan_.notes(endpoints())) recorder_.add_note(note);
  plan_.for_each_round(endpoints(), [&](const Round& round) {
    if (recorder_.has(round)) return;
    options_.on_progress(progress.now());
    measure(round, request_.sampling, 1);
    progress.finish(guess_duration(round));
    between_rounds();
  });
  retest_suspects();
}

/// A retest lasts longer than a passing disturbance does.
void RankFlows::retest_suspects() {
  constexpr int passes = 3;
  const Sampling thorough{.least_time = 300ms, .time_limit = 500ms, .keep_raw = request_.sampling.keep_raw};
  for (int pass = 0; pass < passes && plan_.needs_retests(); ++pass) {
    const std::vector<Flow> suspects = suspects_to_retest(recorder_.result(), options_.floors);
    if (suspects.empty()) break;
    const std::vector<Endpoint> open = endpoints();
    for (const Flow& flow : suspects) {
      if (std::ranges::binary_search(open, flow.source) && std::ranges::binary_search(open, flow.destination))
        measure({.flows = {flow}}, thorough, 2);
    }
  }
}

void RankFlows::measure(const Round& round, const Sampling& sampling, int attempt) {
  if (attempt > 1) attempt += recorder_.earlier_retests();
  std::vector<Cell> cells = recorder_.begin_round(round, attempt);
  network_.measure(cells, sampling);
  recorder_.add(cells);
  for (const NicUse& use : network_.take_nic_uses()) {
    recorder_.add(use);
    const std::string pinned = pinned_nic(request_.nic).value_or("");
    if (pinned.empty() || std::ranges::count(use.nics, device_of_nic(pinned)) > 0) continue;
    recorder_.add_note(fmt::format("--nic {} had no effect on {}: {} sent through {}.", pinned,
                                   recorder_.result().host(use.sender.host).name, name(use.path),
                                   fmt::join(use.nics, " and ")));
  }
}

FabricLoader RankFlows::loader() {
  return loader_over_ranks(network_, recorder_, endpoints(), plan_.path(), pace_.rate);
}

}  // namespace gpulink
