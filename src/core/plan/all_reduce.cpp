#include "core/plan/all_reduce.hpp"

#include <algorithm>

#include "core/expect/collectives/collective_expectation.hpp"
#include "core/expect/expectation.hpp"
#include "core/expect/gpu_models.hpp"
#include "core/place/locality.hpp"
#include "core/plan/shared_uplink.hpp"

namespace gpulink {
namespace {

/// What the NICs of one host carry for the group, as `check` expects it of nccl-tests.
std::optional<Bandwidth> network_of_group(const Host& host, const Group& group, int hosts) {
  const std::vector<const Nic*> nics = job_nics(host);
  if (nics.empty() || !nics.front()->port_rate) return std::nullopt;
  const Nic* slowest = std::ranges::min(nics, {}, &Nic::port_rate);
  const Bandwidth network = possible_links({.ranks = static_cast<int>(group.gpus.size()) * hosts,
                                            .hosts = hosts,
                                            .gpu_model = gpu_at(host, group.gpus.front()).name.value_or(""),
                                            .wiring = &host,
                                            .gpus = group.gpus,
                                            .rdma_nics = static_cast<int>(nics.size()),
                                            .port_rate = slowest->port_rate})
                                .usual.network;
  return slowest->rdma ? network : std::min(network, fastest_usual_tcp);
}

}  // namespace

bool is_failed_rate(const Rate& rate) {
  return rate.basis == RateBasis::measured && rate.bandwidth <= Bandwidth{};
}

bool may_hide_nvlinks(const Gpu& gpu) {
  const GpuModel* model = model_of(gpu);
  return !gpu.nvlinks_known && (model == nullptr || model->nvlink.count > 0);
}

std::optional<AllReduce> estimate_all_reduce(const Host& host, const Group& group, int hosts) {
  const int ranks = static_cast<int>(group.gpus.size()) * hosts;
  if (ranks < 2 || is_failed_rate(group.weakest) || group.ring.basis == RateBasis::assumed)
    return std::nullopt;
  if (std::ranges::any_of(group.gpus, [&](GpuIndex gpu) { return may_hide_nvlinks(gpu_at(host, gpu)); }))
    return std::nullopt;
  CollectiveLinks links{
      ranks, hosts, nvlinks_of_group(host, group.gpus).value_or(HostLinks{pcie_ring_bandwidth(host, group)})};
  if (hosts > 1) {
    const auto network = network_of_group(host, group, hosts);
    if (!network) return std::nullopt;
    links.network = *network;
  }
  return estimate_collective(Collective::all_reduce, links, Algorithms::best);
}

}  // namespace gpulink
