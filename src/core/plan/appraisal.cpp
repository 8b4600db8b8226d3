#include "core/plan/appraisal.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "core/base/counted.hpp"
#include "core/expect/expectation.hpp"
#include "core/place/locality.hpp"
#include "core/plan/questions.hpp"
#include "core/plan/shared_uplink.hpp"

namespace gpulink {

namespace {

std::vector<std::vector<GpuIndex>> peer_groups_of(const Host& host, const Rates& rates) {
  std::vector<std::vector<GpuIndex>> groups;
  Availability rest = all_available(host);
  for (std::size_t size = 0; (size = largest_p2p_group(host, rates, rest)) > 1;) {
    const std::size_t count = std::max<std::size_t>(1, count_p2p_groups(host, rates, rest, size));
    const std::vector<Group> found = find_groups(host, rates, rest, {size, count, true});
    if (found.empty()) break;
    for (const Group& group : found) {
      groups.push_back(group.gpus);
      std::erase_if(rest.free, [&](GpuIndex gpu) { return std::ranges::count(group.gpus, gpu) > 0; });
    }
  }
  return groups;
}

Rates with_unknown_p2p_enabled(const Host& host, Rates rates) {
  for (const Gpu& a : host.gpus) {
    for (const Gpu& b : host.gpus) {
      auto& access = rates.between(a.index, b.index).peer_access;
      access = access.value_or(true);
    }
  }
  return rates;
}

/// If the input cannot show NVLinks, a pair may have them, so an estimate from its PCIe path is not shown.
Rates without_unsure_estimates(const Host& host, Rates rates) {
  for (const Gpu& a : host.gpus) {
    if (!may_hide_nvlinks(a)) continue;
    for (const Gpu& b : host.gpus) {
      RateBasis& basis = rates.between(a.index, b.index).basis;
      if (basis == RateBasis::estimated) basis = RateBasis::assumed;
    }
  }
  return rates;
}

std::optional<Rate> fastest_pair_of(const Host& host, const Rates& rates) {
  std::optional<Rate> fastest;
  for (const Gpu& a : host.gpus) {
    for (const Gpu& b : host.gpus) {
      const Rate& rate = rates.between(a.index, b.index);
      if (a.index < b.index && (!fastest || rate.bandwidth > fastest->bandwidth)) fastest = rate;
    }
  }
  return fastest;
}

std::string weakest_path_of(const Host& host, const Group& group) {
  const auto [a, b] = group.weakest_pair;
  if (a == b) return describe_link(pcie_link_of(host, gpu_at(host, a)));
  const auto expected = expect(host, {Endpoint::of(a), Endpoint::of(b)});
  const std::string link = expected ? describe_link(expected->narrowest) : "links of unknown speed";
  const char* way = "";
  if (group.weakest.peer_access == false) {
    way = ", staged through host memory";
  } else if (const auto distance = pcie_class(host, a, b); nvlink_count(host, a, b) == 0 && distance) {
    constexpr std::array ways{", through a switch", ", through switches", ", through a CPU",
                              ", through a CPU", ", between NUMA nodes"};
    way = ways.at(static_cast<std::size_t>(*distance));
  }
  return link + way;
}

std::string bottleneck_of(const Host& host, const Group& group) {
  const auto [a, b] = group.weakest_pair;
  if (is_failed_rate(group.weakest))
    return fmt::format("{} to {}: copies failed", to_string(a),
                       a == b ? std::string("the host") : to_string(b));
  if (a == b) return "none: a job on one GPU uses no GPU-to-GPU link";
  if (may_hide_nvlinks(gpu_at(host, a)) && group.weakest.peer_access != false)
    return "unknown: the file does not show NVLinks; the output of `nvidia-smi topo -m` does";
  return fmt::format("{} to {}: {}", to_string(a), to_string(b), weakest_path_of(host, group));
}

/// The network is the bottleneck of a job on several hosts, unless the links inside a host are slower.
void add_network_limit(const Workload& workload, Appraisal& appraisal) {
  const std::vector<const Nic*> nics = job_nics(appraisal.host);
  if (nics.empty() || !nics.front()->port_rate) {
    appraisal.bottleneck = "unknown: the input shows no NIC with its port rate";
    appraisal.questions.push_back(
        fmt::format("How many NICs, of which rate, join the {} hosts?", workload.hosts));
    return;
  }
  const auto alone = estimate_all_reduce(appraisal.host, appraisal.best.value());
  if (!appraisal.all_reduce || (alone && alone->bus <= appraisal.all_reduce->bus)) return;
  appraisal.path =
      fmt::format("{} of {:.0f} Gb/s in each host", counted(std::min(nics.size(), appraisal.job_size), "NIC"),
                  nics.front()->port_rate.value().gb_per_s * 8);
  appraisal.bottleneck = "the network: " + appraisal.path;
}

std::string failed_check_of(const Criteria& criteria) {
  if (!criteria.failing.empty()) return criteria.failing.begin()->second;
  return criteria.suspected.empty() ? "" : "has a GPU that fails its check";
}

/// Use and reservations pass, so they do not count for a buyer.
Availability without_failing_gpus(const Survey& survey) {
  Availability healthy = all_available(survey.host);
  std::erase_if(healthy.free, [&](GpuIndex gpu) {
    return survey.criteria.failing.contains(gpu) || survey.criteria.suspected.contains(gpu) ||
           gpu_at(survey.host, gpu).state == GpuState::lost;
  });
  return healthy;
}

}  // namespace

Appraisal appraise(const Survey& survey, const Workload& workload) {
  const Host& host = survey.host;
  const Rates& estimates = survey.rates;
  const Rates rates = without_unsure_estimates(host, estimates);
  const Availability all = all_available(host);
  const std::size_t size = workload.gpus.value_or(host.gpus.size());
  Appraisal appraisal{
      .host = host,
      .job_size = size,
      .peer_groups = peer_groups_of(host, rates),
      .peer_jobs = count_p2p_groups(host, rates, all, size),
      .peer_jobs_at_best = count_p2p_groups(host, with_unknown_p2p_enabled(host, rates), all, size),
      .fastest_pair = fastest_pair_of(host, rates),
      .bottleneck = fmt::format("it has only {} GPUs", host.gpus.size()),
      .questions = vendor_questions(host, estimates),
      .failure = failed_check_of(survey.criteria)};
  const Availability healthy = without_failing_gpus(survey);
  appraisal.needs_failing_gpu = healthy.free.size() < size;
  const Availability& usable = appraisal.needs_failing_gpu ? all : healthy;
  const std::size_t peer_jobs =
      usable.free == all.free ? appraisal.peer_jobs : count_p2p_groups(host, rates, usable, size);
  const std::vector<Group> groups = find_groups(host, rates, usable, {size, 1, peer_jobs > 0});
  if (groups.empty()) return appraisal;
  appraisal.best = groups.front();
  for (const GpuIndex gpu : groups.front().gpus) {
    if (gpu_at(host, gpu).state != GpuState::lost) continue;
    appraisal.bottleneck = to_string(gpu) + " has fallen off the bus";
    return appraisal;
  }
  appraisal.bottleneck = bottleneck_of(host, groups.front());
  if (appraisal.copies_failed()) {
    if (appraisal.failure.empty()) appraisal.failure = "has copies that failed";
    return appraisal;
  }
  appraisal.all_reduce = estimate_all_reduce(host, groups.front(), workload.hosts);
  const auto [a, b] = groups.front().weakest_pair;
  const bool over_nvlink = appraisal.all_reduce && appraisal.all_reduce->over_nvlink;
  appraisal.path = over_nvlink ? "NVLink" : weakest_path_of(host, groups.front());
  if (over_nvlink && nvlink_count(host, a, b) == 0)
    appraisal.bottleneck += "; an all-reduce avoids this link and uses NVLink";
  if (const auto uplink = limiting_uplink(host, groups.front());
      uplink && appraisal.all_reduce && !over_nvlink) {
    appraisal.path = fmt::format("a {} uplink that {} GPUs share", describe_link(uplink->link), uplink->gpus);
    appraisal.bottleneck = appraisal.path + " on their way through host memory";
  }
  if (workload.hosts > 1) add_network_limit(workload, appraisal);
  if (appraisal.all_reduce && workload.bytes && workload.step) {
    const Seconds exchange = appraisal.all_reduce->time(*workload.bytes);
    appraisal.efficiency = {*workload.step / (*workload.step + exchange),
                            *workload.step / std::max(*workload.step, exchange)};
  }
  return appraisal;
}

}  // namespace gpulink
