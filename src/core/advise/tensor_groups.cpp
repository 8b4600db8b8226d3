#include "core/advise/tensor_groups.hpp"

#include <algorithm>

#include "core/advise/job_view.hpp"
#include "core/expect/collectives/collective_model.hpp"
#include "core/expect/hardware_rates.hpp"
#include "core/expect/layout_rules.hpp"
#include "core/model/route.hpp"
#include "core/place/order.hpp"
#include "core/plan/shared_uplink.hpp"

namespace gpulink {
namespace {

std::vector<std::pair<GpuIndex, GpuIndex>> pairs_among(const std::vector<GpuIndex>& gpus) {
  std::vector<std::pair<GpuIndex, GpuIndex>> pairs;
  for (const GpuIndex a : gpus) {
    for (const GpuIndex b : gpus) {
      if (a < b) pairs.emplace_back(a, b);
    }
  }
  return pairs;
}

/// The nominal rate of one NVLink that explains the slowest linked pair. Empty unless all were measured.
std::optional<Bandwidth> nvlink_rate_by_copies(const Host& host, const Rates& rates,
                                               const std::vector<GpuIndex>& gpus) {
  constexpr double usual_share = (hardware::nvlink_shares.low + hardware::nvlink_shares.high) / 2;
  std::optional<Bandwidth> slowest;
  for (const auto& [a, b] : pairs_among(gpus)) {
    const auto links = static_cast<double>(nvlink_count(host, a, b));
    if (links < 1) continue;
    const Rate& rate = rates.between(a, b);
    if (rate.basis != RateBasis::measured || rate.peer_access != true) return std::nullopt;
    const Bandwidth per_link = rate.bandwidth * (1 / (links * usual_share));
    slowest = std::min(slowest.value_or(per_link), per_link);
  }
  return slowest;
}

}  // namespace

GroupFinder::GroupFinder(const Survey& survey, const Experience& experience)
    : host_(as_a_job_sees_it(survey, experience)),
      experience_(&experience),
      estimates_(host_),
      rates_(estimates_),
      preferred_(estimates_) {
  constexpr double share_for_mixed_models = 0.25;
  for (const auto& [a, b] : pairs_among(all_available(host_).free)) {
    const Rate& known = survey.rates.between(a, b);
    if (!experience.affects(host_, a, b)) {
      if (known.basis == RateBasis::measured) rates_.between(a, b) = known;
    } else if (experience.staged_copies.contains({a, b})) {
      rates_.between(a, b) = {experience.staged_copies.at({a, b}), RateBasis::measured, false};
    }
    Rate& rate = preferred_.between(a, b) = rates_.between(a, b);
    if (are_different_models(gpu_at(host_, a), gpu_at(host_, b)))
      rate.bandwidth = rate.bandwidth * share_for_mixed_models;
  }
}

std::vector<TensorGroup> GroupFinder::find(Availability availability, std::size_t size,
                                           std::size_t count) const {
  std::vector<TensorGroup> groups;
  // Sharing out the GPUs near the job's CPUs evenly would make every group span the sockets.
  if (size > 1 && count > 1) availability.far.clear();
  // Stages of one GPU still pass data on, so they are chosen together.
  const GroupRequest request = size == 1 ? GroupRequest{count, 1} : GroupRequest{size, count};
  for (const Group& group : find_groups(host_, preferred_, availability, request)) {
    const std::vector<GpuIndex> order = best_order(host_, rates_, group.gpus);
    if (size > 1) {
      groups.push_back(assess(order));
      continue;
    }
    for (const GpuIndex gpu : order) groups.push_back({.gpus = {gpu}});
  }
  return groups;
}

TensorGroup GroupFinder::assess(const std::vector<GpuIndex>& gpus) const {
  const Group group = rate_group(rates_, gpus);
  std::optional<HostLinks> nvlinks;
  const std::optional<Bandwidth> by_copies = nvlink_rate_by_copies(host_, rates_, group.gpus);
  if (group.ring.peer_access != false)
    nvlinks = nvlinks_of_group(host_, group.gpus, by_copies.value_or(layout_rules::assumed_nvlink));
  HostLinks inside = nvlinks.value_or(HostLinks{pcie_ring_bandwidth(host_, group)});
  if (nvlinks) inside.ring = inside.ring * nvlink_health(group.gpus);
  const CollectiveLinks links{.ranks = static_cast<int>(gpus.size()), .inside = inside};
  const bool speed_known = nvlinks ? nvlinks_of_group(host_, group.gpus, by_copies).has_value()
                                   : group.ring.basis != RateBasis::assumed;
  GroupBandwidth all_reduce{estimate_collective(Collective::all_reduce, links, Algorithms::best).bus,
                            speed_known ? RateBasis::estimated : RateBasis::assumed, inside.nvlink};
  if (const auto measured = experience_->all_reduces.find({gpus.begin(), gpus.end()});
      measured != experience_->all_reduces.end())
    all_reduce = {measured->second, RateBasis::measured, inside.nvlink};
  return {gpus, links_of(group, inside.nvlink), group.peer_access, all_reduce};
}

GroupLinks GroupFinder::links_of(const Group& group, bool nvlink_ring) const {
  bool all_linked = true;
  bool mixed = false;
  bool far = false;
  for (const auto& [a, b] : pairs_among(group.gpus)) {
    const bool linked = nvlink_count(host_, a, b) > 0;
    all_linked = all_linked && linked;
    mixed = mixed || are_different_models(gpu_at(host_, a), gpu_at(host_, b));
    far = far || (!linked && pcie_class(host_, a, b) == PcieClass::sys);
  }
  if (nvlink_ring) return all_linked ? GroupLinks::nvlink : GroupLinks::nvlink_ring;
  if (mixed) return GroupLinks::mixed_models;
  if (group.peer_access == false) return GroupLinks::no_p2p;
  if (far) return GroupLinks::between_sockets;
  if (group.ring.bandwidth < layout_rules::slowest_tensor_pair) return GroupLinks::narrow_pcie;
  return group.gpus.size() == 2 ? GroupLinks::pcie_pair : GroupLinks::pcie;
}

double GroupFinder::nvlink_health(const std::vector<GpuIndex>& gpus) const {
  double least = 1;
  for (const auto& [a, b] : pairs_among(gpus)) {
    const Rate& estimate = estimates_.between(a, b);
    if (nvlink_count(host_, a, b) > 0 && estimate.basis == RateBasis::estimated)
      least = std::min(least, rates_.between(a, b).bandwidth.gb_per_s / estimate.bandwidth.gb_per_s);
  }
  return least < layout_rules::slow_nvlink_share ? least : 1;
}

}  // namespace gpulink
